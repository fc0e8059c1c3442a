defaults: [_inner_loop, _regression, _self_]
_target_: fewbench.methods.initialisation.maml.MAML
about: {paper: Finn 2017, mechanism: initial weights learned through inner steps}

recipes:
  omniglot standard:
    method: {inner_lr: 0.25}
    train: {steps: 2600}
  miniimagenet standard:
    # In equal time, two long inner steps on more tasks validate better than the paper's five.
    method: {inner_lr: 0.03, inner_steps: 2, test_steps: 4}
    train:
      tasks: 2
      query: 6
      steps: 10000
      lr: 0.014
      augment: {crop: 1.0, jitter: 0.0} # so few tasks do not overfit
      validation: {checks: 3, episodes: 200}
  omniglot paper:
    method: {inner_lr: 0.4, query_statistics: true}
    train: &paper
      shot: ${shot}
      query: ${shot}
      tasks: 32
      steps: 60000
      optimizer: adamw
      lr: 1e-3
      weight_decay: 0
      warmup: 0
      decay: 0
      augment: {crop: 1, flip: false, shift: 0, rotate: 0, scale: 0, shear: 0, jitter: 0}
      validation: {episodes: 200, checks: 60}
  omniglot paper 20-way:
    method: {inner_lr: 0.1, inner_steps: 5, test_steps: 5}
    train: {tasks: 16}
  miniimagenet paper:
    method: {query_statistics: true}
    train: {<<: *paper, query: 15, tasks: 4}
  miniimagenet paper 5-shot:
    train: {tasks: 2}

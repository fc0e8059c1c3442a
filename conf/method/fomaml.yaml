defaults: [maml, _self_]
_target_: fewbench.methods.initialisation.maml.FirstOrderMAML
about: {paper: Finn 2017, mechanism: MAML to first order}

recipes:
  omniglot standard: &three_steps # to first order, a single step leaves little to learn from
    method: {inner_lr: 0.1, inner_steps: 3, test_steps: 5}
    train: {steps: 1000, lr: 0.01}
  glyphs standard: *three_steps
  miniimagenet standard:
    method: {inner_lr: 0.01, inner_steps: 5, test_steps: 10}

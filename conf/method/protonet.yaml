defaults: [_episodic, _closer_look, _after_pretraining, _self_]
_target_: fewbench.methods.metric.protonet.ProtoNet
about: {paper: Snell 2017, mechanism: squared distance to class means}
temperature: 1.0

recipes:
  miniimagenet conv4 standard:
    method: {temperature: 32.0}
    train: {shot: 3, query: 3, steps: 2000, validation: {checks: 2}}
  pretrained:
    train: {steps: 0}
  omniglot paper:
    train: &paper
      way: 60
      shot: ${shot}
      query: 5
      steps: 20000
      optimizer: adamw
      lr: 1e-3
      weight_decay: 0
      warmup: 0
      decay: 0
      halve_every: 2000
      augment: {crop: 1, flip: false, shift: 0, rotate: 0, scale: 0, shear: 0, jitter: 0}
      validation: {way: 5, checks: 100}
  miniimagenet paper:
    train: {<<: *paper, way: 30, query: 15}
  miniimagenet paper 5-shot:
    train: {way: 20}

defaults: [_metric, _after_pretraining, _self_]
_target_: fewbench.methods.metric.meta_baseline.MetaBaseline
about: {paper: Chen 2021, mechanism: "pretrain, then episodic cosines to class means"}
scale: 10.0

recipes:
  always:
    pretrain: {enabled: true, head: linear}
    train: {steps: 300, lr: 0.01}
  omniglot:
    train: {steps: 700, lr: 0.01}
  miniimagenet conv4 standard:
    train: {steps: 300}
  miniimagenet paper:
    pretrain: &pretrain
      steps: 30000 # 100 passes
      batch_size: 128
      optimizer: sgd_momentum
      lr: 0.1
      weight_decay: 5e-4
      warmup: 0
      decay: 0
      tenth_at: [0.9]
      label_smoothing: 0
      grid: null
      sizes: []
      augment: {crop: 0.08, jitter: 0}
    train: &train
      way: 5
      shot: ${shot}
      query: 15
      tasks: 4
      steps: 4000
      optimizer: sgd_momentum
      lr: 1e-3
      weight_decay: 5e-4
      warmup: 0
      decay: 0
      augment: {crop: 1, flip: false, jitter: 0}
      validation: {episodes: 800, checks: 20}
  tieredimagenet paper:
    pretrain: {<<: *pretrain, steps: 105000, batch_size: 512, tenth_at: [0.333, 0.667]} # 120 passes
    train: {<<: *train, steps: 200}
  miniimagenet resnet12 paper: &narrow
    backbone: {widths: [64, 128, 256, 512]}
  tieredimagenet resnet12 paper: *narrow

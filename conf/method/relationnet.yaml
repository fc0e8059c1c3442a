defaults: [_episodic, _closer_look, _after_pretraining, _self_]
_target_: fewbench.methods.metric.relationnet.RelationNet
about: {paper: Sung 2018, mechanism: a convolutional scorer on stacked feature maps}
width: 64
hidden: 8
query_statistics: false

recipes:
  always:
    train: {way: 10, query: 4, steps: 1000, lr: 0.01}
  conv4:
    backbone: {pooled_blocks: 2}
  omniglot:
    train: {way: 12, query: 4, steps: 3000, lr: 0.01, validation: {way: 5}}
  miniimagenet:
    train: {way: 5, shot: 1, query: 8, lr: 0.01}
  miniimagenet conv4 standard:
    backbone: {pooled_blocks: 4} # the shared pretraining's
    train: {query: 10, steps: 1500, lr: 0.01, validation: {episodes: 100}}
  miniimagenet paper:
    method: {query_statistics: true}
    train:
      shot: ${shot}
      query: 15
      steps: 500000
      optimizer: adamw
      lr: 1e-3
      weight_decay: 0
      warmup: 0
      decay: 0
      halve_every: 100000
      augment: {crop: 1, flip: false, jitter: 0}
      validation: {episodes: 600, checks: 100}
  miniimagenet paper 5-shot:
    train: {query: 10}

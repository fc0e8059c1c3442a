defaults: [_episodic, _after_pretraining, _self_]
_target_: fewbench.methods.conditioned.feat.FEAT
about: {paper: Ye 2020, mechanism: self-attention adapts the class means}
width: 640
temperature: 16.0
balance: 0.1 # the weight of the contrastive term
dropout: 0.5

recipes:
  always:
    pretrain: {enabled: true, head: linear}
    train: {steps: 400, lr: 0.01}
  omniglot:
    train: {way: 32, tasks: 4, steps: 600, lr: 0.01}
  miniimagenet:
    method: {temperature: 64.0}
  miniimagenet conv4 standard:
    method: {width: 64}
  pretrained:
    method: {temperature: 8.0}
    train: {cached_images: 30}

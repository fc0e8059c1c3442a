defaults: [_metric, _after_pretraining, _self_]
_target_: fewbench.methods.metric.r2d2.R2D2
about: {paper: Bertinetto 2019, mechanism: differentiable ridge regression}
penalty: 50.0
scale: 20.0

recipes:
  miniimagenet conv4 standard:
    method: {penalty: 500.0}
  pretrained:
    method: {penalty: 10.0}
  omniglot conv4: # a fourth pooling would leave hardly more features than support images
    backbone: {pooled_blocks: 3}

# @package _global_
# MAML in its paper's setting, on 10,000 of its 240,000 tasks.
defaults: [override /data: miniimagenet]
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      data: miniimagenet
      episodes: 600
      method: maml
      method.query_statistics: true

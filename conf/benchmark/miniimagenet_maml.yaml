# @package _global_
# MAML with its paper's network and batch statistics, on a twelfth of its 240,000 tasks.
defaults: [override /data: miniimagenet]
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      data: miniimagenet
      episodes: 600
      method: maml
      method.query_statistics: true

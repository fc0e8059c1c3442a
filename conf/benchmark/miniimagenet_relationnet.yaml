# @package _global_
# RelationNet as its paper runs it: the queries are normalised by their own statistics.
defaults: [override /data: miniimagenet]
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      data: miniimagenet
      episodes: 600
      method: relationnet
      method.query_statistics: true
      shot: 1,5

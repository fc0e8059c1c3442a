defaults: [_episodic, _closer_look, _after_pretraining, _self_]
_target_: fewbench.methods.metric.matchingnet.MatchingNet
about: {paper: Vinyals 2016, mechanism: cosine attention over the support set}
scale: 20.0
full_context: false
reads: 3 # steps of the query's attending LSTM, with full_context

recipes:
  miniimagenet conv4 standard:
    train: {steps: 300}
  pretrained:
    train: {steps: 0}

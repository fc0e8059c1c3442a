# One footing for the episodic methods of the miniImageNet table, which so share a pretraining.
recipes:
  miniimagenet conv4 standard:
    pretrain: {enabled: true, head: linear}
    train:
      shot: 1 # a metric learned on more shots serves one shot badly, but not the other way round
      query: 4
      steps: 700
      lr: 0.015
      # Whole images, so that the backbone ends on the scale and sharpness that it is tested at.
      augment: {crop: 1.0, jitter: 0.0}
      validation: {checks: 1}

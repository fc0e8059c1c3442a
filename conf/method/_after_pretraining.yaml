# The episodic methods of the miniImageNet table share one pretraining, and train briefly from it.
recipes:
  miniimagenet conv4 standard:
    pretrain: {enabled: true, head: linear}
    train:
      shot: 1
      query: 4
      steps: 700
      lr: 0.015
      # Whole images, so that the backbone ends on the scale and sharpness that it is tested at.
      augment: {crop: 1.0, jitter: 0.0}
      validation: {checks: 1}

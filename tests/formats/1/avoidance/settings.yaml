format: 1
seed: 0
start: null
learning:
  runs: 4
  at_once: 2
  updates_per_step: 1
  batch: 8
  replay: 20000
  hidden: [4]
  plant_hidden: [32]
  discount: 0.9
  cost_scale: 0.3
  learning_rate: 0.002
  target_rate: 0.03
  exploration: [1.0, 0.1]
  gap: 0.5
penalties: {contact: 15.0, held_back: 0.5, overridden: 2.0, swerve: 0.2}
fields: 2
exam_fields: 1
checkpoint_seconds: 30.0

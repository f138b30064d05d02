description: Like `best`, with every layer learning and larger budgets. For a GPU of 40 GB; unmeasured.
extends: best
model:
  frozen_layers: 0
  frozen_precision: float32
mle:
  average: 0.995
  batch_size: 64
  max_steps: 20000
  max_epochs: 3
  checkpoint_steps: 500
  patience: 5
  validation_size: 1000
mrt:
  batch_size: 32
  max_steps: 2000
  checkpoint_steps: 200
  patience: 5
  validation_size: 1000
decode:
  batch_size: 128
  precision: float32
tune:
  size: 1000
evaluate:
  validation_size: 2000
  test_size: 10000
  matched_size: 2000

description: Like `news`, with budgets for a first look. `make run` takes it.
extends: news
mle:
  average: 0.9
  steps_per_cpu: 6
  max_steps: 50
  validation_size: 8
evaluate:
  validation_size: 20
  test_size: 30

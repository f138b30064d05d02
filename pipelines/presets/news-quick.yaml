description: Like `news`, with budgets for a first look. `make run` takes it.
extends: news
mle:
  average: 0.9
  max_steps: 50
  validation_size: 16
evaluate:
  validation_size: 60
  test_size: 60

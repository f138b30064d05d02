description: ABS with extractive features, whose weights are tuned on validation data, and for DUC on DUC2003.
extends: abs
tune:
  extractive_rounds: 4

description: Rush et al. (2015). An attentive bag of words under a feed-forward language model.
extends: survey
model:
  encoder: attentive-bow
  window: 5
  decoder: nnlm
  context_words: 5
  attention: dot
mle:
  # It learns slowly. On 32,000 pairs, validation is level from 3,500 steps on.
  max_steps: 10000
  patience: 3
  validation_size: 500

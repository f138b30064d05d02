description: Luong et al. (2015). Two LSTM layers, global attention and input feeding.
extends: survey
model:
  encoder: lstm
  encoder_layers: 2
  bidirectional: false
  decoder: lstm
  decoder_layers: 2
  attention: input-feeding
mle:
  # It learns slowly. On 32,000 pairs, validation is nearly level from 6,000 steps on.
  max_steps: 10000
  patience: 3
  validation_size: 500

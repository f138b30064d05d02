description: A copying LSTM that learns from thousands of pairs on a laptop.
model:
  vocabulary_size: 6000
  embedding_size: 192
  hidden_size: 256
  encoder: lstm
  encoder_size: 128
  decoder: lstm
  attention: copy-aware
  output: copy
  tie_embeddings: true
mle:
  optimizer: adam
  learning_rate: 0.002
  dropout: 0.3
  label_smoothing: 0.1
  average: 0.998
  batch_size: 64
  max_steps: 3000
  max_epochs: 16
  checkpoint_steps: 250
  patience: 4
  stop_on: both
  validation_size: 1000
mrt:
  optimizer: adam
  learning_rate: 0.0004
  dropout: 0.2
  average: 0.99
  batch_size: 16
  candidates: beam
  samples: 8
  include_reference: false
  # ROUGE-1 alone scrambles word order, and a beta of 2.5 makes headlines twice as long as they
  # should be.
  reward: [rouge1, rougeL]
  measure: f
  beta: 1.5
  repeat_cost: 0.03
  unsupported_cost: 0.02
  max_steps: 900
  max_epochs: 1
  checkpoint_steps: 150
  patience: 4
  stop_on: both
  validation_size: 1000
decode:
  beam: 5
  allow_repeats: false
  length_penalty: 0.5
tune:
  length_penalty: [0, 0.5, 1, 1.5]
  selection: [likeliest, mbr]
  duc_min_words: [10, 12, 14]

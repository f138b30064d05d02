description: Seconds of training, to try the pipeline. Its headlines are poor.
extends: small
model:
  vocabulary_size: 500
  embedding_size: 32
  hidden_size: 48
  encoder_size: 24
mle:
  learning_rate: 0.01
  dropout: 0.1
  label_smoothing: 0
  batch_size: 32
  max_steps: 120
  max_epochs: null
  checkpoint_steps: 60
  validation_size: 100
mrt:
  learning_rate: 0.001
  batch_size: 4
  candidates: samples
  beta: 1.0
  max_steps: 20
  max_epochs: null
  checkpoint_steps: 10
  validation_size: 100
decode:
  beam: 2
tune:
  size: 100
  duc_min_words: []

description: The paper's own network at a laptop's scale, with the budget that most surveyed systems share.
model:
  vocabulary_size: 4000
  embedding_size: 96
  hidden_size: 128
  encoder_size: 64
  tie_embeddings: true
mle:
  optimizer: adam
  learning_rate: 0.005
  dropout: 0.1
  average: 0.99
  batch_size: 64
  max_steps: 1500
  checkpoint_steps: 500
  stop_on: both
  validation_size: 200
mrt:
  optimizer: adam
  learning_rate: 0.0005
  average: 0.99
  batch_size: 12
  samples: 8
  temperature: 0.7
  include_reference: false
  # The paper's reward is recall. That makes headlines of 25 words, which only DUC's cut forgives.
  reward: [rouge1, rouge2, rougeL]
  measure: f
  beta: 1.5
  max_steps: 300
  checkpoint_steps: 100
  stop_on: both
  validation_size: 200
decode:
  beam: 5

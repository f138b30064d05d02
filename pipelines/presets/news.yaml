description: The default. A pretrained flan-t5-large that learns the house style of an English archive.
data:
  sentences: 10
  sentences_as_context: true
model:
  backbone: google/flan-t5-large
  prompt: "Write a headline of {length} characters for this news article:\n{article}"
  as_written: true
  entailment: MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli
  max_source_words: 150
  frozen_layers: encoder
  lora_rank: 16
mle:
  optimizer: adam
  learning_rate: 0.0003
  average: 0.95
  batch_size: 8
  min_overlap: 0.8
  max_steps: 10000
  max_epochs: 1
  steps_per_cpu: 50
  checkpoint_steps: 1000
  patience: 3
  stop_on: validation
  validation_size: 16
mrt:
  max_steps: 0
  optimizer: adam
  learning_rate: 0.0005
  average: 0.95
  batch_size: 8
  candidates: samples
  samples: 8
  temperature: 0.8
  include_reference: false
  length_penalty: 1
  sharpness: 1
  reward: [rouge1, rouge2, rougeL, 0.25*length]
  length_window: [45, 75]
  measure: f
  mle_weight: 0.01
  max_epochs: 1
  checkpoint_steps: 300
  stop_on: validation
  validation_size: 200
decode:
  beam: 5
  min_words: 3
  max_words: 20
  allow_repeats: false
  length_penalty: 1
  support_weight: 0.5
  batch_size: 8
  precision: auto
evaluate:
  validation_size: 100
  test_size: 60
  matched_size: 0
gate:
  max_empty: 0.05

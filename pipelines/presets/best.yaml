description: For the benchmarks. A pretrained flan-t5-large, fine-tuned by MRT with LoRA.
model:
  backbone: google/flan-t5-large
  prompt: "summarize: "
  frozen_layers: encoder
  lora_rank: 16
  frozen_precision: int8
mle:
  max_steps: 0
  optimizer: adam
  learning_rate: 0.0003
  average: 0.98
  batch_size: 16
  max_epochs: 2
  checkpoint_steps: 500
  stop_on: validation
  validation_size: 16
mrt:
  max_steps: 320
  optimizer: adam
  learning_rate: 0.0004
  average: 0.97
  batch_size: 8
  samples: 8
  temperature: 0.8
  include_reference: false
  length_penalty: 1
  sharpness: 1
  reward: [rouge1, rouge2, rougeL]
  measure: f
  beta: 1.2
  mle_weight: 0.002
  max_epochs: 1
  checkpoint_steps: 320
  stop_on: validation
  validation_size: 500
decode:
  beam: 5
  allow_repeats: false
  duc_min_words: 13
  precision: int8
tune:
  size: 400
  length_penalty: [0, 0.5, 1]
  selection: [likeliest, mbr]
  at_checkpoints: true
evaluate:
  validation_size: 500
  matched_size: 0

description: For the benchmarks. A pretrained flan-t5-base, fine-tuned with LoRA.
model:
  backbone: google/flan-t5-base
  prompt: "summarize: "
  frozen_layers: 12  # the encoder
  lora_rank: 16
  frozen_precision: int8
mle:
  optimizer: adam
  learning_rate: 0.0003
  average: 0.95
  batch_size: 16
  max_steps: 60
  max_epochs: 2
  checkpoint_steps: 60
  stop_on: validation
  validation_size: 200
mrt:
  optimizer: adam
  learning_rate: 0.0004
  average: 0.98
  batch_size: 8
  candidates: beam
  samples: 6
  include_reference: false
  reward: [rouge1, rouge2, rougeL]
  measure: f
  beta: 1.2
  repeat_cost: 0.03
  unsupported_cost: 0.01
  max_steps: 200
  max_epochs: 1
  checkpoint_steps: 200
  stop_on: both
  validation_size: 200
decode:
  beam: 5
  allow_repeats: false
  length_penalty: 1
  selection: mbr
  precision: int8
tune:
  size: 200
  length_penalty: [1, 0.5, 0, 1.5]
  selection: [mbr, likeliest]
  duc_min_words: [13, 11]
  at_checkpoints: true
evaluate:
  validation_size: 400
  matched_size: 300

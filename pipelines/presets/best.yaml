description: A pretrained flan-t5-base, fine-tuned with LoRA. Needs the extra `backbone`.
model:
  backbone: google/flan-t5-base
  prompt: "summarize: "
  frozen_layers: 12  # the encoder
  lora_rank: 16
  frozen_precision: int8
mle:
  optimizer: adam
  learning_rate: 0.0005
  average: 0.98
  batch_size: 16
  max_steps: 100
  max_epochs: 2
  checkpoint_steps: 100
  stop_on: validation
  validation_size: 200
mrt:
  optimizer: adam
  learning_rate: 0.0005
  average: 0.98
  batch_size: 8
  samples: 8
  temperature: 0.7
  include_reference: false
  reward: [rouge1, rouge2, rougeL]
  measure: f
  beta: 1.2
  repeat_cost: 0.02
  max_steps: 300
  max_epochs: 1
  checkpoint_steps: 100
  stop_on: validation
  validation_size: 200
decode:
  beam: 4
  allow_repeats: false
  precision: int8

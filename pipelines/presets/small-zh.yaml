description: Like `small`, for Chinese text, which it reads by character.
extends: small
model:
  vocabulary_size: 2500
mle:
  batch_size: 32
  max_steps: 2400
  checkpoint_steps: 300
  label_smoothing: 0
mrt:
  reward: [rouge1, rouge2, rougeL]
  beta: 1.0
  candidates: samples
  temperature: 0.7
  repeat_cost: 0
  unsupported_cost: 0
  max_steps: 450
decode:
  max_words: 40

description: Like `survey`, for Chinese text, which it reads by character.
extends: survey
mle:
  batch_size: 32
mrt:
  reward: [rouge1]
  beta: 1.0
  max_steps: 200
decode:
  max_words: 40

description: Gu et al. (2016). One softmax over vocabulary words and source positions, and a selective read.
extends: survey
model:
  output: copynet

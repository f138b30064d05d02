description: Kikuchi et al. (2016). The decoder reads an embedding of how many bytes remain to be written.
extends: survey
model:
  encoder: lstm
  decoder: lstm
  length: embedding

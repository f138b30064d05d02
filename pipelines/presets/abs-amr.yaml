description: Takase et al. (2016). ABS that also attends to an AMR graph, real or approximate.
extends: abs
data:
  annotate: [amr]
model:
  amr: true

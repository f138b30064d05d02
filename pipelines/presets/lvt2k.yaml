description: Nallapati et al. (2016). Linguistic features, a vocabulary for each batch, and a switch that copies.
extends: survey
data:
  annotate: [tags]
model:
  inputs: [pos, ner, tf, idf]
  output: switch
  batch_vocabulary: 2000
decode:
  shortlist: 2000

description: Zajic et al. (2004). Topic words, then the first sentence trimmed by rules. Nothing is trained.
extends: hedge-trimmer
model:
  system: topiary

description: Chopra et al. (2016). A convolutional attentive encoder and an LSTM decoder.
extends: ras-elman
model:
  decoder: lstm

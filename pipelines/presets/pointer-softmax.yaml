description: Gulcehre et al. (2016). A perceptron chooses between writing a frequent word and copying one.
extends: survey
model:
  output: pointer-softmax

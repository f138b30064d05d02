description: Hu et al. (2015). An attentive GRU over Chinese words, segmented by jieba.
extends: rnn-context-chars
data:
  chinese_unit: words

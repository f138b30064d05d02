"""Checks of a headline against its article, shared by search, rewards, the gate and analysis.

`content_words.content_stem` defines a content word, `repetition.count_repeats` measures
repetition, and `numbers.Numbers` tells whether an article has a headline's numbers.
"""

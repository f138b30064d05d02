"""Checks of a headline against its article, shared by search, rewards, the gate and analysis.

Start at `support.check_headlines`, which gives a support score and warnings. It reads an article
through `evidence`, and asks `names`, `amounts`, `phrases`, `claims` and `endings` for the warnings.

`content_words.content_stem` defines a content word, `repetition.count_repeats` measures
repetition, and `numbers.Numbers` tells whether an article has a headline's numbers.
"""

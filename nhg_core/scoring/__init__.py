"""ROUGE-1.5.5, significance tests, and other libraries' metrics beside them.

Start at `corpus_scores`, which scores lines of text under one of the `protocols`.
"""

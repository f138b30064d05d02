"""Text before and after a model, for corpora and for generation alike.

An article passes through `cleaning`, `sentences` and `tokenise`, and a generated headline through
`detokenise` and `postprocess`. `language`, `scripts` and `word_lists` hold what is known of each
language. English and Chinese have rules of their own, and all others share the `general_` ones.
"""

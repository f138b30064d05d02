"""Preprocessing: the Beam job that turns news of any kind into a corpus folder, and its readers.

The entry point is `prepare.prepare_corpus`, and the commands `gigaword`, `lcsts` and `pairs` call
it. `inputs` recognises the input as one of `corpora`, which use `readers`, and `job` runs on that.
"""

"""The kinds of raw corpus. Each cuts its input into shards, reads them, and extracts pairs.

Start at `base.RawCorpus`, which the others implement. `data_prep.inputs.open_source` chooses one.
"""

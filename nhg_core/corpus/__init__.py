"""The corpus folder, which `data_prep` writes. `reading.open_corpus` is the entry point.

`format` says what the folder holds, and `evaluation_set` what is decoded and scored. `overlap` says
when two rows are one article. `ledger` and `anomalies` are the statistics of the data check.
"""

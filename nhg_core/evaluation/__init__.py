"""Decoding test sets, scoring them and analysing their errors. Start at `metrics`."""

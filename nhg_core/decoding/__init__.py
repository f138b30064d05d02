"""Beam search over one batch, its constraints, and the ranking of what it finds.

Start at `beam_search.beam_search`. `constraints` has the interface for a rule on headlines, and
`text_rules` the rules themselves. `length_mask` explains how `max_bytes` is enforced.
`continuations` is the one way from the device to the host.
"""

"""The kinds of input corpus, each turned into pairs. Start at `base`."""

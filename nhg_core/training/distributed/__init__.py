"""Training in several processes. Start at `group`."""

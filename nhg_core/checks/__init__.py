"""Checks of a headline against its article, shared by search, rewards, the gate and analysis."""

"""Model versions on a folder or bucket, and the gate that decides which one is live.

The promotion rule is at the top of `gate`. `promotion` applies it, and `store.Registry` keeps the
outcome.
"""

"""DUC 2003 and 2004, task 1: reading them, keeping them out of a corpus, and storing them in it.

Start at `reading.read_duc`.
"""

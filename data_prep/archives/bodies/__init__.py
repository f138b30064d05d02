"""Articles that await a headline: exactly one text for each line or row of a file.

The readers for training may drop a record. Here that would pair every later headline with the
wrong article, so an empty row gives an empty text and a malformed one is an error.
"""

from data_prep.archives.bodies.formats import read_bodies

__all__ = ["read_bodies"]

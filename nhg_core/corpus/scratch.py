"""Room for the unpacked copy of a corpus, which is too large to leave behind after a kill."""

from nhg_core.storage.scratch import scratch_folder

__all__ = ["scratch_folder"]

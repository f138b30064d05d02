"""TRANSITIONAL: goes once its importers name the new modules."""

from nhg_core.storage.disk import staging_on_disk
from nhg_core.storage.folders import destination
from nhg_core.storage.listing import published_files, remove_files

__all__ = ["destination", "published_files", "remove_files", "staging_on_disk"]

"""Readers for users' own articles, in whatever form they were saved."""

from data_prep.archives.options import ArchiveOptions
from data_prep.archives.parts import (
    find_archive_parts,
    part_name,
    part_revision,
    part_split,
    read_archive,
)

__all__ = [
    "ArchiveOptions",
    "find_archive_parts",
    "part_name",
    "part_revision",
    "part_split",
    "read_archive",
]

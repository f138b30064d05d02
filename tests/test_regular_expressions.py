"""A lint of the regular expressions in all of the source, since any may read users' text."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
POSSESSIVE_GROUP = re.compile(r"(?<!\\)\)(?:[*+?]|\{+[\d,]+\}+)\+")


@pytest.mark.parametrize("package", ["components", "data_prep", "nhg_core", "pipelines"])
def test_no_pattern_repeats_a_group_possessively(package):
    """Debian 12's Python 3.11.2 matches `(?:...)*+` wrongly. `(?>(?:...)*)` means the same."""
    files = sorted((ROOT / package).rglob("*.py"))
    assert files
    assert [file for file in files if POSSESSIVE_GROUP.search(file.read_text("utf-8"))] == []


def test_the_lint_tells_possessive_groups_from_their_safe_forms():
    assert all(map(POSSESSIVE_GROUP.search, ["(?:ab)*+", "(a)++", "(a)?+", "(a){{0,5}}+"]))
    assert not any(map(POSSESSIVE_GROUP.search, ["(?>(?:ab)*)", "[ab]*+", r"\)++", "(a)+"]))

"""The fuzzer's targets still reach their parsers. Fuzzing itself is no part of the tests."""

from contextlib import suppress

import pytest

from nhg_core.errors import InputError
from scripts.fuzz import TARGETS


@pytest.mark.parametrize("name", TARGETS)
def test_a_target_reads_its_first_seed_and_crashes_on_none(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    target = TARGETS[name]()
    first, *others = (seed.encode() if isinstance(seed, str) else seed for seed in target.seeds)
    target.parse(first)
    for seed in others:
        with suppress(InputError):
            target.parse(seed)

import errno
from pathlib import Path

import pyarrow as pa
import pytest

from data_prep.scratch import Scratch


def test_a_table_reads_back_whole_or_with_the_named_columns(tmp_path):
    table = pa.table({"id": ["1"], "source": ["a mill opened ."], "headline": ["mill opens"]})
    (scratch := Scratch(str(tmp_path))).put_table("pairs", table)
    assert scratch.get_table("pairs") == table
    assert scratch.get_table("pairs", ["source", "headline"]) == table.drop_columns("id")


def test_a_worker_can_leave_word_of_a_full_disk(tmp_path, monkeypatch):
    write = Path.write_bytes

    def write_what_fits(file, content):
        room = 100_000 - sum(item.stat().st_size for item in tmp_path.rglob("*") if item.is_file())
        write(file, content[:room])
        if len(content) > room:
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", write_what_fits)
    (scratch := Scratch(str(tmp_path))).put("probe", b"")
    with pytest.raises(OSError, match="No space"):
        (tmp_path / "other").write_bytes(bytes(100_000))
    with pytest.raises(OSError, match="No space"):
        scratch.put("rows", bytes(10_000))
    scratch.put("failure", b"the disk is full")
    assert scratch.get("failure") == b"the disk is full"
    assert not list(tmp_path.glob("rows*"))

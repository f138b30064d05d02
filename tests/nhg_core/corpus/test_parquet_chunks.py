import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from nhg_core.corpus import reading


@pytest.mark.parametrize("rows", [range(30), [0], [29], [3, 4, 11, 12, 13, 28]])
@pytest.mark.parametrize("size", [1, 4, 30])
def test_chunks_hold_the_chosen_rows_however_the_files_divide_them(
    rows, size, tmp_path, monkeypatch
):
    monkeypatch.setattr(reading, "_ROWS_READ_AT_ONCE", 3)
    table = pa.table({"n": list(range(30)), "unwanted": [""] * 30})
    files = [tmp_path / name for name in "abc"]
    for file, part in zip(files, (table[:12], table[12:12], table[12:]), strict=True):
        pq.write_table(part, file, row_group_size=5)
    chunks = reading.parquet_chunks(files, ["n", "absent"], rows, size)
    expected = [{"n": list(rows[at : at + size])} for at in range(0, len(rows), size)]
    assert [chunk.to_pydict() for chunk in chunks] == expected

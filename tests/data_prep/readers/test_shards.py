import subprocess
import sys
import zipfile
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from data_prep.readers.columns import ArchiveOptions
from data_prep.readers.records import Dropped
from data_prep.readers.shards import find_input_shards, read_archive, shard_name
from nhg_core.errors import InputError

OPTIONS = ArchiveOptions()


def write(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(f"title,text\n{name},Some text\n")


def splits(src):
    shards = find_input_shards(str(src), OPTIONS)
    return {row.headline: row.split for shard in shards for row in read_archive(shard, OPTIONS)}


def test_a_folder_is_read_without_its_clutter(tmp_path):
    write(tmp_path, "a.csv", "2020/b.txt", ".hidden.csv", "~$a.csv")
    (tmp_path / "notes.txt").write_text("Exported on Friday")
    (tmp_path / "empty.csv").touch()
    assert splits(tmp_path) == {"a.csv": None, "2020/b.txt": None}


def test_one_table_with_other_columns_stops_the_job_before_it_starts(tmp_path):
    write(tmp_path, "a.csv")
    (tmp_path / "b.csv").write_text("x,y\n1,2\n")
    with pytest.raises(InputError, match=r"b\.csv .*'x', 'y'"):
        find_input_shards(str(tmp_path), OPTIONS)


def test_globs_match_and_brackets_in_a_real_name_do_not(tmp_path):
    write(tmp_path, "a1.csv", "a[1].csv", "b.csv")
    assert set(splits(tmp_path / "a*.csv")) == {"a1.csv", "a[1].csv"}
    assert set(splits(tmp_path / "a[1].csv")) == {"a[1].csv"}


@pytest.mark.parametrize(
    ("name", "message"),
    [("a.csv", "does not exist"), ("*.csv", "no file matches"), ("", "holds no articles")],
)
def test_nothing_to_read_is_said_plainly(tmp_path, name, message):
    with pytest.raises(InputError, match=message):
        find_input_shards(str(tmp_path / name), OPTIONS)


def test_a_web_server_without_ranges(tmp_path):
    table = pa.table({"title": ["A"], "text": ["a"]})
    pq.write_table(table, tmp_path / "a")
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}"
        try:
            assert splits(f"{address}/a?key=1") == {"A": None}
            with pytest.raises(InputError, match="/b does not exist"):
                splits(f"{address}/b")
        finally:
            server.shutdown()


def test_linked_files_in_a_folder_are_read(tmp_path):
    write(tmp_path, "a.csv", "news/b.csv")
    (tmp_path / "news/link.csv").symlink_to(tmp_path / "a.csv")
    assert set(splits(tmp_path / "news")) == {"a.csv", "news/b.csv"}


def test_an_empty_table_is_a_shard_without_rows(tmp_path):
    write(tmp_path, "a.csv")
    (tmp_path / "b.csv").write_text("title,text\n")
    for name in ("c.jsonl", "d.parquet", "notes"):
        (tmp_path / name).touch()
    shards = find_input_shards(str(tmp_path), OPTIONS)
    counts = {
        Path(shard_name(shard)).name: len(list(read_archive(shard, OPTIONS))) for shard in shards
    }
    assert counts == {"a.csv": 1, "b.csv": 0, "c.jsonl": 0, "d.parquet": 0}


def test_an_empty_table_in_a_zip_file_is_counted(tmp_path):
    with zipfile.ZipFile(path := tmp_path / "a.zip", "w") as archive:
        archive.writestr("a.csv", "title,text\nA,a\n")
        archive.writestr("b.csv", "")
    (shard,) = find_input_shards(str(path), OPTIONS)
    assert list(read_archive(shard, OPTIONS))[1:] == [Dropped("empty_file", f"{path}/b.csv")]
    assert shard_name(shard) == str(path)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("week2.txt", "kopf\trumpf\nFerry returns\tThe ferry is back in the harbour today.\n"),
        ("part-00001", '{"kopf": "Ferry returns", "rumpf": "It is back."}\n' * 2),
        ("train.article.txt", "the ferry is back .\n"),
        ("PART_III.txt", "<doc id=0>\n<summary>渡轮</summary>\n"),
        ("export.xml", "<news><item><title>Ferry returns</title></item></news>"),
        ("readme.csv", "kopf,rumpf\nA,a\n"),
    ],
)
def test_a_file_that_may_hold_pairs_is_not_passed_over(tmp_path, name, content):
    write(tmp_path, "a.csv")
    (tmp_path / name).write_text(content)
    with pytest.raises(InputError, match=name):
        find_input_shards(str(tmp_path), OPTIONS)


def test_notes_checksums_and_pictures_are_passed_over(tmp_path):
    write(tmp_path, "a.csv")
    (tmp_path / "notes.txt").write_text("On Friday, we exported all of the articles again.\n" * 5)
    (tmp_path / "sums.txt").write_text("a.csv,0cc175b9\nb.csv,92eb5ffe\n")
    (tmp_path / "logo.png").write_bytes(bytes(range(256)))
    assert list(splits(tmp_path)) == ["a.csv"]


def test_importing_loads_no_heavy_library():
    code = "import sys, data_prep.readers.shards, nhg_core.text.cleaning; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"datasets", "ftfy", "openpyxl", "pyarrow", "torch"} & set(loaded)

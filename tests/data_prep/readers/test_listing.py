"""The readers, the fingerprint and the other inputs see the same files, each once."""

import errno
import os
import zipfile
from collections import Counter
from pathlib import Path

import pytest
import s3fs

from data_prep.fingerprint import data_fingerprint
from data_prep.readers.columns import ArchiveOptions
from data_prep.readers.listing import list_files
from data_prep.readers.shards import find_input_shards, shard_name, shard_split
from data_prep.readers.unpacking import open_files
from nhg_core.errors import InputError
from tests.data_prep.samples import write


def shards(source):
    return [shard_name(shard) for shard in find_input_shards(source, ArchiveOptions())]


@pytest.fixture
def news(tmp_path):
    for name in ("news/a.csv", "news/2020/b.csv", "news/.old/c.csv", "elsewhere/d.csv"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"title,text\n{name},Some text\n")
    (tmp_path / "news/2021").symlink_to(tmp_path / "elsewhere")
    return tmp_path / "news"


@pytest.mark.parametrize("lister", [list_files, shards])
@pytest.mark.parametrize("pattern", ["", "/*", "/**", "/**/*.csv"])
def test_links_are_followed_once(news, lister, pattern):
    links = {"0.csv": "a.csv", "1": "2020", "again": "2021", "2020/up": "..", "2021/back": news}
    for name, target in links.items():
        (news / name).symlink_to(target)
    expected = [f"{news}/{name}" for name in ("2020/b.csv", "2021/d.csv", "a.csv")]
    assert lister(f"{news}{pattern}") == expected


def test_a_change_behind_a_link_changes_the_fingerprint(news):
    before = data_fingerprint(str(news))
    (news.parent / "elsewhere/d.csv").write_text("title,text\nNew,Some text\n")
    assert data_fingerprint(str(news)) != before


@pytest.mark.parametrize(("name", "target"), [("test.csv", "2020/b.csv"), ("test", "2020")])
def test_a_link_named_test_holds_its_target_out(news, name, target):
    (news / name).symlink_to(target)
    listed = find_input_shards(str(news), ArchiveOptions())
    splits = {Path(shard_name(shard)).resolve().name: shard_split(shard) for shard in listed}
    assert (splits, len(listed)) == ({"a.csv": None, "b.csv": "test", "d.csv": None}, 3)


@pytest.mark.parametrize("lister", [list_files, shards, data_fingerprint])
@pytest.mark.parametrize("pattern", ["", "/*/*.csv"])
def test_an_unreadable_folder_is_an_error(news, lister, pattern, monkeypatch):
    def refusing(function):  # permissions do not stop root
        def call(path):
            if str(path).endswith("/2020"):
                raise PermissionError(errno.EACCES, "Permission denied", path)
            return function(path)

        return call

    with monkeypatch.context() as patch:
        for name in ("listdir", "scandir"):
            patch.setattr(os, name, refusing(getattr(os, name)))
        with pytest.raises(InputError, match="/2020: Permission denied"):
            lister(f"{news}{pattern}")


@pytest.mark.parametrize("lister", [list_files, shards, data_fingerprint])
@pytest.mark.parametrize("target", ["unmounted", "2022"])
def test_a_link_that_leads_nowhere_is_an_error(news, lister, target):
    (news / "2022").symlink_to(target)
    with pytest.raises(InputError, match=f"cannot follow the link .*/2022 to {target}"):
        lister(str(news))


@pytest.mark.slow
@pytest.mark.parametrize("pattern", ["", "/*", "/**/*.csv"])
def test_a_fingerprint_of_a_bucket_looks_up_no_single_file(s3_bucket, pattern, monkeypatch):
    """Each look-up would search the whole listing, or send a request."""
    names = [f"{number}.csv" for number in range(10, 30)] + ["may/a.csv"]
    s3fs.S3FileSystem().pipe({f"{s3_bucket}/news/{n}": b"x" for n in [*names, ".old/a.csv"]})
    asked, info = Counter(), s3fs.S3FileSystem._ls_from_cache

    def counted(self, path):
        asked[path.endswith(tuple(names))] += 1
        return info(self, path)

    monkeypatch.setattr(s3fs.S3FileSystem, "_ls_from_cache", counted)
    data_fingerprint(f"{s3_bucket}/news{pattern}")
    assert asked[True] == 0
    assert list_files(f"{s3_bucket}/news{pattern}") == [f"{s3_bucket}/news/{n}" for n in names]


def test_a_folder_and_a_zip_file_hide_the_same_files(tmp_path):
    shown = ["a.csv", "may/b.csv"]
    hidden = [".c.csv", "..d.csv", ".old/e.csv", "~$a.csv", "__MACOSX/a.csv", "lost+found/f.csv"]
    with zipfile.ZipFile(packed := tmp_path / "news.zip", "w") as archive:
        for name in (*shown, *hidden):
            write(tmp_path / "news" / name, "x")
            archive.writestr(f"./{name}", "x")
    assert list_files(f"{tmp_path}/news") == [f"{tmp_path}/news/{name}" for name in shown]
    assert [name for name, _ in open_files(str(packed))] == [f"{packed}/./{name}" for name in shown]

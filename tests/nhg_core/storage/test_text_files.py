import bz2
import gzip
import lzma
import os
import random
import sys
from types import SimpleNamespace

import fsspec
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nhg_core.errors import InputError
from nhg_core.storage.text_files import MAX_LINE_CHARACTERS, iter_lines, open_binary

LINES = ["Zoë’s café costs €3", "", "The “mill” shut"]
WORDS = "cafés don’t “mill” £5 £m 20°C a—b à été Größe coração Acme® Élysée ½ «oui»"
COMPRESSORS = {
    "gzip": gzip.compress,
    "bz2": bz2.compress,
    "xz": lzma.compress,
    "zstd": lambda data: pa.compress(data, "zstd", asbytes=True),
}


def lines_of(data, encoding=None):
    fsspec.filesystem("memory").pipe("/text-files/a[1].txt", data)
    return list(iter_lines("memory://text-files/a[1].txt", encoding))


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
)
def test_encodings_and_endings_give_the_same_lines(encoding, ending):
    assert lines_of("".join(line + ending for line in LINES).encode(encoding)) == LINES


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_the_first_accent_may_come_late(encoding):
    assert lines_of(b"plain\n" * 30_000 + LINES[0].encode(encoding))[-1] == LINES[0]


@pytest.mark.parametrize("repeats", [1, 3000])
@pytest.mark.parametrize(
    ("line", "encoding"),
    [
        ("记者昨日获悉，小城今年新开了3家图书馆，全部免费开放。", "gbk"),
        ("記者昨日獲悉，小城今年新開了3家圖書館，全部免費開放。", "big5"),
    ],
)
def test_chinese_encodings(line, encoding, repeats):
    assert lines_of(f"{line}\n".encode(encoding) * repeats) == [line] * repeats


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
@pytest.mark.parametrize("word", WORDS.split())
def test_one_word_beyond_ascii_is_enough(word, encoding):
    for lines in ([word], ["title,text", f"Mill,The {word} shut."], [f"The {word} shut."] * 99):
        assert lines_of("\n".join(lines).encode(encoding)) == lines


@settings(max_examples=200, derandomize=True, deadline=None, database=None)
@given(st.text("aA éÉÃâ€™\x92\x9d®¿мЖ中😀\u200b\ufffd\xad", min_size=1))
def test_valid_utf8_is_always_read_as_that(line):
    assert lines_of(line.encode()) == [line]


@pytest.mark.parametrize("encoding", ["utf-8", "gb18030", "utf-16", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("shift", range(4))
def test_chinese_may_come_late_and_across_the_end_of_a_buffer(encoding, shift):
    lines = ["a" * (65_530 + shift), "市政府开通新桥,市政府周一宣布，新的跨江大桥正式通车。"]
    assert lines_of("\n".join(lines).encode(encoding)) == lines


def test_a_chinese_row_below_many_english_ones_is_read_whole():
    row = "市政府开通新桥,市政府周一宣布，新的跨江大桥正式通车。"
    data = b"Mill shuts,The mill shut.\n" * 5000 + f"{row}\n".encode("gb18030")
    assert lines_of(data)[-1] == lines_of(gzip.compress(data))[-1] == row


def test_a_stray_zero_byte_does_not_make_utf16():
    lines = ["The mill\0 shut on Monday.", *LINES]
    assert lines_of("\n".join(lines).encode()) == lines


def test_what_does_not_decode_is_refused_naming_the_file_and_the_flag():
    mixed = "café\n".encode() * 200 + "café\n".encode("cp1252")
    for data, encoding, line in [
        (mixed, None, 201),
        (b"a\n\x81 \n", None, 2),
        (b"\xe9 ", "utf-8", 1),
    ]:
        with pytest.raises(InputError, match=rf"a\[1\].txt, line {line}: .*--encoding"):
            lines_of(data, encoding)


@pytest.mark.parametrize(
    ("line", "encoding"),
    [
        ("Городской совет одобрил новый мост через реку.", "cp1251"),
        ("Городской совет одобрил новый мост через реку.", "koi8_r"),
        ("Το δημοτικό συμβούλιο ενέκρινε τη νέα γέφυρα.", "cp1253"),
    ],
)
def test_another_alphabets_code_page_is_refused_and_not_read_as_western(line, encoding):
    with pytest.raises(InputError, match=r"line 2: .*--encoding"):
        lines_of(f"title,text\n{line}\n".encode(encoding))


def test_a_stated_encoding_decides():
    assert lines_of("Мост".encode("cp1251"), "cp1251") == ["Мост"]
    assert lines_of("Мост".encode("utf-8-sig"), "utf-8") == ["Мост"]
    with pytest.raises(InputError, match="no encoding 'hex'"):
        lines_of(b"a", "hex")


@settings(max_examples=100, derandomize=True, deadline=None, database=None)
@given(st.lists(st.text("aé小 \t\f\v\x1c\x85\u2028\u2029\r").map(lambda line: line.rstrip("\r"))))
def test_only_line_endings_split(lines):
    assert lines_of("".join(f"{line}\n" for line in lines).encode()) == lines


@pytest.mark.parametrize("compress", COMPRESSORS.values(), ids=COMPRESSORS)
def test_compression_is_seen_by_content_with_all_its_members(compress):
    assert lines_of(compress(b"one\n") + compress(b"two\n")) == ["one", "two"]


@pytest.mark.parametrize("compress", COMPRESSORS.values(), ids=COMPRESSORS)
@pytest.mark.parametrize("end", [20, -2])
def test_a_cut_file_is_refused_by_name(compress, end):
    with pytest.raises(InputError, match=r"a\[1\].txt is cut short"):
        lines_of(compress(random.Random(0).randbytes(50_000).hex().encode())[:end])


def test_gzip_fails_wherever_it_is_cut_and_on_a_wrong_checksum():
    first, second = gzip.compress(b"one\n" * 9), gzip.compress(b"two\n" * 9)
    both = first + second
    damaged = [both[:end] for end in range(2, len(both)) if end != len(first)]
    for data in [*damaged, first + second[:-8] + bytes(4) + second[-4:]]:
        with pytest.raises(InputError, match="cut short or damaged"):
            lines_of(data)


def test_a_missing_file_and_a_folder_are_named(tmp_path):
    with pytest.raises(InputError, match="absent does not exist"):
        list(iter_lines(str(tmp_path / "absent")))
    with pytest.raises(InputError, match=f"{tmp_path} is a folder"), open_binary(str(tmp_path)):
        pass


def test_binary_content_is_refused():
    with pytest.raises(InputError, match="not a text file"):
        lines_of(random.Random(0).randbytes(2000))


def test_an_overlong_line_is_refused_with_its_number():
    with pytest.raises(InputError, match="line 2: longer than the limit"):
        lines_of(b"a\n" + b"b" * (MAX_LINE_CHARACTERS + 1))


def test_standard_input_yields_lines_as_they_arrive(monkeypatch):
    reading, writing = os.pipe()
    os.set_blocking(reading, False)  # so that waiting for more input fails and does not hang
    with open(reading, "rb") as pipe, open(writing, "wb", buffering=0) as writer:
        monkeypatch.setattr(sys, "stdin", SimpleNamespace(buffer=pipe))
        lines = iter_lines("-")
        for line in LINES:
            writer.write(f"{line}\n".encode())
            assert next(lines) == line


@pytest.mark.parametrize(
    ("line", "encoding"),
    [
        ("She said ‘never’—then sat down.", "cp1252"),
        ("It is a\xa0£5 fee.", "cp1252"),
        ("小城圖書館裏面今年新開了閱覽室，恒常免費開放。", "cp950"),
    ],
)
def test_text_as_windows_saves_it(tmp_path, line, encoding):
    (tmp_path / "a.txt").write_bytes(f"{line}\n".encode(encoding))
    assert list(iter_lines(str(tmp_path / "a.txt"))) == [line]

"""Piped input gives the texts that the file does."""

import gzip
import io
import os
import sys
from itertools import islice

import pytest

from data_prep.readers.bodies import read_bodies
from nhg_core.errors import InputError
from tests.data_prep.readers.test_bodies import EXPECTED, SAVE, TEXTS, read


class Trickle(io.RawIOBase):
    """A pipe that gives three bytes at a time. If it is left open, to read on would wait."""

    def __init__(self, data, is_left_open):
        self.data, self.is_left_open = io.BytesIO(data), is_left_open

    def readable(self):
        return True

    def readinto(self, buffer):
        data = self.data.read(min(3, len(buffer)))
        assert data or not self.is_left_open
        buffer[: len(data)] = data
        return len(data)


@pytest.fixture
def piped(monkeypatch):
    def pipe(data, column=None, is_left_open=False):
        raw = Trickle(data.encode() if isinstance(data, str) else data, is_left_open)
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BufferedReader(raw)))
        return read_bodies("-", None, column)

    return pipe


@pytest.mark.parametrize("name", SAVE)
@pytest.mark.parametrize(
    ("others", "body", "column"), [({"id": 7}, "text", None), ({}, "text", None), ({}, "x", "x")]
)
def test_a_piped_table_is_recognised(piped, name, others, body, column):
    data = SAVE[name]([{**others, body: text} for text in TEXTS])
    assert list(piped(data, column)) == EXPECTED


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("a.csv", "Articles exported on the third of May.\n\nid;text\n1;One, two\n"),
        ("a.csv", "id, text\n1, One\n"),
        ("a.csv", "id,正文\n1,渡轮今天上午恢复了运行\n".encode("gb18030")),
        ("a.jsonl", '"One"\nnull\n"Two"\n'),
        ("a.jsonl", '\n{"text": "One"}\n\n'),
        ("a.json", '["One", null]'),
        ("a.txt", "The ferry, a story, is back.\ntext\nTalks, too, resume.\n"),
        ("a.txt", '[Video] Ferry returns\n"No," he said.\n'),
        ("a.txt", "ferry back , officials say\ntalks resume , unions say\n"),
        ("a.txt", "渡轮复航,市民欢迎\n大桥通车,交通改善\n"),
        ("a.txt.gz", gzip.compress(b"One\r\n\r\nTwo", mtime=0)),
        ("a.txt", ""),
    ],
)
def test_a_pipe_gives_the_same_as_the_file(piped, name, data):
    assert list(piped(data)) == read(name, data)


def test_a_piped_table_without_a_known_column_is_refused(piped):
    with pytest.raises(InputError, match="standard input lacks a known body column"):
        list(piped("id,copy\n1,The ferry is back.\n"))


def test_plain_lines_are_read_while_the_pipe_is_open(piped):
    lines = piped("The ferry is back.\n" * 512, is_left_open=True)
    assert list(islice(lines, 512)) == ["The ferry is back."] * 512


def test_process_substitution_is_a_pipe_too():
    reading, writing = os.pipe()
    with open(reading, "rb"):
        with open(writing, "w") as file:
            file.write("id,text\n1,One\n")
        assert list(read_bodies(f"/dev/fd/{reading}")) == ["One"]

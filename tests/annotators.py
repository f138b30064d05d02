"""Marks for tests that need the real tools, and a command that stands in for an AMR parser."""

import importlib.util
import shlex
import sys
from pathlib import Path

import pytest

from nhg_core.annotation.amr import PARSER_VARIABLE
from nhg_core.annotation.annotate import require_tools
from nhg_core.errors import InputError
from nhg_core.text.language import ENGLISH

# A graph of the first and the last word, laid out as real parsers do.
FIRST_AND_LAST = """
import sys
for line in sys.stdin:
    words = line.split()
    print(f'# ::snt {line}(a / "{words[0]}"\\n   :mod (b / "{words[-1]}"))\\n')
"""


def _needs(field: str) -> pytest.MarkDecorator:
    try:
        require_tools([field], ENGLISH)
    except InputError as error:
        return pytest.mark.skip(reason=str(error))
    return pytest.mark.skipif(False, reason="")


needs_tagger = _needs("pos")
needs_parser = _needs("parse")


def plug_in(monkeypatch: pytest.MonkeyPatch, folder: Path, program: str = FIRST_AND_LAST) -> None:
    (script := folder / "my parser.py").write_text(program)
    monkeypatch.setenv(PARSER_VARIABLE, shlex.join([sys.executable, str(script)]))


def remove_tools(monkeypatch: pytest.MonkeyPatch) -> None:
    find = importlib.util.find_spec
    monkeypatch.setattr(
        importlib.util,
        "find_spec",
        lambda name, *rest: None if name == "spacy" else find(name, *rest),
    )
    monkeypatch.delenv(PARSER_VARIABLE, raising=False)

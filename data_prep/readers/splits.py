"""Splits that an input gives itself: by the names of its files, or in a column."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import pairwise
from os.path import commonprefix

from nhg_core.errors import InputError

SPLIT_NAMES = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("validation", "valid", "val", "dev", "eval", "evaluation"), "validation"),
    **dict.fromkeys(("test", "testing", "holdout", "heldout", "devtest"), "test"),
}
HELD_OUT = ("test", "validation")

# These yield to another split's word in the same name, as in `eval_train.csv`.
_VAGUE = {"eval", "evaluation", "holdout", "heldout"}
# Words that say nothing of what a file is about.
_FILLER_WORDS = """set sets data dataset split part shard of public private final gold sample rows
    articles headlines pairs examples corpus export clean cleaned full small new news en zh a b q
    v w week jan feb mar apr may jun jul aug sep oct nov dec january february march april june july
    august september october november december
    csv tsv tab txt json jsonl ndjson xlsx xlsm parquet pq sgm snappy gz bz xz zst zip tar tgz"""
_FILLERS = frozenset(_FILLER_WORDS.split())
_HASH_OR_HUMP = re.compile(r"\b[0-9a-f]{8,}\b|(?<=[a-z])(?=[A-Z])")
_JOINED = re.compile(rf"\b({'|'.join(SPLIT_NAMES)})(set|data)\b")
_IN_COLUMNS = {
    **SPLIT_NAMES,
    **{"development": "validation", "validate": "validation", "validating": "validation"},
    **{"训练": "train", "训练集": "train", "验证集": "validation", "测试集": "test"},
}

# Names of columns, as `column_key` spells them.
_SPLIT_COLUMNS = {"split", "splitname", "datasplit", "datasetsplit", "traintestsplit"}
_DOUBTFUL_COLUMNS = {"set", "subset", "partition", "fold", "dataset", "usage", "traintest"}
_TRUE, _FALSE = {"true", "yes", "y", "1"}, {"false", "no", "n", "0"}
_FLAG_COLUMNS = {
    **dict.fromkeys(("istest", "holdout", "isholdout", "heldout", "isheldout"), (_TRUE, "test")),
    "isvalidation": (_TRUE, "validation"),
    "istrain": (_FALSE, "test"),
}


def splits_by_name(paths: Sequence[str], names_splits: bool = False) -> list[str | None]:
    """The split that each path's names give, below the folder that all of them share.

    `names_splits` says that these are names of splits, so that no word in them is chance.
    """
    shared = len(commonprefix(list(paths)).rpartition("/")[0])  # noqa: RUF071 (URLs too)
    names = [path[shared:].split("/") for path in paths]
    distinct = {name for path in names for name in path}
    marks = defaultdict(set)
    for name in distinct:
        marks[_topic(name)].add(split_in_name(name))
    clear = {name for name in distinct if is_clear(name) or len(marks[_topic(name)]) > 1}
    has_training = names_splits or "train" in map(split_in_name, distinct)
    splits = []
    for path in names:
        named = [split_in_name(name) for name in reversed(path) if name in clear]
        if has_training and not any(named):
            named = [split_in_name(name) for name in path[:-3:-1]]
        splits.append(strictest(named))
    # A lone `test.csv` is just a file, and a `train.csv` holds nothing out.
    is_a_set = len(set(splits)) > 1 and any(split in HELD_OUT for split in splits)
    return splits if is_a_set else [None] * len(paths)


@lru_cache(maxsize=1024)
def split_in_name(name: str) -> str | None:
    """The split that a name has as a whole word. `train_test` names none."""
    words = {word for word in _words(name) if word in SPLIT_NAMES}
    named = {SPLIT_NAMES[word] for word in words - _VAGUE or words}
    return None if "train" in named and len(named) > 1 else strictest(sorted(named))


def is_clear(name: str) -> bool:
    """Whether a split's word is no chance, as in `bbc_test_2.csv` and unlike `test-cricket`."""
    words = _words(name)
    telling = [word for word in words if word not in _FILLERS]
    if telling and telling[-1] in SPLIT_NAMES:
        # A story's slug can end so too, as in `north-korea-missile-test`.
        is_slug = len(telling) > 2 and re.search(rf"[- ]{telling[-1]}", name.lower())
        if not is_slug:
            return True
    has_set = any(a in SPLIT_NAMES and b in ("set", "split") for a, b in pairwise(words))
    return has_set or "holdout" in words or "heldout" in words


def strictest(splits: Iterable[str | None]) -> str | None:
    """The first of a row's several splits that holds it out, or else the first of all."""
    given = [split for split in splits if split]
    return next((split for split in given if split in HELD_OUT), given[0] if given else None)


def is_split_column(key: str) -> bool:
    """Whether a column, by its `column_key`, may assign rows to splits."""
    leaf = key.rpartition(".")[2]
    return leaf in _SPLIT_COLUMNS or leaf in _DOUBTFUL_COLUMNS or leaf in _FLAG_COLUMNS


class SplitColumn:
    """A column that may assign rows to splits. One such as `subset` does only if it names one."""

    def __init__(self, key: str) -> None:
        self._key, self._leaf = key, key.rpartition(".")[2]
        self._names_splits = self._leaf in _SPLIT_COLUMNS
        self._unknown: tuple[str, str] | None = None  # the first such value, and its location

    def split(self, value: str, location: str) -> str | None:
        """The split that a cell names. In a column of splits, an unknown name is an error."""
        if not value:
            return None
        if self._leaf in _FLAG_COLUMNS:
            values, held_out = _FLAG_COLUMNS[self._leaf]
            return held_out if value.lower() in values else None
        if split := _split_in_cell(value[:100]):
            self._names_splits = True
        else:
            self._unknown = self._unknown or (value, location)
        if self._names_splits and self._unknown:
            value, location = self._unknown
            raise InputError(
                f"{location}: the column {self._key!r} holds {value[:40]!r}, which is no known "
                "split: use train, validation or test, or rename the column"
            )
        return split


@lru_cache(maxsize=1024)
def _split_in_cell(value: str) -> str | None:
    words = [word for word in _words(value) if word not in _FILLERS]
    return _IN_COLUMNS.get(words[0]) if len(words) == 1 else None


def _topic(name: str) -> tuple[str, ...]:
    """What `test_bbc.csv` has in common with `bbc.csv`."""
    return tuple(w for w in _words(name) if w not in _FILLERS and w not in SPLIT_NAMES)


def _words(name: str) -> list[str]:
    spaced = _HASH_OR_HUMP.sub(" ", name).lower()
    text = " ".join(re.findall(r"[^\W\d_]+", spaced))
    return _JOINED.sub(r"\1 \2", re.sub(r"\b(h[eo]ld) out", r"\1out", text)).split()

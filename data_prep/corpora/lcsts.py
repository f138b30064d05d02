"""The three raw parts of LCSTS (Hu et al. 2015)."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from data_prep.config import DataConfig
from data_prep.corpora.base import Policy, RawCorpus, text_config
from data_prep.readers.records import MALFORMED, TOO_LARGE, Article, Dropped, Pair
from nhg_core.errors import InputError
from nhg_core.redaction import redact
from nhg_core.storage.text_files import iter_lines
from nhg_core.text.language import CHINESE
from nhg_core.text.tokenise import tokenise

MAX_RECORD_CHARACTERS = 100_000

_START = re.compile(r"""<doc id=["']?([^"'>]*)["']?>""")
_RATING = re.compile(r"<human_label>\s*([1-5])\s*</human_label>")
_FIELDS = ("summary", "short_text")
_VALIDATION_NAME = re.compile(r"part[ _-]?(ii|2)(?![a-z\d])|valid|dev", re.IGNORECASE)


@dataclass(frozen=True)
class Lcsts(RawCorpus):
    """Raw LCSTS. Each file is an input shard, and its ratings and name tell its split."""

    min_rating: int
    encoding: str | None = None

    def read(self, shard: str) -> Iterator[Article | Dropped]:
        name = redact(shard).rpartition("/")[2]
        # Only Part I has no ratings. Parts II and III differ in nothing but their names.
        rated_split = "validation" if _VALIDATION_NAME.search(name) else "test"
        has_ratings = False
        for record in _records(shard, self.encoding):
            if isinstance(record, Dropped):
                yield record
                continue
            number, location, lines = record
            rating = _RATING.fullmatch(lines[0]) if lines else None
            fields = _fields(lines[1:] if rating else lines)
            has_ratings = has_ratings or rating is not None
            if fields is None or (has_ratings and rating is None):
                yield Dropped(MALFORMED, location)
            elif rating and int(rating[1]) < self.min_rating:
                yield Dropped("low_rating", location)
            else:
                split = rated_split if rating else "train"
                yield Article(f"{name.partition('.')[0]}-{number}", *fields, split)

    def extract(self, article: Article) -> Pair | str:
        headline = tokenise(article.headline, self.text)
        if not (headline or self.policy.keep_unlabelled):
            return "no_headline"
        source = tokenise(article.body, self.text)
        return Pair(source, headline, article.body, article.headline) if source else "no_text"


def open_lcsts(files: list[str], config: DataConfig) -> RawCorpus:
    """Open the files of LCSTS."""
    policy = Policy(
        config.min_count,
        split_origin="LCSTS's parts",
        headlines_overlap=True,
        ledger="kept",
        keep_unlabelled=config.keep_unlabelled,
    )
    text = text_config(CHINESE, config, version=1)
    return Lcsts(tuple(files), text, policy, config.min_rating, config.encoding)


def _records(url: str, encoding: str | None) -> Iterator[tuple[str, str, list[str]] | Dropped]:
    """Each record's id, location and lines. Text is unescaped, so only a whole line is a tag."""
    number, location, size = None, "", 0
    lines: list[str] = []
    for line_number, raw in enumerate(iter_lines(url, encoding), start=1):
        line = raw.strip()
        if line.startswith("<doc ") and (start := _START.fullmatch(line)):
            if number is not None:
                yield Dropped(MALFORMED, location)
            number, location, lines, size = start[1], f"{url}, line {line_number}", [], 0
        elif line == "</doc>":
            if number is None:
                yield Dropped(MALFORMED, f"{url}, line {line_number}")
            elif size > MAX_RECORD_CHARACTERS:
                yield Dropped(TOO_LARGE, location)
            else:
                yield number, location, lines
            number = None
        elif line and (size := size + len(line)) <= MAX_RECORD_CHARACTERS:
            lines.append(line)
    if number is not None:
        raise InputError(f"{url} ends inside a record: the file is cut, so copy it again")


def _fields(lines: list[str]) -> tuple[str, str] | None:
    try:
        summary, text = (
            " ".join(lines[lines.index(f"<{field}>") + 1 : lines.index(f"</{field}>")])
            for field in _FIELDS
        )
    except ValueError:
        return None
    return summary, text

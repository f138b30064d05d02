"""NHG's Python API. The names in `__all__` are public, and nothing else in the package is.

Only loading a model, or an entailment model, imports torch.
"""

import operator
import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from nhg_core.checks.support import DEFAULT_ENTAILMENT, Check, HeadlineWarning
from nhg_core.errors import InputError
from nhg_core.generation.checker import HeadlineChecker
from nhg_core.generation.options import GenerationOptions
from nhg_core.runtime import RuntimeConfig
from nhg_core.scoring.corpus_scores import SystemScores
from nhg_core.scoring.input_checks import Column, check_columns
from nhg_core.scoring.protocols import find_protocol
from nhg_core.text.language import get_language

if TYPE_CHECKING:
    from nhg_core.generation.predictor import Predictor

__all__ = [
    "Candidate",
    "Check",
    "CheckedHeadline",
    "Generator",
    "HeadlineWarning",
    "InputError",
    "check",
    "load",
    "load_live",
    "score",
]

_DEVICES = ("auto", "cpu", "cuda")
_SURROGATE = re.compile(r"[\ud800-\udfff]")

_checker = lru_cache(1)(HeadlineChecker)  # so that a loop of calls loads the entailment model once


@dataclass(frozen=True)
class Candidate:
    """One of the headlines that `Generator.candidates` gives for an article."""

    headline: str
    score: float  # what ranked it; higher is better
    log_prob: float
    support: float | None = None  # from 0 to 1; None for benchmark text, which is not checked
    warnings: tuple[HeadlineWarning, ...] = ()


@dataclass(frozen=True)
class CheckedHeadline:
    """An article's best headline, as `Generator.checked_headlines` gives it."""

    headline: str  # empty if there is none, and then a warning says why
    support: float | None = None  # from 0 to 1; None for benchmark text, which is not checked
    warnings: tuple[HeadlineWarning, ...] = ()


class Generator:
    """A loaded model that generates headlines, as `load` or `load_live` gives it. Thread-safe.

    The options of its methods are those of `nhg generate`: `case`, `max_chars`, `max_bytes`,
    `include`, `avoid`, `entailment`, `length_control`, `target_bytes`, `min_words`,
    `length_penalty`, `beam`, `selection`, `repeats`, `precision`, `shortlist` and `tokenized`.
    """

    def __init__(self, predictor: "Predictor") -> None:
        self._predictor = predictor

    @property
    def language(self) -> str:
        """The code of the model's language: "en" or "zh"."""
        return self._predictor.model.text.language.code

    @property
    def version(self) -> int | None:
        """The model's number in its registry, if it came from `load_live`."""
        return self._predictor.version

    def headline(self, article: str, **options: Any) -> str:
        """The best headline, which is empty if there is none."""
        return self.headlines([article], **options)[0]

    def headlines(self, articles: Iterable[str], **options: Any) -> list[str]:
        """The best headline of each article, in order. Several times as fast as a call for each."""
        return self._predictor.headlines(
            _articles(articles), GenerationOptions(candidates=1, **options)
        )

    def checked_headlines(self, articles: Iterable[str], **options: Any) -> list[CheckedHeadline]:
        """The best headline of each article, in order, with its support and warnings."""
        from nhg_core.generation.predictor import ARTICLES_AT_ONCE, best_headline

        texts, asked = _articles(articles), GenerationOptions(candidates=1, **options)
        if asked.tokenized:
            return list(map(CheckedHeadline, self._predictor.headlines(texts, asked)))
        checked = []
        for start in range(0, len(texts), ARTICLES_AT_ONCE):
            part = texts[start : start + ARTICLES_AT_ONCE]
            ranked = self._predictor.generate(part, asked)
            for row, checks in zip(ranked, self._predictor.check(part, ranked, asked), strict=True):
                checked.append(CheckedHeadline(best_headline(row), *checks[0]))
        return checked

    def candidates(self, article: str, count: int = 5, **options: Any) -> list[Candidate]:
        """Up to `count` different headlines, best first."""
        asked = GenerationOptions(candidates=operator.index(count), **options)
        articles = _articles([article])
        [ranked] = self._predictor.generate(articles, asked)
        if asked.tokenized:
            return [Candidate(each.headline, each.score, each.log_prob) for each in ranked]
        [checks] = self._predictor.check(articles, [ranked], asked)
        return [
            Candidate(each.headline, each.score, each.log_prob, *checks[rank])
            for rank, each in enumerate(ranked)
        ]


def load(
    model: str | os.PathLike[str] | None = None, *, device: str = "auto", entailment: bool = True
) -> Generator:
    """Open a model folder by its path or URL, or a pretrained model by its hub name or folder.

    With no `model` it is the default pretrained one. `device` is "auto", "cpu" or "cuda".
    With `entailment=False` no entailment model is loaded, and words alone rank and check.
    """
    if (url := None if model is None else os.fspath(model)) == "":
        raise InputError("the model's path cannot be empty")
    runtime = _runtime(device)
    from nhg_core.generation.predictor import Predictor

    return Generator(Predictor.load(url, runtime=runtime, entailment=entailment))


def load_live(
    registry: str | os.PathLike[str], *, device: str = "auto", entailment: bool = True
) -> Generator:
    """Open the model that is live in a registry now. Later promotions do not change it."""
    from nhg_core.registry.store import Registry

    if not (url := os.fspath(registry)):
        raise InputError("the registry's path cannot be empty")
    runtime, store = _runtime(device), Registry(url)
    number, version = store.live()
    from nhg_core.generation.predictor import Predictor

    with store.checked_copy(version) as folder:
        return Generator(Predictor.load(str(folder), number, runtime, entailment))


def check(
    headlines: Iterable[str],
    articles: Iterable[str],
    *,
    language: str = "en",
    entailment: bool | str | os.PathLike[str] = True,
    device: str = "auto",
) -> list[Check]:
    """Check each headline against its raw article, as `nhg check` does.

    `entailment` is True for the default model, another's hub name or folder, or False for none.
    """
    written, texts = _articles(headlines, "headlines"), _articles(articles)
    if len(written) != len(texts):
        raise InputError(f"there are {len(written)} headlines, but {len(texts)} articles")
    try:
        expected = get_language(language)
    except ValueError as error:
        raise InputError(f"language {error}") from None
    name = DEFAULT_ENTAILMENT if entailment is True else os.fspath(entailment or "")
    return _checker(expected, name or None, _runtime(device).device).check(written, texts)


def score(
    headlines: Iterable[str], references: Iterable[str | Iterable[str]], *, protocol: str
) -> dict[str, Any]:
    """Score headlines as `nhg score --json` does. Each has one reference, or a list of them."""
    rules = find_protocol(protocol)
    if not _is_list(references):
        kind = type(references).__name__
        raise TypeError(f"references must be a list with an item for each headline, not {kind}")
    listed = [
        _texts([item] if isinstance(item, str) else item, f"references[{row}]")
        for row, item in enumerate(references)
    ]
    system = Column("headlines", _texts(headlines, "headlines"), "headlines[{}]".format)
    check_columns([system], _reference_columns(listed), rules)
    return SystemScores(system.texts, listed, protocol).summary()


def _reference_columns(references: list[list[str]]) -> list[Column]:
    """Each item's first reference, then each second one, as the command's files hold them."""
    padded = [texts or [""] for texts in references]

    def column(position: int) -> Column:
        rows = [row for row, texts in enumerate(padded) if position < len(texts)]
        texts = [padded[row][position] for row in rows]
        return Column("references", texts, lambda index: f"references[{rows[index]}]")

    return list(map(column, range(max(map(len, padded), default=0))))


def _runtime(device: str) -> RuntimeConfig:
    if device not in _DEVICES:
        raise InputError(f"device cannot be {device}: give {', '.join(_DEVICES)}")
    return RuntimeConfig.model_validate({"device": device})


def _articles(items: Iterable[str], name: str = "articles") -> list[str]:
    texts = _texts(items, name)
    for row, text in enumerate(texts):
        if _SURROGATE.search(text):
            raise InputError(f"{name}[{row}] holds a lone surrogate: decode its bytes again")
    return texts


def _is_list(items: object) -> bool:
    """A string would pass for a list of its letters, and a dict or a data frame for its keys."""
    is_keyed = isinstance(items, Mapping) or hasattr(type(items), "columns")
    return isinstance(items, Iterable) and not (isinstance(items, str) or is_keyed)


def _texts(items: Iterable[str], name: str) -> list[str]:
    if not _is_list(items):
        raise TypeError(f"{name} must be a list of strings, not {type(items).__name__}")
    texts = list(items)
    for row, text in enumerate(texts):
        if not isinstance(text, str):
            raise TypeError(f"{name}[{row}] must be a string, not {type(text).__name__}")
    return texts

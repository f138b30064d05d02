"""Every public function that reads users' text, each as a function of one string."""

import inspect
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, partial
from importlib import import_module
from itertools import product
from pkgutil import iter_modules

from nhg_core import checks, text
from nhg_core.checks.content_words import ContentWords, known_names
from nhg_core.checks.numbers import Numbers
from nhg_core.decoding.text_rules import NoDanglingEnd
from nhg_core.errors import InputError
from nhg_core.evaluation.categories import estimate_category
from nhg_core.evaluation.errors import ErrorDetector
from nhg_core.generation.attention_map import _aligned_spans
from nhg_core.scoring.input_checks import Column, check_columns
from nhg_core.scoring.protocols import PROTOCOLS
from nhg_core.text.config import TextConfig
from nhg_core.text.language import get_language
from nhg_core.text.postprocess import PostProcessor
from nhg_core.text.removals import Removals

HEADLINE = "harn opens 2 new bridges 新桥 on monday"

# Each public function of these is called, with its other arguments filled in by their types.
_PACKAGES = (text, checks)
_MODULES = (
    "data_prep.corpora.gigaword",
    "data_prep.readers.cells",
    "data_prep.readers.dates",
    "data_prep.readers.splits",
    "data_prep.readers.stories",
    "nhg_core.annotation.trees",
    "nhg_core.corpus.overlap",
    "nhg_core.credentials",
    "nhg_core.evaluation.formula_guard",
    "nhg_core.redaction",
    "nhg_core.scoring.porter",
    "nhg_core.scoring.stemming",
)
_SINGLE = {
    "data_prep.duc.reading": ["input_line"],
    "data_prep.readers.csv": ["looks_like_a_table"],
    "nhg_core.annotation.amr": ["graph_tree", "split_graphs"],
    "nhg_core.console": ["safe_message"],
    "nhg_core.scoring.input_checks": ["is_foreign"],
    "pipelines.cluster.cron": ["parse_cron"],
}
_LANGUAGES = [get_language(code) for code in ("en", "zh", "de", "ja")]
_CONFIGS = {
    "en, version 1": TextConfig(),
    **{
        str(each): TextConfig(
            language=each, unit="words" if each.has_spaces else "characters", version=2
        )
        for each in _LANGUAGES
    },
}
_ARGUMENTS = {
    "str": {"": lambda given: given},
    "Any": {"": lambda given: given},
    "Sequence[str]": {"": str.split},
    "Iterable[str]": {"": str.split},
    "Sequence[tuple[str, str]]": {"": lambda given: [(f"{n} {given}", given) for n in "abc"]},
    "list[str]": {"": str.split},
    "Language": {str(each): lambda _, each=each: each for each in _LANGUAGES},
    "TextConfig": {name: lambda _, each=each: each for name, each in _CONFIGS.items()},
    "Removals": {"": lambda _: Removals()},
    "frozenset[str]": {"": lambda _: frozenset()},
    "int": {"": lambda _: 2003},
    "int | None": {"": lambda _: 1},
    "bool": {"": lambda _: False},
}


def _type_name(parameter):
    name = inspect.formatannotation(parameter.annotation)
    for prefix in ("collections.abc.", "nhg_core.text.language.", "nhg_core.text.config."):
        name = name.replace(prefix, "")
    return name.replace("nhg_core.text.removals.", "")


def _call(function, makers, given):
    with suppress(InputError, ValueError):
        result = function(**{name: make(given) for name, make in makers.items()})
        if isinstance(result, Iterator):
            list(result)


def _variants(name, function):
    """The function under each language, if all that it needs can be made of a text."""
    choices = {}
    for parameter in inspect.signature(function).parameters.values():
        kind = _type_name(parameter)
        if parameter.default is parameter.empty or kind in ("Language", "TextConfig"):
            if kind not in _ARGUMENTS:
                return
            choices[parameter.name] = _ARGUMENTS[kind]
    for labels in product(*choices.values()) if choices else ():
        makers = {key: choices[key][label] for key, label in zip(choices, labels, strict=True)}
        yield " ".join(filter(None, [name, *labels])), partial(_call, function, makers)


def _public_functions():
    names = [
        f"{each.__name__}.{module.name}"
        for each in _PACKAGES
        for module in iter_modules(each.__path__)
    ]
    for module in map(import_module, [*names, *_MODULES, *_SINGLE]):
        for name, value in vars(module).items():
            is_own = getattr(value, "__module__", None) == module.__name__
            is_wanted = name in _SINGLE.get(module.__name__, [name]) and not name.startswith("_")
            if is_own and is_wanted and inspect.isfunction(inspect.unwrap(value)):
                yield f"{module.__name__}.{name}", value


def _analyse(language, article):
    words, references = ContentWords(article, language), [ContentWords(HEADLINE, language)]
    estimate_category(words, references)
    ErrorDetector(words, references, known_names([article])).errors(HEADLINE)


def _check(protocol, given):
    column = Column("a file", [given], str)
    protocol.tokens(given), protocol.length(given), protocol.cut(given)
    with suppress(InputError):
        check_columns([column], [column], protocol)


def _objects():
    """What classes do with a text."""
    for language in _LANGUAGES:
        rules = {
            "PostProcessor, article": lambda language, given: PostProcessor(
                given, language
            ).process(HEADLINE),
            "PostProcessor, headline": lambda language, given: PostProcessor(
                HEADLINE, language
            ).process(given, "title"),
            "Numbers": lambda language, given: Numbers(given, language).cover(given, may_grow=True),
            "NoDanglingEnd": lambda language, given: NoDanglingEnd(True, language).ends_well(given),
            "error analysis": _analyse,
        }
        yield from ((f"{name} {language}", partial(rule, language)) for name, rule in rules.items())
    yield "attention map", lambda given: list(_aligned_spans(given[::2] + given, given))
    for name, protocol in PROTOCOLS.items():
        yield f"protocol {name}", partial(_check, protocol)


@cache
def text_rules():
    """The rules by their names."""
    rules = dict(_objects())
    for name, function in _public_functions():
        rules.update(_variants(name, function))
    return rules

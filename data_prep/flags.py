"""The flags that describe a corpus, and the check on those that are passed on to Beam."""

import argparse
import difflib
import logging
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, NoReturn

from nhg_core.errors import InputError

# Each is a field of `DataConfig`, which holds its type and default.
FLAGS: dict[str, dict[str, Any]] = {
    "format": {"help": "recognised by content unless given"},
    "recipe": {"choices": ["default", "rush"], "help": "rush is the original, accidents included"},
    "sentences": {"metavar": "N|all", "help": "how many of an article's sentences to keep"},
    "sentences_as_context": {
        "action": argparse.BooleanOptionalAction,
        "help": "an article's split follows its first sentence alone",
    },
    "language": {"metavar": "CODE", "help": "ISO 639, such as de; recognised unless given"},
    "tokenized": {
        "action": argparse.BooleanOptionalAction,
        "help": "the text is preprocessed already; recognised unless given",
    },
    "chinese_unit": {"choices": ["characters", "words"], "help": "words need nhg[chinese]"},
    "min_rating": {"metavar": "N", "help": "lowest rating of a validation or test pair"},
    "headline_column": {"metavar": "NAME|N", "help": "found by its usual names unless given"},
    "body_column": {"metavar": "NAME|N", "help": "found by its usual names unless given"},
    "date_column": {"metavar": "NAME|N", "help": "found by its usual names unless given"},
    "section_column": {"metavar": "NAME|N", "help": "found by its usual names unless given"},
    "weight_column": {"metavar": "NAME|N", "help": "of weights, such as clicks; none unless given"},
    "rejected_column": {"metavar": "NAME|N", "help": "found by its usual names unless given"},
    "encoding": {"metavar": "NAME", "help": "of the text files; recognised unless given"},
    "min_count": {"metavar": "N", "help": "words seen less often in training become <unk>"},
    "validation_share": {"metavar": "X", "help": "share to hold out for validation"},
    "test_share": {"metavar": "X", "help": "share to hold out for testing"},
    "split_by": {"choices": ["date", "random"], "help": "how a dated archive's test set is chosen"},
    "max_malformed": {"metavar": "X", "help": "share of a file's rows that may be malformed"},
    "annotate": {"metavar": "LIST", "help": "any of tags, parse and amr, joined by commas"},
    "amr_column": {"metavar": "NAME", "help": "of graphs in PENMAN notation, if it is not amr"},
    "keep_unlabelled": {
        "action": "store_const",
        "const": True,
        "help": "keep articles that have no headline",
    },
}

_JOB_SERVERS = ("portable", "flink", "spark", "prism")
_MISSPELT = 0.8  # difflib's similarity, from which one flag is taken for a slip of another


def flag_name(key: str) -> str:
    """The flag for a key of `DataConfig`: `--min-count` for `min_count`."""
    return f"--{key.replace('_', '-')}"


def runner_name(runner: str | None) -> str:
    """Beam's runner in one spelling: `dask` for `DaskRunner`, or for its class's full name."""
    return (runner or "direct").lower().rpartition(".")[2].removesuffix("runner")


def check_beam_flags(flags: Sequence[str], own: Collection[str] = ()) -> None:
    """Refuse what Beam would ignore or stumble on. `own` are the command's flags, to suggest."""
    if not flags:
        return  # Beam takes seconds to import
    for name in (flag.partition("=")[0] for flag in flags):
        # Beam has a --dry_run of its own, under which a run would train.
        if "_" in name and (meant := name.replace("_", "-")) in own:
            raise InputError(f"{name} is not an option of this command: did you mean {meant}?")
    with silent_beam():
        parser = _beam_parser(with_dask=any("dask" in flag.lower() for flag in flags))
        options, leftovers = parser.parse_known_args(flags)
    beam_flags = [name for action in parser._actions for name in action.option_strings]
    runner = runner_name(options.runner)
    # A job server declares options of its own. So does Dask, which only an image may have.
    is_open = runner in _JOB_SERVERS or (
        runner == "dask" and "--dask_npartitions" not in beam_flags
    )
    for name in (word.partition("=")[0] for word in leftovers if word.startswith("-")):
        close = _nearest(name, own, _MISSPELT)
        if close or not is_open or not name.startswith("--"):
            close = close or _nearest(name, [*own, *beam_flags], 0.6)
            advice = f"did you mean {close}?" if close else "see --help"
            raise InputError(f"{name} is an option neither of this command nor of Beam: {advice}")
    if leftovers and not is_open:
        raise InputError(
            f"unexpected argument {leftovers[0]}: put a glob, or a value with spaces, in quotes"
        )


def _nearest(name: str, names: Collection[str], cutoff: float) -> str | None:
    """The closest of `names`. Leading dashes are ignored, or all short flags would look alike."""
    bare = {other.lstrip("-"): other for other in names}
    close = difflib.get_close_matches(name.lstrip("-"), bare, 1, cutoff)
    return bare[close[0]] if close else None


def _beam_parser(with_dask: bool) -> argparse.ArgumentParser:
    """The parser of every option that Beam knows, with `InputError` for a bad value."""
    from apache_beam.options.pipeline_options import PipelineOptions

    if with_dask:
        with suppress(ImportError):  # the job says which extra it needs
            import apache_beam.runners.dask.dask_runner  # noqa: F401 (declares its options)

    def refuse(message: str) -> NoReturn:
        raise InputError(f"Beam refuses these options: {message}")

    parsers: list[Any] = []
    PipelineOptions([]).get_all_options(add_extra_args_fn=parsers.append)
    parsers[0].error = refuse
    return parsers[0]


@contextmanager
def silent_beam() -> Iterator[None]:
    """Keep Beam quiet while it is imported. It installs a log handler where it finds none."""
    logging.getLogger().addHandler(handler := logging.NullHandler())
    try:
        yield
    finally:
        logging.getLogger().removeHandler(handler)

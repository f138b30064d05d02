"""The command line that the entry modules share. Flags that it does not know go to Beam."""

import argparse
import atexit
import gc
import signal
from collections.abc import Sequence
from itertools import pairwise
from typing import Any, get_args

from pydantic import ValidationError

from data_prep.config import DataConfig, Format
from nhg_core.console import guard_console
from nhg_core.corpus.counts import counts_text
from nhg_core.errors import InputError, exit_on_input_error
from nhg_core.logs import show_progress

_FORMATS = [name for literal in get_args(Format) for name in get_args(literal)]

# Each is a field of `DataConfig`, which holds its type and default.
_FLAGS: dict[str, dict[str, Any]] = {
    "format": {"choices": _FORMATS, "help": "recognised by content unless given"},
    "recipe": {"choices": ["default", "rush"], "help": "rush is the original, accidents included"},
    "sentences": {"metavar": "N|all", "help": "how many of an article's sentences to keep"},
    "language": {"choices": ["en", "zh"], "help": "recognised unless given"},
    "tokenized": {
        "action": argparse.BooleanOptionalAction,
        "help": "the text is preprocessed already; recognised unless given",
    },
    "chinese_unit": {"choices": ["characters", "words"], "help": "words need nhg[chinese]"},
    "min_rating": {"metavar": "N", "help": "lowest rating of a validation or test pair"},
    "headline_column": {"metavar": "NAME", "help": "found by its usual names unless given"},
    "body_column": {"metavar": "NAME", "help": "found by its usual names unless given"},
    "encoding": {"metavar": "NAME", "help": "of an archive; recognised unless given"},
    "min_count": {"metavar": "N", "help": "words seen less often in training become <unk>"},
    "validation_share": {"metavar": "X", "help": "share to hold out for validation"},
    "test_share": {"metavar": "X", "help": "share to hold out for testing"},
    "max_malformed": {"metavar": "X", "help": "share of a file's rows that may be malformed"},
    "annotate": {"metavar": "LIST", "help": "any of tags, parse and amr, joined by commas"},
    "amr_column": {"metavar": "NAME", "help": "of graphs in PENMAN notation, if it is not amr"},
    "keep_unlabelled": {
        "action": "store_const",
        "const": True,
        "help": "keep articles that have no headline",
    },
}
_COMMON = (
    "format",
    "min_count",
    "validation_share",
    "test_share",
    "max_malformed",
    "annotate",
    "keep_unlabelled",
)
_GIVEN = ("validation", "test")


def run_command(name: str, description: str, flags: Sequence[str], **defaults: str) -> None:
    guard_console()
    arguments, beam_options = _parser(name, description, flags).parse_known_args()
    show_progress()
    # Beam's modules and a batch's rows are many objects with few cycles: sweeping them is waste.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that staged files are removed
    with exit_on_input_error():
        _refuse_stray(beam_options)
        given = {key: getattr(arguments, key) for key in (*_COMMON, *flags)}
        settings = defaults | {key: value for key, value in given.items() if value is not None}
        config = _config({**settings, "beam_options": beam_options})

        from data_prep.prepare import prepare_corpus  # slow to import, and --help needs none of it

        try:
            manifest = prepare_corpus(
                arguments.input,
                arguments.output,
                config,
                duc=arguments.duc,
                holdout=arguments.holdout,
                given={split: src for split in _GIVEN if (src := getattr(arguments, split))},
            )
        except KeyboardInterrupt:
            raise InputError(f"stopped before {arguments.output} was finished") from None
        print(f"{arguments.output} (fingerprint {manifest.fingerprint})\n{counts_text(manifest)}")


def _parser(name: str, description: str, flags: Sequence[str]) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog=f"python -m data_prep.{name}",
        description=description,
        epilog="Other flags go to Beam. For all cores: --direct_num_workers=0",
        allow_abbrev=False,
    )
    parser.add_argument("--input", required=True, metavar="SRC", help="file, folder, glob or URL")
    parser.add_argument("--output", required=True, metavar="CORPUS", help="folder or URL to write")
    for split in _GIVEN:
        parser.add_argument(
            f"--{split}",
            metavar="SRC",
            type=_not_empty,
            help=f"the {split} set, for the input's own",
        )
    parser.add_argument("--duc", metavar="DIR", help="drop DUC's documents, and store its sets")
    parser.add_argument(
        "--holdout", action="store_true", help="hold out pairs for each split that the input lacks"
    )
    for key in (*flags, *_COMMON):
        options, default = dict(_FLAGS[key]), DataConfig.model_fields[key].default
        options["help"] += f" (default: {default})" if default else ""
        parser.add_argument(f"--{key.replace('_', '-')}", **options)
    return parser


def _not_empty(source: str) -> str:
    if not source:
        raise argparse.ArgumentTypeError("cannot be empty")
    return source


def _refuse_stray(leftovers: list[str]) -> None:
    """Beam ignores bare arguments, so of a glob that the shell expanded one file would be read."""
    for before, argument in pairwise(["", *leftovers]):
        if not argument.startswith("-") and (not before.startswith("-") or "=" in before):
            raise InputError(
                f"unexpected argument {argument}: --input takes one name, so put a glob in quotes"
            )


def _config(settings: dict[str, Any]) -> DataConfig:
    if settings.get("sentences") == "all":
        settings["sentences"] = None
    try:
        return DataConfig(**settings)
    except ValidationError as error:
        first = error.errors()[0]
        problem = first["msg"].lower().removeprefix("value error, ")
        flag = str(first["loc"][0]).replace("_", "-")
        raise InputError(f"--{flag} {first['input']}: {problem}") from None

"""The command line that the entry modules share. Flags that it does not know go to Beam."""

import argparse
import atexit
import gc
from collections.abc import Sequence
from itertools import pairwise
from typing import Any, get_args

from pydantic import ValidationError

from data_prep.config import DataConfig, Format
from data_prep.flags import FLAGS, check_beam_flags, flag_name
from nhg_core.console import guard_console
from nhg_core.corpus.format import DROPPED
from nhg_core.corpus.summary import counts_text, statistics_text
from nhg_core.errors import InputError, exit_on_input_error
from nhg_core.logs import show_progress
from nhg_core.training.stop_signals import interrupt_on_signals

_FORMATS = [name for literal in get_args(Format) for name in get_args(literal)]
_COMMON = (
    "format",
    "encoding",
    "min_count",
    "validation_share",
    "test_share",
    "max_malformed",
    "annotate",
    "keep_unlabelled",
)
_GIVEN = ("validation", "test")


def run_command(name: str, description: str, flags: Sequence[str], **defaults: str) -> None:
    """Run `python -m data_prep.NAME`, with the `flags` that it has beside the common ones."""
    guard_console()
    parser = _parser(name, description, flags)
    arguments, beam_options = parser.parse_known_args()
    show_progress()
    # Beam's modules and a batch's rows are many objects with few cycles: sweeping them is waste.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    interrupt_on_signals()  # so that staged files are removed
    with exit_on_input_error():
        _refuse_stray(beam_options)
        own = [name for action in parser._actions for name in action.option_strings]
        check_beam_flags(beam_options, own)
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
                list_dropped=arguments.list_dropped,
                given={split: src for split in _GIVEN if (src := getattr(arguments, split))},
            )
        except KeyboardInterrupt:
            raise InputError(f"stopped before {arguments.output} was finished") from None
        print(f"{arguments.output} (fingerprint {manifest.fingerprint})\n{counts_text(manifest)}")
        if statistics := statistics_text(manifest):
            print(f"\n{statistics}")


def _parser(name: str, description: str, flags: Sequence[str]) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog=f"python -m data_prep.{name}",
        description=description,
        epilog="Other flags go to Beam. For all CPUs: --direct_num_workers=0. "
        "For OpenNMT or fairseq, export the corpus with python -m data_prep.export --help",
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
    parser.add_argument(
        "--list-dropped",
        action="store_true",
        help=f"list each dropped record with its reason, in CORPUS/{DROPPED}",
    )
    for key in (*flags, *_COMMON):
        options, default = dict(FLAGS[key]), DataConfig.model_fields[key].default
        options |= {"choices": _FORMATS} if key == "format" else {}
        options["help"] += f" (default: {default})" if default else ""
        parser.add_argument(flag_name(key), **options)
    return parser


def _not_empty(source: str) -> str:
    if not source:
        raise argparse.ArgumentTypeError("cannot be empty")
    return source


def _refuse_stray(leftovers: list[str]) -> None:
    """Refuse bare arguments. Beam ignores them, so of an expanded glob one file would be read."""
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
        flag = flag_name(str(first["loc"][0]))
        raise InputError(f"{flag} {first['input']}: {problem}") from None

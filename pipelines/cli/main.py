"""The entry point of `nhg`."""

from typing import Annotated

import typer

from nhg_core import __version__
from nhg_core.console import guard_console
from nhg_core.cpus import exit_quickly, share_cpus
from nhg_core.errors import exit_on_input_error
from nhg_core.logs import show_progress
from nhg_core.training.stop_signals import interrupt_on_signals
from pipelines.cli.cache import cache
from pipelines.cli.check import check
from pipelines.cli.compile import compile
from pipelines.cli.corpus_flags import with_corpus_flags
from pipelines.cli.deploy import deploy
from pipelines.cli.doctor import doctor
from pipelines.cli.evaluate import evaluate
from pipelines.cli.export import export
from pipelines.cli.generate import generate
from pipelines.cli.models import models
from pipelines.cli.presets import presets
from pipelines.cli.review import review
from pipelines.cli.run import run
from pipelines.cli.schedule import schedule
from pipelines.cli.score import score
from pipelines.cli.serve import serve
from pipelines.cli.study import study
from pipelines.cli.submit import submit
from pipelines.cli.train import train

app = typer.Typer(
    help="Train, run and score news headline generators.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
_PASSING_ON = {"allow_extra_args": True, "ignore_unknown_options": True}  # to Beam
app.command(context_settings=_PASSING_ON)(with_corpus_flags(run))
for command in (train, generate, check, serve, export, score, evaluate, review):
    app.command()(command)
for on_data in (study, compile, submit):
    app.command()(with_corpus_flags(on_data))
app.command()(presets)
app.command()(doctor)
app.command()(deploy)
app.add_typer(schedule, name="schedule")
app.add_typer(models, name="models")
app.add_typer(cache, name="cache")


def _print_version(is_wanted: bool) -> None:
    if is_wanted:
        print(f"nhg {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool,
        typer.Option(
            "--version", callback=_print_version, is_eager=True, help="Print the version."
        ),
    ] = False,
) -> None:
    pass


def main() -> None:
    """Set up this process's output, signals and threads, and run the command line."""
    guard_console()
    show_progress()
    interrupt_on_signals()  # so that unfinished folders are removed
    with exit_on_input_error():
        share_cpus()
        exit_quickly()
        app(prog_name="nhg")

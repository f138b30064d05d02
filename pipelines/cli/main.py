"""The entry point of `nhg`."""

import os
import signal

import typer

from nhg_core.console import guard_console
from nhg_core.errors import exit_on_input_error
from nhg_core.logs import show_progress
from pipelines.cli.compile import compile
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
app.command(context_settings={"allow_extra_args": True, "ignore_unknown_options": True})(run)
for command in (train, generate, serve, export, score, review, study, compile, submit, presets):
    app.command()(command)
app.add_typer(schedule, name="schedule")
app.add_typer(models, name="models")


def main() -> None:
    guard_console()
    show_progress()
    # Unwind on SIGTERM as on Ctrl-C, so that unfinished folders are removed.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # By default torch's idle threads spin for milliseconds, which makes training many times slower
    # as soon as another program wants a core.
    os.environ.setdefault("GOMP_SPINCOUNT", "2000")
    with exit_on_input_error():
        app(prog_name="nhg")

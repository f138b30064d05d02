"""`nhg run`: runs the whole pipeline on this machine."""

import time
from typing import TYPE_CHECKING, Annotated

import typer

from nhg_core.errors import InputError
from nhg_core.logs import log
from pipelines.cli.options import (
    AcceptData,
    Assignments,
    ConfigFile,
    DataFormat,
    Preset,
    TestSource,
    TrustedSource,
    ValidationSource,
    Verbose,
    not_empty,
    with_format,
)

if TYPE_CHECKING:
    from pipelines.local.runner import RunRequest
    from pipelines.settings import Settings


def run(
    context: typer.Context,
    data: Annotated[
        str | None,
        typer.Option(
            metavar="SRC",
            callback=not_empty,
            help="A file, folder, glob or URL of articles. By default, a small news corpus.",
        ),
    ] = None,
    duc: Annotated[
        str | None,
        typer.Option(
            metavar="DIR",
            callback=not_empty,
            help="A folder with duc2003/, for early stopping, and duc2004/, for testing.",
        ),
    ] = None,
    out: Annotated[
        str | None,
        typer.Option(
            metavar="DIR", callback=not_empty, help="The run folder. By default, runs/<time>."
        ),
    ] = None,
    registry: Annotated[
        str | None,
        typer.Option(
            metavar="DIR",
            callback=not_empty,
            help="Store the model here as a version, which goes live if it passes the gate.",
        ),
    ] = None,
    image: Annotated[
        str | None,
        typer.Option(
            metavar="REF", callback=not_empty, help="Run each step in a container of this image."
        ),
    ] = None,
    gpus: Annotated[
        int, typer.Option(metavar="N", min=0, help="Train on N GPUs, and fail without them.")
    ] = 0,
    no_cache: Annotated[
        bool, typer.Option("--no-cache", help="Run every step, and add none to the cache.")
    ] = False,
    dry_run: Annotated[
        bool,
        typer.Option(
            "--dry-run",
            help="Run nothing: show the columns, some pairs, the settings and the cached steps.",
        ),
    ] = False,
    validation: ValidationSource = None,
    test: TestSource = None,
    trusted: TrustedSource = None,
    accept_data: AcceptData = False,
    data_format: DataFormat = None,
    preset: Preset = None,
    config: ConfigFile = None,
    assignments: Assignments = None,
    verbose: Verbose = False,
) -> None:
    """Run the whole pipeline locally: prepare, check, MLE, MRT, tune, decode, evaluate, promote.

    Steps whose data and settings are unchanged come from the cache, ~/.cache/nhg/steps, or steps/
    in $NHG_CACHE_DIR. Further options go to Beam.
    """
    from pipelines.local.reporting import reported_run

    out = out or time.strftime("runs/%Y%m%d-%H%M%S")
    sources = {"validation": validation, "test": test, "trusted": trusted}
    splits = {name: source for name, source in sources.items() if source}

    def checked_request() -> "RunRequest":
        settings = _settings(context, preset, config, with_format(assignments, data_format))
        if not dry_run:  # before the slow imports; a dry run makes these checks itself
            _check_inputs(data, duc, splits, settings)
        from pipelines.local.runner import RunRequest

        return RunRequest(
            data, duc, out, settings, registry, splits, accept_data, image, gpus, not no_cache
        )

    if dry_run:
        request = checked_request()
        from pipelines.local.dry_run import describe_run

        print(describe_run(request))
        return
    with reported_run(data=data, registry=registry, out=out) as post:
        request = checked_request()
        from data_prep.corpora.news_articles import CREDIT
        from nhg_core.corpus.summary import counts_text, statistics_text
        from nhg_core.reports.outcome import outcome_of
        from nhg_core.reports.terminal import decision_text, summary_text
        from pipelines.local.runner import run_locally
        from pipelines.settings import DEFAULT_PRESET

        log.info("run: preset %s on %s", preset or DEFAULT_PRESET, data or CREDIT)
        metrics, decision, corpus = run_locally(request, verbose)
        post(outcome_of(metrics, decision))
    blocks = f"Data\n{counts_text(corpus)}", statistics_text(corpus), summary_text(metrics)
    print("\n\n".join(filter(None, blocks)))
    folder = out.rstrip("/")
    why = "the better on validation" if "mrt" in metrics.systems else "without MRT"
    if metrics.less_faithful:
        why = f"since {' and '.join(map(metrics.label, metrics.less_faithful))} lost faithfulness"
    elif metrics.is_chosen_by_reward:
        why = "the highest reward on validation"
    elif metrics.support_tests:
        why = "the best on validation"
    print(f"\nModel:  {folder}/model ({metrics.label(metrics.model or '')}, {why})")
    print(f"Report: {folder}/report.html")
    if decision:
        print(f"\n{decision_text(decision)}")


def _settings(
    context: typer.Context, preset: str | None, config: str | None, assignments: list[str]
) -> "Settings":
    """The settings, with the command line's further options as Beam's."""
    from data_prep.flags import check_beam_flags
    from pipelines.settings import load_settings

    if context.args and not context.args[0].startswith("-"):
        raise InputError(
            f"unexpected argument {context.args[0]}: name the articles with --data, "
            "and put a glob in quotes"
        )
    options = context.command.get_params(context)
    own_flags = [flag for option in options for flag in (*option.opts, *option.secondary_opts)]
    settings = load_settings(preset, config, assignments)
    beam_options = (*settings.data.beam_options, *context.args)
    check_beam_flags(beam_options, own_flags)
    data = settings.data.model_copy(update={"beam_options": beam_options})
    return settings.model_copy(update={"data": data})


def _check_inputs(
    data: str | None, duc: str | None, splits: dict[str, str], settings: "Settings"
) -> None:
    from data_prep.duc.reading import read_duc
    from data_prep.inputs import check_inputs

    if data is not None:
        check_inputs(data, settings.data, duc, splits)
    elif duc is not None:
        read_duc(duc, encoding=settings.data.encoding)

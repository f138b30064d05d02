"""The command `nhg train`: one stage of training and its tuning, outside the pipeline."""

from typing import Annotated, Literal

import typer

from nhg_core.errors import InputError
from pipelines.cli.options import Assignments, ConfigFile, not_empty


def train(
    data: Annotated[
        str,
        typer.Option(
            metavar="CORPUS",
            callback=not_empty,
            help="A folder from `python -m data_prep.<corpus>`.",
        ),
    ],
    out: Annotated[
        str, typer.Option(metavar="MODEL", callback=not_empty, help="The model folder to write.")
    ],
    objective: Annotated[
        Literal["mle", "mrt"], typer.Option(help="Maximum likelihood or minimum risk.")
    ] = "mle",
    init: Annotated[
        str | None,
        typer.Option(
            metavar="MODEL",
            callback=not_empty,
            help="Start from this model and its vocabulary; MRT must.",
        ),
    ] = None,
    checkpoints: Annotated[
        str | None,
        typer.Option(
            metavar="DIR",
            callback=not_empty,
            help="A folder or bucket URL to save progress in; by default MODEL.checkpoints.",
        ),
    ] = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace another training's model at --out.")
    ] = False,
    resume_anyway: Annotated[
        bool,
        typer.Option(
            "--resume-anyway", help="Resume from checkpoints of other code or library versions."
        ),
    ] = False,
    preset: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="`nhg presets` lists them. By default news, or with --init the one for its kind.",
        ),
    ] = None,
    config: ConfigFile = None,
    assignments: Assignments = None,
) -> None:
    """Train and tune one stage on a prepared corpus. Run it again to resume, or to retune."""
    from nhg_core.storage.paths import check_outside_registry
    from pipelines.settings import load_settings, settings_to_continue

    if init and preset is None:
        settings = settings_to_continue(init, config, assignments or ())
    else:
        settings = load_settings(preset, config, assignments or ())
    if objective == "mrt" and init and not settings.mrt.max_steps and settings.model.as_written:
        raise InputError(
            "these settings skip MRT, as the preset news does: add --set mrt.max_steps=N"
        )
    check_outside_registry(out)

    from nhg_core.training.distributed.group import is_first_process
    from nhg_core.training.train import train as train_stage
    from pipelines.local.tracked_training import tracked_training

    flags = {"overwrite": overwrite, "resume_anyway": resume_anyway}
    if not is_first_process():
        train_stage(data, out, settings, objective, init, checkpoints, **flags)
        return
    with tracked_training(settings, out, data=data, objective=objective, init=init):
        train_stage(data, out, settings, objective, init, checkpoints, **flags)
    print(out)

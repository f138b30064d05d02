"""`nhg compile`: writes the pipeline's specification."""

from typing import Annotated, Literal

import typer

from pipelines.cli.options import Assignments, ConfigFile, Gpus, Preset, not_empty


def compile(
    out: Annotated[
        str, typer.Option(metavar="FILE", callback=not_empty, help="The YAML file to write.")
    ],
    image: Annotated[
        str | None,
        typer.Option(metavar="REF", callback=not_empty, help="An image in which NHG is installed."),
    ] = None,
    format: Annotated[
        Literal["ir", "kubernetes"], typer.Option(help="Pipeline IR, or Kubernetes manifests.")
    ] = "ir",
    gpus: Gpus = 0,
    namespace: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            callback=not_empty,
            help="The namespace of the manifests, with --format kubernetes.",
        ),
    ] = None,
    preset: Preset = None,
    config: ConfigFile = None,
    assignments: Assignments = None,
) -> None:
    """Write the pipeline's specification, for a Kubeflow cluster."""
    from pipelines.cluster.job import check_beam_runner
    from pipelines.compile.export import check_no_secrets, export_specification
    from pipelines.headline_pipeline import compile_pipeline
    from pipelines.settings import load_settings

    settings = load_settings(preset, config, assignments or ())
    check_no_secrets(settings)
    check_beam_runner(settings.data.beam_options)
    export_specification(
        lambda file: compile_pipeline(file, settings, image, gpus, format), out, format, namespace
    )
    print(out)

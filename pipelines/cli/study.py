"""The command `nhg study`: runs, compiles or submits a study."""

from typing import Annotated

import typer

from nhg_core.errors import InputError
from nhg_core.logs import log
from pipelines.cli import options
from pipelines.cli.options import text_option
from pipelines.cli.submit import start_and_follow, timed_name


def study(
    name: Annotated[
        str,
        typer.Argument(
            metavar="NAME",
            help="systems, encoders, decoders, rewards, chinese, length, or your own YAML file.",
        ),
    ],
    data: Annotated[
        str | None, text_option("--data", "SRC", "A file, folder, glob or URL of articles.")
    ] = None,
    duc: Annotated[str | None, text_option("--duc", "DIR", "Holds duc2003/ and duc2004/.")] = None,
    out: Annotated[
        str | None, text_option("--out", "DIR", "For the tables and the headlines.")
    ] = None,
    only: Annotated[
        list[str] | None,
        typer.Option(metavar="ROW", help="Run just this row, by name or preset. May be repeated."),
    ] = None,
    seeds: Annotated[
        str | None, text_option("--seeds", "N,N", "Train each row once for each of these.")
    ] = None,
    keep: Annotated[
        bool, typer.Option("--keep", help="Put the best model on validation into --out too.")
    ] = False,
    data_format: options.DataFormat = None,
    preset: Annotated[
        str | None, text_option("--preset", "NAME", "The scale and budget. By default the study's.")
    ] = None,
    config: options.ConfigFile = None,
    assignments: options.Assignments = None,
    image: Annotated[
        str | None, text_option("--image", "REF", "Run each step in a container of this image.")
    ] = None,
    gpus: options.Gpus = 0,
    verbose: options.Verbose = False,
    compile_to: Annotated[
        str | None, text_option("--compile", "FILE", "Only write the pipeline's specification.")
    ] = None,
    host: Annotated[
        str | None, text_option("--host", "URL", "Submit to Kubeflow Pipelines at this address.")
    ] = None,
    wait: options.Wait = False,
    checkpoints: options.CheckpointsUrl = None,
    experiment: options.Experiment = "nhg",
    namespace: options.Namespace = None,
    token: options.Token = None,
    token_file: options.TokenFile = None,
    service_account: options.ServiceAccount = None,
    no_cache: Annotated[
        bool, typer.Option("--no-cache", help="Run every step, even where a cache has its result.")
    ] = False,
) -> None:
    """Train several systems on the same data and budget, and print one table of their scores.

    The same command again reuses the finished steps, and resumes the training that was stopped.
    """
    from components.support.run_paths import RunPaths
    from pipelines.settings import given_changes
    from pipelines.study.definition import load_study, with_seeds
    from pipelines.study.plan import plan_study

    definition = with_seeds(load_study(name), seeds)
    given = given_changes(config, options.with_format(assignments, data_format))
    plan = plan_study(definition, preset, given, only or (), gpus, keep)
    if not host:
        for_cluster = {"--wait": wait, "--checkpoints": checkpoints, "--namespace": namespace}
        for_cluster |= {"--token-file": token_file, "--service-account": service_account}
        options.refuse(for_cluster, "is for a cluster: add --host")
    if compile_to:
        from pipelines.study.cluster import export_study

        for_running = {"--host": host, "--data": data, "--duc": duc, "--out": out}
        options.refuse(
            for_running | {"--no-cache": no_cache},
            "is for running the study, which --compile does not",
        )
        export_study(plan, compile_to, image)
        print(compile_to)
    elif not data or not out:
        raise InputError("a study needs --data for its articles and --out for its tables")
    elif host:
        from pipelines.study.cluster import study_job

        if not image:
            raise InputError("--host needs --image: an image in which NHG is installed")
        paths = RunPaths(data, duc or "", out=out, checkpoints=checkpoints or "")
        job = study_job(plan, paths, image)
        access = {"token_file": token_file, "service_account": service_account}
        run = timed_name("nhg-study")
        start_and_follow(
            job, host, token, namespace, experiment, run, wait, no_cache=no_cache, **access
        )
    else:
        from pipelines.study.local import run_study

        print(run_study(plan, data, duc, out, image, verbose, not no_cache), end="")
        log.info("study: the tables and the headlines are in %s", out)

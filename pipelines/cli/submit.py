"""`nhg submit`: starts one run on a cluster."""

import time
from contextlib import AbstractContextManager
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated

import typer

from nhg_core.errors import InputError
from nhg_core.logs import log
from pipelines.cli import options

if TYPE_CHECKING:
    from pipelines.cluster.job import ClusterJob


def submit(
    host: options.Host,
    data: options.DataUrl,
    image: options.Image,
    wait: options.Wait = False,
    duc: options.DucUrl = None,
    registry: options.RegistryUrl = None,
    out: options.OutUrl = None,
    checkpoints: options.CheckpointsUrl = None,
    validation: options.ValidationSource = None,
    test: options.TestSource = None,
    trusted: options.TrustedSource = None,
    accept_data: options.AcceptData = False,
    no_cache: options.NoClusterCache = False,
    gpus: options.Gpus = 0,
    service_account: options.ServiceAccount = None,
    name: Annotated[
        str | None,
        typer.Option(
            "--name",
            metavar="NAME",
            callback=options.not_empty,
            help="The run's name. By default, nhg-<time>.",
        ),
    ] = None,
    experiment: options.Experiment = "nhg",
    namespace: options.Namespace = None,
    token: options.Token = None,
    token_file: options.TokenFile = None,
    data_format: options.DataFormat = None,
    preset: options.Preset = None,
    config: options.ConfigFile = None,
    assignments: options.Assignments = None,
) -> None:
    """Start one run on a Kubeflow cluster, and print its id."""
    from components.support.run_paths import RunPaths
    from pipelines.cluster.job import compiled_job
    from pipelines.settings import load_settings

    others = duc, registry, out, checkpoints, validation, test, trusted
    paths = RunPaths(data, *(url or "" for url in others))
    changes = options.with_format(assignments, data_format)
    job = compiled_job(paths, image, gpus, load_settings(preset, config, changes), accept_data)
    name = name or timed_name("nhg")
    start_and_follow(
        job, host, token, namespace, experiment, name, wait, token_file, service_account, no_cache
    )


def timed_name(kind: str) -> str:
    """A run's default name: `kind` and the time in UTC."""
    return time.strftime(f"{kind}-%Y%m%d-%H%M%S", time.gmtime())


def start_and_follow(
    compiling: "AbstractContextManager[ClusterJob]",
    host: str,
    token: str | None,
    namespace: str | None,
    experiment: str,
    name: str,
    wait: bool,
    token_file: str | None = None,
    service_account: str | None = None,
    no_cache: bool = False,
) -> None:
    """Compile a job, start its run and print the run's id. With `wait`, follow it to its end."""
    with compiling as job:
        from pipelines.cluster.client import Server
        from pipelines.cluster.progress import read_tasks
        from pipelines.cluster.runs import follow_run, run_page, start_run

        server = Server(host, token, namespace, token_file)
        tasks = read_tasks(job.specification) if wait else {}
        job = replace(job, service_account=service_account, no_cache=no_cache)
        run_id = start_run(server, job, name, experiment)
    page = run_page(server, run_id)
    try:
        print(run_id, flush=True)
        log.info("started %s: %s", name, page)
        if not wait:
            return
        state, failures = follow_run(server, run_id, tasks)
    except KeyboardInterrupt:
        log.warning("stopped waiting, but the run goes on. See it, or terminate it, at %s", page)
        raise typer.Exit(130) from None
    print(state)
    if state == "FAILED":
        for failure in failures:
            log.info("%s", failure)
    if state != "SUCCEEDED":
        raise InputError(f"the run ended as {state}: its steps' logs are at {page}")

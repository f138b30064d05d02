"""`nhg evaluate`: compares models and files of headlines on any articles, here or on a cluster."""

import json
from typing import Annotated

import typer

from nhg_core.errors import InputError
from pipelines.cli import options
from pipelines.cli.options import text_option
from pipelines.cli.schedule import create_schedule
from pipelines.cli.submit import start_and_follow, timed_name

_USUAL_NAMES = "Found by its usual names unless given."


def evaluate(
    data: Annotated[
        str | None,
        text_option("--data", "SRC", "Articles with their headlines. Every row is a test row."),
    ] = None,
    models: Annotated[
        list[str] | None,
        typer.Option(
            "--model",
            metavar="[NAME=]MODEL",
            help="A model folder, a pretrained model's hub name or folder, or `default` for the "
            "default one. May be repeated.",
        ),
    ] = None,
    registry: Annotated[
        str | None, text_option("--registry", "DIR", "Evaluate its live version, or --version.")
    ] = None,
    versions: Annotated[
        list[str] | None,
        typer.Option(
            "--version", metavar="N|live|previous", help="A version of --registry. May be repeated."
        ),
    ] = None,
    headlines: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME=FILE",
            help="A headline for each row of --data: lines of text, or a table with the column "
            "`headline`. May be repeated.",
        ),
    ] = None,
    out: Annotated[
        str | None, text_option("--out", "DIR", "The folder for report.html and metrics.json.")
    ] = None,
    no_entailment: Annotated[
        bool, typer.Option("--no-entailment", help="Rank and check by words alone.")
    ] = False,
    data_format: options.DataFormat = None,
    headline_column: Annotated[
        str | None, text_option("--headline-column", "NAME|N", _USUAL_NAMES)
    ] = None,
    body_column: Annotated[str | None, text_option("--body-column", "NAME|N", _USUAL_NAMES)] = None,
    section_column: Annotated[
        str | None, text_option("--section-column", "NAME|N", _USUAL_NAMES)
    ] = None,
    language: Annotated[
        str | None, text_option("--language", "CODE", "In ISO 639. Recognised unless given.")
    ] = None,
    encoding: Annotated[
        str | None, text_option("--encoding", "NAME", "Of --data. Recognised unless given.")
    ] = None,
    tokenized: Annotated[
        bool | None,
        typer.Option("--tokenized/--no-tokenized", help="Whether --data is benchmark text."),
    ] = None,
    config: options.ConfigFile = None,
    assignments: options.Assignments = None,
    compile_to: Annotated[
        str | None, text_option("--compile", "FILE", "Only write the pipeline, for Kubeflow.")
    ] = None,
    host: Annotated[
        str | None, text_option("--host", "URL", "Run on this Kubeflow server, and not here.")
    ] = None,
    cron: Annotated[
        str | None, text_option("--cron", "LINE", "With --host: create a schedule, in UTC.")
    ] = None,
    name: Annotated[str | None, text_option("--name", "NAME", "Of the run or schedule.")] = None,
    checkpoints: Annotated[
        str | None,
        text_option("--checkpoints", "URL", "Where a pod leaves its outcome for the webhook."),
    ] = None,
    replaces: options.Replace = False,
    wait: options.Wait = False,
    image: Annotated[
        str | None, text_option("--image", "REF", "An image in which NHG is installed.")
    ] = None,
    gpus: Annotated[
        int, typer.Option("--gpus", metavar="0|1", min=0, max=1, help="1 requires a GPU.")
    ] = 0,
    service_account: options.ServiceAccount = None,
    experiment: options.Experiment = "nhg",
    namespace: options.Namespace = None,
    token: options.Token = None,
    token_file: options.TokenFile = None,
) -> None:
    """Score models, registry versions and files of headlines on the same articles.

    Rows that a model was trained on are left out. Of the settings, those under data., evaluate.,
    runtime. and cluster. apply.
    """
    from components.support.evaluation_request import EvaluationRequest
    from components.support.run_paths import RunPaths
    from pipelines.cluster.evaluation import (
        evaluation_job,
        export_evaluation,
        load_evaluation_settings,
        step_share,
    )

    for_cluster = {"--cron": cron, "--name": name, "--wait": wait, "--namespace": namespace}
    for_cluster |= {"--token-file": token_file, "--service-account": service_account}
    options.refuse({} if host else for_cluster, "is for a cluster: add --host")
    for_pods = {"--image": image, "--checkpoints": checkpoints}
    options.refuse({} if host or compile_to else for_pods, "needs --host or --compile")
    options.refuse({"--host": host and compile_to}, "runs the pipeline, which --compile does not")
    options.refuse({"--replace": replaces and not cron}, "is for a schedule: add --cron")
    options.refuse({"--wait": wait and cron}, "follows one run, and --cron starts none")
    if not (compile_to or (data and out)):
        raise InputError("an evaluation needs --data for its articles and --out for its report")

    flags = {"format": data_format, "language": language, "encoding": encoding}
    flags |= {"headline_column": headline_column, "body_column": body_column}
    given = {**flags, "section_column": section_column, "tokenized": tokenized}
    of_data = json.dumps({key: value for key, value in given.items() if value is not None})
    settings = load_evaluation_settings(config, [*(assignments or ()), f"data={of_data}"], gpus)
    request = EvaluationRequest.from_options(
        models or (), registry, versions or (), headlines or (), not no_entailment
    )
    paths = RunPaths(
        data or "", registry=registry or "", out=out or "", checkpoints=checkpoints or ""
    )

    if compile_to:
        export_evaluation(compile_to, paths, request, settings, image, gpus)
        print(compile_to)
    elif host:
        if not image:
            raise InputError("--host needs --image: an image in which NHG is installed")
        job = evaluation_job(paths, request, settings, image, gpus)
        access = host, token, namespace, experiment
        if cron:
            from pipelines.cluster.schedules import default_name

            name = name or default_name(paths.out, "nhg-evaluate")
            create_schedule(job, *access, name, cron, replaces, token_file, service_account)
        else:
            name = name or timed_name("nhg-evaluate")
            start_and_follow(job, *access, name, wait, token_file, service_account)
    else:
        from components.support.evaluation import evaluate_data
        from nhg_core.reports.outcome import evaluation_outcome
        from nhg_core.reports.terminal import summary_text
        from pipelines.local.reporting import reported_run

        with reported_run(data=data, registry=registry, out=out) as post:
            metrics = evaluate_data(paths, request, step_share(settings)).metrics
            post(evaluation_outcome(metrics))
        print(summary_text(metrics))
        print(f"\nReport: {paths.out.rstrip('/')}/report.html")

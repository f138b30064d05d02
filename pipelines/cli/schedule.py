"""`nhg schedule`: retrains on a cluster at set times."""

import dataclasses
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Annotated

import typer

from nhg_core.logs import log
from pipelines.cli import options
from pipelines.cli.corpus_flags import with_corpus_flags

if TYPE_CHECKING:
    from pipelines.cluster.cron import Cron
    from pipelines.cluster.job import ClusterJob

schedule = typer.Typer(
    help="Retrain on a Kubeflow cluster at set times.", no_args_is_help=True, rich_markup_mode=None
)

NameOrId = Annotated[
    str | None,
    typer.Argument(
        metavar="[NAME|ID]", help="The schedule. May be left out if nhg has made just one."
    ),
]
_TIME = "%a %Y-%m-%d %H:%M UTC"


@schedule.command()
@with_corpus_flags
def create(
    host: options.Host,
    data: options.DataUrl,
    image: options.Image,
    registry: options.RegistryUrl,
    cron: Annotated[
        str,
        typer.Option(metavar="LINE", help='Five fields, in UTC: "0 3 * * 1" is Mondays at 03:00.'),
    ],
    name: Annotated[
        str | None,
        typer.Option(
            "--name",
            metavar="NAME",
            callback=options.not_empty,
            help="The schedule's name. By default, made from the registry's URL.",
        ),
    ] = None,
    replace: options.Replace = False,
    duc: options.DucUrl = None,
    out: options.OutUrl = None,
    checkpoints: options.CheckpointsUrl = None,
    validation: options.ValidationSource = None,
    test: options.TestSource = None,
    trusted: options.TrustedSource = None,
    no_cache: options.NoClusterCache = False,
    gpus: options.Gpus = 0,
    service_account: options.ServiceAccount = None,
    experiment: options.Experiment = "nhg",
    namespace: options.Namespace = None,
    token: options.Token = None,
    token_file: options.TokenFile = None,
    data_format: options.DataFormat = None,
    preset: options.Preset = None,
    config: options.ConfigFile = None,
    assignments: options.Assignments = None,
) -> None:
    """Create a schedule, unless it exists, and print its next three times."""
    from components.support.run_paths import RunPaths
    from pipelines.cluster.job import compiled_job
    from pipelines.cluster.schedules import default_name
    from pipelines.settings import load_settings

    others = duc, registry, out, checkpoints, validation, test, trusted
    paths = RunPaths(data, *(url or "" for url in others))
    changes = options.with_format(assignments, data_format)
    job = compiled_job(paths, image, gpus, load_settings(preset, config, changes))
    access, name = (host, token, namespace, experiment), name or default_name(paths.registry)
    create_schedule(job, *access, name, cron, replace, token_file, service_account, no_cache)


def create_schedule(
    compiling: "AbstractContextManager[ClusterJob]",
    host: str,
    token: str | None,
    namespace: str | None,
    experiment: str,
    name: str,
    cron: str,
    replace: bool,
    token_file: str | None,
    service_account: str | None,
    no_cache: bool = False,
) -> None:
    """Compile a job, create its schedule unless that exists, and print its next times."""
    from pipelines.cluster.cron import parse_cron

    times = parse_cron(cron)
    with compiling as job:
        from pipelines.cluster.client import Server
        from pipelines.cluster.schedules import ensure_schedule

        server = Server(host, token, namespace, token_file)
        job = dataclasses.replace(job, service_account=service_account, no_cache=no_cache)
        kept, outcome = ensure_schedule(server, job, times, name, experiment, replace)
    print(f"{outcome.capitalize()}: {kept}")
    if kept.is_active:
        _print_next_times(times)
    else:
        print(f"It is paused: `nhg schedule resume {kept.id}` starts it.")


@schedule.command("list")
def list_all(
    host: options.Host,
    namespace: options.Namespace = None,
    token: options.Token = None,
    token_file: options.TokenFile = None,
) -> None:
    """List the namespace's schedules."""
    from nhg_core.reports.terminal import table_text
    from pipelines.cluster.client import Server
    from pipelines.cluster.schedules import list_schedules

    rows = [("NAME", "ID", "STATE", "CRON", "NEXT")]
    for each in list_schedules(Server(host, token, namespace, token_file)):
        cron = each.cron
        state = "active" if each.is_active else "paused"
        when = cron.line if cron else f"Kubeflow's {each.trigger!r}"
        upcoming = f"{cron.next_times(1)[0]:{_TIME}}" if cron and each.is_active else "-"
        rows.append((each.name, each.id, state, when, upcoming))
    if len(rows) == 1:
        log.info("there are no schedules")
        return
    print(table_text(rows, text_columns=len(rows[0])))


@schedule.command()
def pause(
    host: options.Host,
    name_or_id: NameOrId = None,
    namespace: options.Namespace = None,
    token: options.Token = None,
    token_file: options.TokenFile = None,
) -> None:
    """Start no more runs until the schedule is resumed."""
    from pipelines.cluster.client import Server
    from pipelines.cluster.schedules import find_schedule, set_active

    server = Server(host, token, namespace, token_file)
    target = find_schedule(server, name_or_id)
    set_active(server, target, False)
    print(f"Paused: {target}")


@schedule.command()
def resume(
    host: options.Host,
    name_or_id: NameOrId = None,
    namespace: options.Namespace = None,
    token: options.Token = None,
    token_file: options.TokenFile = None,
) -> None:
    """Let a paused schedule start runs again."""
    from pipelines.cluster.client import Server
    from pipelines.cluster.schedules import find_schedule, set_active

    server = Server(host, token, namespace, token_file)
    target = find_schedule(server, name_or_id)
    set_active(server, target, True)
    print(f"Resumed: {target}")
    if cron := target.cron:
        _print_next_times(cron)


@schedule.command()
def delete(
    host: options.Host,
    name_or_id: NameOrId = None,
    namespace: options.Namespace = None,
    token: options.Token = None,
    token_file: options.TokenFile = None,
) -> None:
    """Delete a schedule. The registry and its models stay."""
    from pipelines.cluster.client import Server
    from pipelines.cluster.schedules import delete_schedule, find_schedule

    server = Server(host, token, namespace, token_file)
    target = find_schedule(server, name_or_id)
    delete_schedule(server, target)
    print(f"Deleted: {target}")


def _print_next_times(cron: "Cron") -> None:
    print("Next runs:", *(f"  {time:{_TIME}}" for time in cron.next_times(3)), sep="\n")

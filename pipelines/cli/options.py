"""What the options of several commands share."""

import re
from collections.abc import Mapping
from typing import Annotated, Any

import typer

from nhg_core.errors import InputError


def not_empty(option: typer.CallbackParam, value: str | None) -> str | None:
    """Refuse an empty value, so that an unset shell variable never passes for a default."""
    if value == "":
        raise InputError(f"{option.opts[0]} cannot be empty")
    return value


def refuse(given: Mapping[str, object], reason: str) -> None:
    """Raise `InputError` for the first of these flags whose value is true."""
    if flag := next((flag for flag, value in given.items() if value), None):
        raise InputError(f"{flag} {reason}")


def account_name(option: typer.CallbackParam, value: str | None) -> str | None:
    """Refuse an invalid service account. Kubeflow would fail only when it comes to make a pod."""
    if not_empty(option, value) and not re.fullmatch(
        r"[a-z0-9]([-.a-z0-9]*[a-z0-9])?", value or ""
    ):
        raise InputError(f"{option.opts[0]} takes a name of lower-case letters, digits, - and .")
    return value


Preset = Annotated[
    str | None,
    typer.Option(
        metavar="NAME", help="The preset to start from, by default news. `nhg presets` lists them."
    ),
]
ConfigFile = Annotated[
    str | None,
    typer.Option(
        "--config",
        metavar="FILE",
        callback=not_empty,
        help="YAML settings, applied over any preset.",
    ),
]
Assignments = Annotated[
    list[str] | None,
    typer.Option(
        "--set",
        metavar="KEY=VALUE",
        help="Change one setting, after any preset and --config. May be repeated.",
    ),
]


def text_option(flag: str, metavar: str, help: str) -> Any:
    """An option that takes a text, which may not be empty."""
    return typer.Option(flag, metavar=metavar, callback=not_empty, help=help)


def with_format(assignments: list[str] | None, data_format: str | None) -> list[str]:
    """The `--set` assignments, with `--format` as the last of them."""
    return [*(assignments or ()), *([f"data.format={data_format}"] if data_format else ())]


DataFormat = Annotated[
    str | None,
    text_option("--format", "NAME", "The format of the data, if NHG does not recognise it."),
]
ValidationSource = Annotated[
    str | None,
    text_option("--validation", "SRC", "The validation set, in place of the data's own."),
]
TestSource = Annotated[
    str | None, text_option("--test", "SRC", "The test set, in place of the data's own.")
]
TrustedSource = Annotated[
    str | None,
    text_option(
        "--trusted",
        "SRC",
        "Articles on which a new model must be no worse than the live one, to be promoted.",
    ),
]
AcceptData = Annotated[
    bool, typer.Option("--accept-data", help="Train on data that the data check finds broken.")
]
Verbose = Annotated[bool, typer.Option("--verbose", help="Show all that kfp and the steps print.")]

# The commands that speak to a cluster.
Wait = Annotated[
    bool, typer.Option("--wait", help="Show progress, and exit with the run's status.")
]
Host = Annotated[str, text_option("--host", "URL", "The address of Kubeflow Pipelines.")]
Namespace = Annotated[
    str | None,
    text_option("--namespace", "NAME", "Your Kubeflow profile, on a server with several users."),
]
Token = Annotated[
    str | None,
    typer.Option(
        "--token",
        metavar="TOKEN",
        envvar="NHG_TOKEN",
        help="A bearer token. Giving it in NHG_TOKEN keeps it out of the process list.",
    ),
]
TokenFile = Annotated[
    str | None,
    text_option(
        "--token-file", "FILE", "A file that holds the token. It is read again for each request."
    ),
]
ServiceAccount = Annotated[
    str | None,
    typer.Option(
        "--service-account",
        metavar="NAME",
        callback=account_name,
        help="The Kubernetes service account of the run's pods.",
    ),
]
NoClusterCache = Annotated[
    bool, typer.Option("--no-cache", help="Run every step, even where Kubeflow has its result.")
]
Replace = Annotated[
    bool, typer.Option("--replace", help="Replace a schedule of this name that differs.")
]
Experiment = Annotated[
    str,
    text_option(
        "--experiment",
        "NAME",
        "The Kubeflow experiment that groups the runs. It is created if missing.",
    ),
]
Image = Annotated[str, text_option("--image", "REF", "An image in which NHG is installed.")]
Gpus = Annotated[
    int,
    typer.Option(
        "--gpus", metavar="N", min=0, help="The number of GPUs for training. Decoding uses one."
    ),
]
DataUrl = Annotated[
    str, text_option("--data", "SRC", "The URL of a file, folder or glob of articles.")
]
DucUrl = Annotated[
    str | None, text_option("--duc", "URL", "A folder that holds duc2003/ and duc2004/.")
]
RegistryUrl = Annotated[
    str | None,
    text_option(
        "--registry",
        "URL",
        "The registry that stores the model, which goes live if it passes the gate.",
    ),
]
OutUrl = Annotated[str | None, text_option("--out", "URL", "The run folder, replaced by each run.")]
CheckpointsUrl = Annotated[
    str | None, text_option("--checkpoints", "URL", "Where a retried pod finds its checkpoints.")
]

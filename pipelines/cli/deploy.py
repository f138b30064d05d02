"""`nhg deploy`: writes the manifests that serve a registry's live model on Kubernetes."""

from functools import reduce
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from nhg_core.errors import InputError
from nhg_core.logs import log
from pipelines.cli.options import Image, text_option

if TYPE_CHECKING:
    from pipelines.cluster.deployment import Deployment
    from pipelines.compile.config import ClusterConfig

# The options of `nhg serve` that the manifests set, or that would undo them.
_FIXED = ("model", "registry", "host", "port", "token_file", "no_token")
_RULES = {
    "image": "give a reference, as in registry.example/nhg:1",
    "name": "use up to 50 lower-case letters, digits and -, with a letter first",
    "namespace": "use up to 63 lower-case letters, digits and -",
}


def deploy(
    context: typer.Context,
    registry: Annotated[
        str, text_option("--registry", "DIR", "A bucket's URL, or the folder at which --volume is.")
    ],
    image: Image,
    out: Annotated[str, text_option("--out", "FILE", "The YAML file to write, or - to print it.")],
    format: Annotated[
        Literal["deployment", "kserve"],
        typer.Option(help="A Deployment and a Service, or an InferenceService."),
    ] = "deployment",
    name: Annotated[str, text_option("--name", "NAME", "The name of the objects.")] = "nhg",
    namespace: Annotated[
        str | None, text_option("--namespace", "NAME", "By default kubectl's own.")
    ] = None,
    token_secret: Annotated[
        str | None,
        text_option(
            "--token-secret", "SECRET/KEY", "Holds the token. By default NAME-token/token."
        ),
    ] = None,
    volume: Annotated[
        str | None,
        text_option(
            "--volume", "CLAIM[/FOLDER]", "Holds a registry folder. By default NAME-registry."
        ),
    ] = None,
    replicas: Annotated[int, typer.Option(metavar="N", min=1, help="The number of pods.")] = 1,
    cpu: Annotated[str, text_option("--cpu", "CORES", "Each pod's request and limit.")] = "2",
    memory: Annotated[
        str | None,
        text_option("--memory", "SIZE", "Each pod's request and limit. By default 8Gi and 16Gi."),
    ] = None,
    gpus: Annotated[int, typer.Option(metavar="0|1", min=0, max=1, help="For each pod.")] = 0,
    service_account: Annotated[
        str | None, text_option("--service-account", "NAME", "The pods' service account.")
    ] = None,
    config: Annotated[
        str | None, text_option("--config", "FILE", "Settings, of which `cluster.` keys apply.")
    ] = None,
    assignments: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="A `cluster.` key. May be repeated."),
    ] = None,
    serve_flags: Annotated[
        list[str] | None, typer.Argument(metavar="[-- FLAGS]", help="Options for `nhg serve`.")
    ] = None,
) -> None:
    """Write the manifests that serve a registry's live model on Kubernetes."""
    from pydantic import ValidationError

    from nhg_core.storage.paths import lies_within
    from nhg_core.storage.whole_file import publishing_file
    from pipelines.cluster.deployment import Deployment, manifests

    if config and out != "-" and lies_within(config, out):
        raise InputError(f"--out {out} would replace --config: name another file")
    _check_serve_flags(context, serve_flags or [])
    given = {key: context.params[key] for key in Deployment.model_fields if context.params.get(key)}
    try:
        deployment = Deployment(**given, cluster=_cluster_settings(config, assignments or []))
    except ValidationError as error:
        fault = error.errors()[0]
        field = str(fault["loc"][0])  # its value is not shown, since it may be a token by mistake
        rule = _RULES.get(field, fault["msg"].removeprefix("Value error, "))
        raise InputError(f"--{field.replace('_', '-')} is not valid: {rule}") from None
    if out == "-":
        print(manifests(deployment), end="")
    else:
        with publishing_file(out) as file:
            file.write_text(manifests(deployment), encoding="utf-8")
        print(out)
    _name_what_is_needed(deployment)


def _check_serve_flags(context: typer.Context, flags: list[str]) -> None:
    """Parse the flags as `nhg serve` does, so that a slip shows now and not in a pod."""
    root: Any = context.find_root()
    serve = root.command.get_command(root, "serve")
    parsed = serve.make_context("serve", list(flags), root)
    for name in _FIXED:
        if parsed.get_parameter_source(name).name == "COMMANDLINE":
            flag = f"--{name.replace('_', '-')}"
            raise InputError(f"{flag} cannot follow --: the manifests decide that. Leave it out")


def _cluster_settings(config: str | None, assignments: list[str]) -> "ClusterConfig":
    """The `cluster.` settings. A schedule's file may hold others, which are of no use here."""
    from pipelines.settings import Settings, given_changes, merged, settings_from

    if other := next((text for text in assignments if not text.startswith("cluster.")), None):
        raise InputError(f"--set takes only `cluster.` keys here, not {other.partition('=')[0]}")
    given = reduce(merged, given_changes(config, assignments), dict[str, Any]())
    unused = Settings.model_fields.keys() - {"cluster"}
    return settings_from({}, [{key: given[key] for key in given if key not in unused}]).cluster


def _name_what_is_needed(deployment: "Deployment") -> None:
    secret, _, key = deployment.token_source.partition("/")
    namespace = f" -n {deployment.namespace}" if deployment.namespace else ""
    log.info(
        f"deploy: the pods need the server's token in the Secret {secret}. To make one: kubectl"
        f'{namespace} create secret generic {secret} --from-literal={key}="$(openssl rand -hex 16)"'
    )
    if folder := deployment.registry_folder:
        report = log.info if deployment.volume else log.warning
        report(
            f"deploy: pods cannot see this machine's folders, so they mount the volume claim "
            f"{deployment.claim} at {folder}. It must hold the registry"
        )

"""`nhg doctor`: checks this machine, and a Kubeflow server."""

from collections.abc import Iterator
from typing import Annotated, Literal

import typer

from nhg_core.errors import InputError
from pipelines.cli.options import Namespace, Token, TokenFile, text_option


def doctor(
    device: Annotated[
        Literal["auto", "cpu", "cuda"], typer.Option(help="With cuda, a missing GPU is a failure.")
    ] = "auto",
    host: Annotated[
        str | None, text_option("--host", "URL", "Check this Kubeflow Pipelines server too.")
    ] = None,
    namespace: Namespace = None,
    token: Token = None,
    token_file: TokenFile = None,
) -> None:
    """Check that this machine can run the pipeline: device, networks, models, memory and disk."""
    if (namespace or token_file) and not host:
        raise InputError("--namespace and --token-file are for a server: name it with --host")

    from pipelines.doctor import Finding, check_machine

    def checks() -> Iterator[Finding]:
        yield from check_machine(device)
        if host:
            from pipelines.cluster.diagnosis import check_server

            for name, is_ok, text in check_server(host, token, token_file, namespace):
                yield Finding(name, "ok" if is_ok else "FAILED", text)

    failed = []
    for name, status, text in checks():
        print(f"{status:<7}{name:<12}{text}", flush=True)
        failed += [name] if status == "FAILED" else []
    if failed:
        raise InputError(f"these checks failed: {', '.join(dict.fromkeys(failed))}")

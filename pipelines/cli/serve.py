"""`nhg serve`: checks the flags, loads the model and starts the HTTP server."""

from typing import Annotated, Any

import typer

from nhg_core.errors import InputError
from nhg_core.logs import log
from pipelines.cli.generate import Device, ModelName, NoEntailment
from pipelines.cli.options import not_empty


def _text(flag: str, metavar: str, help: str) -> Any:
    return typer.Option(flag, metavar=metavar, callback=not_empty, help=help)


def _limit(help: str) -> Any:
    return typer.Option(metavar="N", min=1, help=help)


def serve(
    model: ModelName = None,
    registry: Annotated[
        str | None, _text("--registry", "DIR", "Serve whichever of its versions is live.")
    ] = None,
    port: Annotated[
        int, typer.Option(metavar="N", min=0, max=65535, help="0 takes any free one.")
    ] = 8000,
    host: Annotated[
        str, _text("--host", "ADDRESS", "0.0.0.0 lets other machines in, with a token.")
    ] = "127.0.0.1",
    token_file: Annotated[
        str | None,
        _text("--token-file", "FILE", "Holds a bearer token to ask for. Or set NHG_SERVE_TOKEN."),
    ] = None,
    no_token: Annotated[
        bool, typer.Option("--no-token", help="Let anyone who reaches --host use the server.")
    ] = False,
    path_prefix: Annotated[
        str | None, _text("--path-prefix", "PATH", "For a proxy that leaves it before each path.")
    ] = None,
    max_body_bytes: Annotated[int | None, _limit("The largest request.")] = None,
    max_articles: Annotated[int | None, _limit("The most articles in one request.")] = None,
    max_characters: Annotated[int | None, _limit("The longest article.")] = None,
    max_queue: Annotated[int | None, _limit("The most articles that may wait.")] = None,
    poll_seconds: Annotated[int | None, _limit("Between looks at the registry.")] = None,
    no_entailment: NoEntailment = False,
    device: Device = "auto",
) -> None:
    """Write headlines over HTTP, and on a web page."""
    if model and registry:
        raise InputError("give --model or --registry, not both")
    from nhg_core.serving.config import ServeConfig
    from nhg_core.serving.http import (
        TOKEN_VARIABLE,
        http_server,
        listen,
        read_token,
        resolve,
        url_of,
    )
    from nhg_core.serving.shutdown import stopping_in_time

    flags = {
        "path_prefix": path_prefix,
        "max_body_bytes": max_body_bytes,
        "max_articles": max_articles,
        "max_characters": max_characters,
        "max_queue": max_queue,
        "poll_seconds": poll_seconds,
    }
    given = {key: value for key, value in flags.items() if value is not None}
    config = ServeConfig.model_validate(given)
    token, address = read_token(token_file, may_be_blank=no_token), resolve(host, port)
    if token and no_token:
        raise InputError(
            f"--no-token cannot go with the token in {token_file or TOKEN_VARIABLE}: leave one out"
        )
    if not (token or no_token or address.is_loopback):
        raise InputError(
            f"--host {host} lets other machines in, and there is no token: set {TOKEN_VARIABLE} "
            "or --token-file, or give --no-token to let anyone use the server"
        )
    listen(address).close()  # named before the wait for the model, and closed until it is ready

    with stopping_in_time(config):
        from nhg_core.generation.predictor import Predictor
        from nhg_core.models.backbone.source import DEFAULT_BACKBONE
        from nhg_core.runtime import RuntimeConfig, reuse_freed_memory
        from nhg_core.serving.app import build_app
        from nhg_core.serving.model_provider import ModelProvider, RegistryModelProvider

        reuse_freed_memory()
        runtime = RuntimeConfig(device=device)
        if registry is None:
            predictor = Predictor.load(model, runtime=runtime, entailment=not no_entailment)
            provider = ModelProvider(predictor.warmed_up())
        else:
            provider = RegistryModelProvider(
                registry, config.poll_seconds, config.stale_seconds, runtime, not no_entailment
            )
        app = build_app(provider, config, token, host if address.is_loopback else None)
        server = http_server(app, config)
        with listen(address) as listener:
            if provider.predictor is None:
                state = f"waiting for the first promotion in {registry}, and listening"
            elif registry:
                state = f"serving version {provider.predictor.version}"
            else:
                state = f"serving {model or DEFAULT_BACKBONE}"
            log.info(f"{state} at {url_of(listener)}")
            server.run([listener])
    log.info("stopped")

"""The corpus commands' flags, as short forms of `data.` settings for the pipeline's commands."""

import inspect
import json
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any

import typer

from data_prep.flags import FLAGS, flag_name
from pipelines.cli.options import not_empty

_KEYS = [key for key in FLAGS if key != "format"]  # --format means something else to `compile`


def with_corpus_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Add the corpus flags to a command, which gets them as the last of its `assignments`."""

    @wraps(command)
    def extended(**arguments: Any) -> None:
        given = {key: value for key in _KEYS if (value := arguments.pop(key)) is not None}
        if given.get("sentences") == "all":
            given["sentences"] = None
        if given:  # as JSON, so that a column may be named `none` or `[1]`
            assignment = f"data={json.dumps(given, ensure_ascii=False)}"
            arguments["assignments"] = [*(arguments["assignments"] or ()), assignment]
        command(**arguments)

    parameters = [*inspect.signature(command).parameters.values(), *map(_parameter, _KEYS)]
    extended.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    extended.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return extended


def _parameter(key: str) -> inspect.Parameter:
    flag, name = FLAGS[key], flag_name(key)
    help = f"data.{key}: {flag['help']}."
    annotation: Any
    if "action" in flag:
        names = name if "const" in flag else f"{name}/--no-{name[2:]}"
        annotation = Annotated[bool | None, typer.Option(names, help=help)]
    else:
        metavar = flag.get("metavar") or "|".join(flag["choices"])
        option = typer.Option(name, metavar=metavar, callback=not_empty, help=help)
        annotation = Annotated[str | None, option]
    kind = inspect.Parameter.KEYWORD_ONLY
    return inspect.Parameter(key, kind, default=None, annotation=annotation)

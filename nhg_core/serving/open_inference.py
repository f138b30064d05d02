"""The Open Inference Protocol (KServe's v2) over HTTP, with Triton's binary tensor extension."""

import json
import struct
from collections.abc import Iterator
from itertools import islice
from math import prod
from typing import Annotated, Any, Literal

from fastapi import FastAPI, HTTPException, Request, Response
from fastapi.responses import JSONResponse
from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt, field_validator

from nhg_core import __version__
from nhg_core.errors import InputError
from nhg_core.generation.predictor import Predictor
from nhg_core.serving.http import parse, read_body
from nhg_core.serving.schemas import HeadlineOptions
from nhg_core.serving.service import MODEL_NAME, HeadlineService, check_model_name

_MODEL_PATHS = "/v2/models/{name}", "/v2/models/{name}/versions/{version}"
_JSON_LENGTH = "Inference-Header-Content-Length"  # where a body's JSON ends and its tensors begin
_LENGTH = struct.Struct("<I")  # before each string of a binary tensor
_MOST_DIMENSIONS = 8


class _Parameters(HeadlineOptions):
    """A request's parameters: our options, and those that the protocol's clients add."""

    binary_data_output: bool = False
    content_type: Any = None
    headers: Any = None
    priority: Any = None
    timeout: Any = None

    @field_validator("include", "avoid", mode="before")
    @classmethod
    def _one_or_several(cls, value: object) -> object:
        """The protocol allows no list here, though most clients will send one."""
        return [value] if isinstance(value, str) else value


class _Message(BaseModel):
    model_config = ConfigDict(strict=True)


class _TensorParameters(_Message):
    binary_data_size: NonNegativeInt | None = None  # of an input
    binary_data: bool | None = None  # of an output


class _InputTensor(_Message):
    name: Literal["articles"]
    datatype: Literal["BYTES"]
    shape: Annotated[list[int], Field(max_length=_MOST_DIMENSIONS, fail_fast=True)]
    data: list[Any] | None = None
    parameters: _TensorParameters | None = None


class _OutputTensor(_Message):
    name: Literal["headlines"]
    parameters: _TensorParameters | None = None


class _InferRequest(_Message):
    id: str | None = None
    parameters: _Parameters | None = None
    inputs: Annotated[list[_InputTensor], Field(min_length=1, max_length=1, fail_fast=True)]
    outputs: Annotated[list[_OutputTensor], Field(max_length=1, fail_fast=True)] | None = None

    @property
    def wants_binary(self) -> bool:
        own = self.outputs[0].parameters if self.outputs else None
        if own and own.binary_data is not None:
            return own.binary_data
        return bool(self.parameters and self.parameters.binary_data_output)


class _GenerateRequest(_Message):
    id: str | None = None
    parameters: _Parameters | None = None
    text_input: str


def add_open_inference(app: FastAPI, service: HeadlineService) -> None:
    """Add the routes under /v2. Those that probes use need no token."""

    def addressed(request: Request) -> Predictor:
        """The model that a request's path names."""
        check_model_name(request.path_params["name"])
        predictor, version = service.predictor(), request.path_params.get("version")
        if version is not None and [version] != _versions(predictor):
            cause = "that version is not being served: leave the version out for the live one"
            raise HTTPException(404, cause)
        return predictor

    async def server_metadata() -> dict[str, Any]:
        return {"name": MODEL_NAME, "version": __version__, "extensions": ["binary_tensor_data"]}

    async def live() -> dict[str, Any]:
        return {"live": True}

    async def ready() -> Response:
        # The specification calls the field `live`, and KServe `ready`.
        is_ready = service.provider.predictor is not None
        return JSONResponse({"ready": is_ready, "live": is_ready}, 200 if is_ready else 503)

    async def model_ready(request: Request) -> Response:
        check_model_name(request.path_params["name"])
        is_ready = service.provider.predictor is not None and bool(addressed(request))
        return JSONResponse({"name": MODEL_NAME, "ready": is_ready}, 200 if is_ready else 503)

    async def model_metadata(request: Request) -> dict[str, Any]:
        return {
            "name": MODEL_NAME,
            "versions": _versions(addressed(request)),
            "platform": "pytorch",
            "inputs": [_tensor("articles", -1)],
            "outputs": [_tensor("headlines", -1)],
        }

    async def infer(request: Request) -> Response:
        header, binary = _split(await read_body(request, service.config), request)
        predictor, message = addressed(request), parse(header, _InferRequest)
        articles = _articles(message.inputs[0], binary, service.config.max_articles)
        asked = service.request_for(articles, message.parameters or _Parameters())
        headlines = [answer.headline for answer in await service.answer(request, predictor, asked)]
        fields, output = _identity(predictor, message.id), _tensor("headlines", len(headlines))
        if not message.wants_binary:
            return JSONResponse(fields | {"outputs": [output | {"data": headlines}]})
        data = b"".join(_LENGTH.pack(len(text)) + text for text in map(str.encode, headlines))
        output["parameters"] = {"binary_data_size": len(data)}
        header = json.dumps(fields | {"outputs": [output]}).encode()
        length = {_JSON_LENGTH: str(len(header))}
        return Response(header + data, headers=length, media_type="application/octet-stream")

    async def generate(request: Request) -> dict[str, Any]:
        message = parse(await read_body(request, service.config), _GenerateRequest)
        predictor = addressed(request)
        asked = service.request_for([message.text_input], message.parameters or _Parameters())
        [answer] = await service.answer(request, predictor, asked)
        return _identity(predictor, message.id) | {"text_output": answer.headline}

    def add(path: str, endpoint: Any, **options: Any) -> None:
        app.router.add_api_route(path, endpoint, include_in_schema=False, **options)

    add("/v2", server_metadata, dependencies=service.token_checks)
    add("/v2/health/live", live)
    add("/v2/health/ready", ready)
    for path in _MODEL_PATHS:
        add(path, model_metadata, dependencies=service.token_checks)
        add(f"{path}/ready", model_ready)
        add(f"{path}/infer", infer, **service.route_options())
        add(f"{path}/generate", generate, **service.route_options())


def _versions(predictor: Predictor) -> list[str]:
    return [] if predictor.version is None else [str(predictor.version)]


def _identity(predictor: Predictor, request_id: str | None) -> dict[str, Any]:
    """The fields with which each response begins."""
    version = next(iter(_versions(predictor)), None)
    fields = {"model_name": MODEL_NAME, "model_version": version, "id": request_id}
    return {name: value for name, value in fields.items() if value is not None}


def _tensor(name: str, size: int) -> dict[str, Any]:
    return {"name": name, "datatype": "BYTES", "shape": [size]}


def _split(body: bytes, request: Request) -> tuple[bytes, bytes]:
    """A body's JSON, and the binary tensor that follows it."""
    try:
        length = int(request.headers.get(_JSON_LENGTH, len(body)))
    except ValueError:
        length = -1
    if not 0 <= length <= len(body):
        raise InputError(f"{_JSON_LENGTH} must be a number of bytes within the body")
    return body[:length], body[length:]


def _articles(tensor: _InputTensor, binary: bytes, most: int) -> list[Any]:
    """The elements of the input tensor, in row-major order."""
    size = tensor.parameters.binary_data_size if tensor.parameters else None
    if (size is None) == (tensor.data is None):
        raise InputError("the tensor articles needs either data or binary_data_size")
    if (size or 0) != len(binary):
        raise InputError(f"binary_data_size must be the {len(binary):,} bytes that follow the JSON")
    elements = _unpacked(binary) if tensor.data is None else _flattened(tensor.data)
    if len(articles := list(islice(elements, most + 1))) > most:
        raise InputError(f"articles can have at most {most:,} items")
    is_any_length = tensor.shape == [-1]  # as clients copy it from the model's metadata
    if not is_any_length and prod(max(size, 0) for size in tensor.shape) != len(articles):
        raise InputError(f"the tensor articles has {len(articles)} strings, unlike its shape")
    return articles


def _flattened(data: list[Any]) -> Iterator[Any]:
    for item in data:
        yield from _flattened(item) if isinstance(item, list) else [item]


def _unpacked(binary: bytes) -> Iterator[str]:
    end = 0
    while end < len(binary):
        start = end + _LENGTH.size
        end = start + int.from_bytes(binary[end:start], "little")
        if end > len(binary):
            raise InputError("the tensor articles ends in the middle of a string")
        try:
            yield binary[start:end].decode()
        except UnicodeDecodeError:
            raise InputError("the tensor articles must hold text in UTF-8") from None

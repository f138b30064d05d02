"""Failed requests: the status of each fault, its cause in plain words, and each protocol's body."""

import asyncio
import re
from collections.abc import Iterator
from contextlib import contextmanager

from fastapi.responses import JSONResponse
from pydantic import ValidationError
from pydantic_core import ErrorDetails
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from nhg_core.errors import InputError
from nhg_core.logs import log

_CLIENT_LEFT = 499  # as nginx counts it
_MOST_FAULTS = 3
_LONGEST_FIELD = 60  # characters; an unknown key is the client's own text
_OPEN_INFERENCE = re.compile("/v2(/|$)")
_OPENAI = re.compile("/(openai|v1/(models|chat|completions))(/|$)")
_OPENAI_CODES = {401: "invalid_api_key", 429: "rate_limit_exceeded"}
# By pydantic's type of error.
_FAULTS = {
    "missing": "is missing",
    "extra_forbidden": "is not a known field",
    "greater_than_equal": "must be at least {ge:,.0f}",
    "less_than_equal": "must be at most {le:,.0f}",
    "too_short": "cannot be empty",
    "too_long": "can have at most {max_length:,} items",
    "string_too_short": "cannot be empty",
    "string_too_long": "can have at most {max_length:,} characters",
    "literal_error": "must be {expected}",
    "finite_number": "must be a finite number",
    "float_type": "must be a number",
    "int_type": "must be a whole number",
    "bool_type": "must be true or false",
    "string_type": "must be a string",
    "list_type": "must be a list",
    "dict_type": "must be an object",
    "model_type": "must be an object",
}


def http_error(error: BaseException) -> HTTPException:
    """The status and the cause with which to answer a request that raised `error`."""
    match error:
        case HTTPException():
            return error
        case InputError():
            return HTTPException(422, str(error))
        case ClientDisconnect():
            return HTTPException(_CLIENT_LEFT, "the client left")
        case asyncio.CancelledError():  # by uvicorn, when the time to finish is up
            cause = "the server stopped before it could answer: try again"
            return HTTPException(503, cause, {"Retry-After": "1", "Connection": "close"})
    log.error("a request failed", exc_info=error)
    return HTTPException(500, "the model failed on this request; the server's log has the cause")


def error_response(path: str, error: HTTPException) -> JSONResponse:
    """An error as the protocol of this path gives it. The standard ones have no status 422."""
    cause, status = error.detail, 400 if error.status_code == 422 else error.status_code
    if _OPEN_INFERENCE.match(path):
        return JSONResponse({"error": cause}, status, error.headers)
    if _OPENAI.match(path):
        kind = "server_error" if status >= 500 else "invalid_request_error"
        body = {"message": cause, "type": kind, "param": None, "code": _OPENAI_CODES.get(status)}
        return JSONResponse({"error": body}, status, error.headers)
    return JSONResponse({"detail": cause}, error.status_code, error.headers)


@contextmanager
def in_plain_words() -> Iterator[None]:
    """Turn a failed validation into an HTTP error that says what is wrong with which field."""
    try:
        yield
    except ValidationError as error:
        faults = error.errors(include_url=False, include_input=False)[:_MOST_FAULTS]
        if faults[0]["type"] == "json_invalid":
            raise HTTPException(400, faults[0]["msg"]) from None
        raise HTTPException(422, "; ".join(map(_plainly, faults))) from None


def _plainly(fault: ErrorDetails) -> str:
    context = fault.get("ctx", {})
    if fault["type"] == "value_error":  # a validator's own sentence
        return str(context["error"])
    path = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in fault["loc"])
    field = path.removeprefix(".")[:_LONGEST_FIELD] or "the body"
    if words := _FAULTS.get(fault["type"]):
        return f"{field} {words.format(**context)}"
    return f"{field} is not valid: {fault['msg']}"

"""Transient faults of a store or a network, which a runner should try again."""

import errno
import re

from nhg_core.console import safe_message

# s3fs gives these for 500, 503, SlowDown and codes that it does not know.
_TRANSIENT_ERRNOS = {errno.EBUSY, errno.EIO, getattr(errno, "EREMOTEIO", errno.EIO)}
# Classes of botocore, aiohttp and requests, any of which may not be installed.
_TRANSIENT_CLASSES = {
    *("ConnectionError", "TimeoutError", "HTTPClientError", "IncompleteReadError"),
    *("ClientConnectionError", "ClientPayloadError"),
}
_TRANSIENT_STATUSES = (408, 429, 500, 502, 503, 504)

_OPENING, _ENDING = "the job could not reach its input or output (", "): repeat the command"
_MESSAGE = re.compile(f"{re.escape(_OPENING)}.{{0,4000}}?{re.escape(_ENDING)}")


class TransientError(Exception):
    """A fault that a worker raises for the runner to retry. Runners pass on only its text."""


def as_transient_fault(error: BaseException | None) -> TransientError | None:
    """The transient fault that led to `error`, if any. Readers wrap such faults in `InputError`."""
    while error is not None:
        if _is_transient(error):
            cause = " ".join(safe_message(str(error) or repr(error)).split())
            return TransientError(f"{_OPENING}{cause}{_ENDING}")
        error = error.__cause__ or error.__context__
    return None


def transient_fault_in(text: str) -> str | None:
    """The message of a `TransientError`, from among a runner's own words and tracebacks."""
    match = _MESSAGE.search(text)
    return match[0] if match else None


def _is_transient(error: BaseException) -> bool:
    return (
        any(kind.__name__ in _TRANSIENT_CLASSES for kind in type(error).__mro__)
        or (isinstance(error, OSError) and error.errno in _TRANSIENT_ERRNOS)
        or any(getattr(error, key, None) in _TRANSIENT_STATUSES for key in ("status", "code"))
    )

"""The one message that says how a run ended.

Whoever knows a webhook's URL can post to it, so no message or log ever quotes any of it.
"""

import html
import os
import re
import time
from functools import partial
from typing import Any, Literal

from pydantic import BaseModel

from nhg_core.console import safe_message
from nhg_core.errors import InputError
from nhg_core.logs import log
from nhg_core.tracking.deadline import call_within

WEBHOOK_VARIABLE = "NHG_WEBHOOK_URL"

_SECONDS_TO_WAIT = 5
_SECONDS_BETWEEN_TRIES = (0.5, 1.5)
_BUSY = (429, 503)  # with any other answer, or none, the message may have arrived
_LONGEST_TEXT = 1_800  # Discord refuses over 2,000 characters
_MENTION = re.compile(r"@(?=(?:all|channel|everyone|here)\b)", re.IGNORECASE)


class RunOutcome(BaseModel):
    """How a run ended. It is `finished` if it succeeded and had no gate to pass."""

    outcome: Literal["promoted", "turned down", "nothing new", "finished", "failed"]
    reason: str = ""
    version: int | None = None
    live: int | None = None
    scores: dict[str, float] = {}
    run_id: str | None = None
    data: str | None = None
    registry: str | None = None
    out: str | None = None

    @property
    def text(self) -> str:
        """The outcome as a chat shows it. An article that it quotes can alert nobody."""
        addresses = {"Data": self.data, "Registry": self.registry, "Results": self.out}
        lines = [f"NHG run {self.run_id}: " if self.run_id else "NHG run: "]
        lines[0] += self.outcome
        lines += [f"{label}: {address}" for label, address in addresses.items() if address]
        text = safe_message("\n".join(filter(None, [*lines, self.reason])))
        text = _MENTION.sub("@\u200b", html.escape(text, quote=False))
        half = _LONGEST_TEXT // 2  # a crash names its cause last
        return text if len(text) <= _LONGEST_TEXT else f"{text[:half]}\n...\n{text[-half:]}"


def cause_of(error: BaseException) -> str:
    """Why an exception ended a run or a step, in words."""
    if isinstance(error, InputError | OSError):
        return safe_message(str(error))
    if not isinstance(error, Exception):
        return "it was stopped by a signal"
    return safe_message(f"{type(error).__name__}: {error}")


def post_outcome(outcome: RunOutcome) -> None:
    """Post the outcome as JSON to the webhook, if one is set. A failure is only a warning."""
    if not (url := os.environ.get(WEBHOOK_VARIABLE, "").strip()):
        return
    fields = outcome.model_dump().items()
    message = {key: safe_message(own) if isinstance(own, str) else own for key, own in fields}
    try:
        fault = call_within(
            2 * _SECONDS_TO_WAIT, partial(_post, url, {"text": outcome.text, **message})
        )
    except Exception as error:  # its own words would quote the URL
        fault = f"gave no answer ({type(error).__name__})"
    if fault:
        log.warning("the webhook in %s %s, so it may have no message", WEBHOOK_VARIABLE, fault)


def _post(url: str, message: dict[str, Any]) -> str:
    """Send the message, and again only where it cannot have arrived. Return the fault, if any."""
    import requests
    from urllib3.exceptions import MaxRetryError

    if not url.lower().startswith(("http://", "https://")):
        return "is no http(s) URL"
    for pause in (0, *_SECONDS_BETWEEN_TRIES):
        time.sleep(pause)
        try:
            with requests.post(
                url, json=message, timeout=_SECONDS_TO_WAIT, allow_redirects=False, stream=True
            ) as reply:
                status = reply.status_code
        except requests.ConnectionError as error:
            if isinstance(error, requests.Timeout) or not isinstance(error.args[0], MaxRetryError):
                raise
            fault = f"cannot be reached ({type(error.args[0].reason).__name__})"
            continue
        fault = f"answered HTTP {status}" if status >= 300 else ""
        if status not in _BUSY:
            break
    return fault

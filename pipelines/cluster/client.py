"""Calling a Kubeflow Pipelines server. Each failure becomes one line with a remedy."""

import contextlib
import io
import json
import re
import textwrap
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import urllib3
from kfp_server_api import ApiException
from urllib3 import exceptions

from nhg_core.credentials import find_credentials
from nhg_core.errors import InputError
from pipelines.cluster.versions import SUPPORTED, parse_version
from pipelines.kfp_internals import SingleHostClient

CONNECT_SECONDS = 5.0
READ_SECONDS = 10.0
WRITE_SECONDS = 60.0  # to create a run, the server compiles it and waits for Kubernetes

STANDALONE_NAMESPACE = "kubeflow"  # where the pods run on a server with one user

_CHECK_HOST = "check --host, which on a full Kubeflow ends in /pipeline"
_STRANGE = f"its reply is not that of Kubeflow Pipelines 2; {_CHECK_HOST}"
_GIVE_TOKEN = "give a valid token in NHG_TOKEN, --token or --token-file"
_UNKNOWN_FIELD = re.compile("unknown template format|unknown field")


class UnexpectedResponse(Exception):
    """A reply that Kubeflow Pipelines would not give."""


class _Pool(urllib3.PoolManager):
    """Connections that time out, follow no redirect, and take only JSON for an answer."""

    def urlopen(self, method: str, url: str, *_: Any, **options: Any) -> Any:
        seconds = READ_SECONDS if method == "GET" else WRITE_SECONDS
        options.update(timeout=urllib3.Timeout(connect=CONNECT_SECONDS, read=seconds))
        try:
            reply = super().urlopen(method, url, redirect=False, retries=False, **options)
        except urllib3.exceptions.SSLError as error:  # kfp's own handler of these crashes
            raise ConnectionError from error
        text = reply.data.decode(errors="replace")
        if not 200 <= reply.status < 300:
            refusal = ApiException(reply.status, reply.reason)
            refusal.body, refusal.headers = text.encode(), reply.headers
            raise refusal
        if not json_object(text) and "".join(text.split()) not in ("", "{}"):
            raise UnexpectedResponse
        return reply


def _check_list(text: str, known_keys: Collection[str]) -> None:
    if (keys := json_object(text).keys()) and keys.isdisjoint(known_keys):
        raise UnexpectedResponse


def json_object(text: str) -> dict[str, Any]:
    """The object that the text holds, or else an empty one."""
    try:
        value = json.loads(text)
    except ValueError:
        return {}
    return value if isinstance(value, dict) else {}


class ServerError(InputError):
    """A call to the server failed."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status  # None where no reply came

    @property
    def may_pass(self) -> bool:
        """Whether the fault may be transient, so that the call is worth repeating."""
        return self.status is None or self.status in (408, 429) or self.status >= 500


class _Token:
    """A bearer token, given as it is or in a file that another program renews."""

    def __init__(self, token: str | None, file: str | None) -> None:
        self._file = Path(file).expanduser() if file else None
        self.seen: set[str] = set()
        self._latest = self._read(self._file) if self._file else _checked_token(token)
        if self._latest:
            self.seen.add(self._latest)

    def current(self) -> str:
        # A pipe can be read once, and a file that is being renewed is empty or gone for a moment.
        with contextlib.suppress(InputError, OSError):
            if self._file and self._file.is_file():
                self._latest = self._read(self._file)
                self.seen.add(self._latest)
        return self._latest

    @staticmethod
    def _read(file: Path) -> str:
        try:
            token = _checked_token(file.read_text(encoding="utf-8-sig", errors="replace"))
        except OSError as error:
            if any(find_credentials(str(file))):
                raise InputError("--token-file takes a file: put the token in NHG_TOKEN") from None
            raise InputError(f"cannot read --token-file {file}: {error.strerror}") from None
        if not token:
            raise InputError(f"--token-file {file} is empty: write a token to it")
        return token


class Server:
    """A connection to a Kubeflow Pipelines server, which has answered its health check."""

    def __init__(
        self,
        host: str,
        token: str | None = None,
        namespace: str | None = None,
        token_file: str | None = None,
    ) -> None:
        """`token_file` overrides `token`, which may be an old one from the environment."""
        self.host = _checked_host(host)
        self.namespace = namespace
        self.has_token_file = bool(token_file)
        self._token = _Token(token, token_file)
        current_token = self._token.current if self._token.seen else None
        self.client = SingleHostClient(self.host, current_token, namespace, _Pool(), _check_list)
        health = json_object(self.call("reach Kubeflow", self.client.health))
        # The API server gives the first of each pair of keys, and the UI's proxy the second.
        self.version = parse_version(health.get("tag_name") or health.get("apiServerTagName"))
        self.is_multi_user = bool(health.get("multi_user") or health.get("apiServerMultiUser"))
        if self.is_multi_user and not namespace:
            raise InputError(f"{self.host} has several users: name your profile with --namespace")

    def call(self, action: str, method: Callable[..., Any], **arguments: Any) -> Any:
        """Call a method of `client`. `action` completes the words "cannot ..."."""
        status = None
        try:
            with contextlib.redirect_stdout(io.StringIO()):  # kfp prints links among our results
                return method(**arguments)
        except ApiException as error:
            status, cause = error.status, self._refusal(error)
        except (UnexpectedResponse, ValueError, TypeError):  # the last two from kfp's reading of it
            status, cause = 200, _STRANGE
        except (exceptions.HTTPError, OSError) as error:
            cause = _outage(error)
        raise ServerError(f"cannot {action} at {self.host}: {cause}", status)

    def create(self, action: str, method: Callable[..., Any], key: str, **arguments: Any) -> Any:
        """Call a method as `call` does, for a reply that must hold a new id under `key`."""
        reply = self.call(action, method, **arguments)
        if not getattr(reply, key):
            raise ServerError(
                f"cannot {action} at {self.host}: no id came back; {_CHECK_HOST}", 200
            )
        return reply

    def experiment(self, name: str) -> Any:
        """The experiment of that name, which is created if there is none."""
        action = f"open the experiment {name}"
        experiment = self.create(action, self.client.create_experiment, "experiment_id", name=name)
        if experiment.storage_state == "ARCHIVED":
            raise InputError(
                f"the experiment {name} is archived: restore it, or name another with --experiment"
            )
        return experiment

    def quote(self, text: str) -> str:
        """What the server said, on one short line and without the token."""
        for token in sorted(self._token.seen, key=len, reverse=True):
            text = text.replace(token, "<token>")
        printable = "".join(letter if letter.isprintable() else " " for letter in text)
        return textwrap.shorten(printable, 300, placeholder=" ...")

    def _refusal(self, error: ApiException) -> str:
        status = error.status
        if not status:  # kfp could not read a date
            return _STRANGE
        if 300 <= status < 400:
            target = self.quote(re.split("[?#]", error.headers.get("Location", "elsewhere"))[0])
            return (
                f"it redirects to {target}; if that is a login page, {_GIVE_TOKEN}, "
                "or else correct --host"
            )
        body = json_object(error.body)
        message = str(body.get("message") or body.get("error") or "")
        said = self.quote(message)
        answer = f"it answered {status}" + (f" ({said})" if said else "")
        if status == 401:
            return f"{answer}; {_GIVE_TOKEN}"
        if status == 403:
            return f"{answer}; check --namespace, and {_GIVE_TOKEN} that has rights there"
        if _UNKNOWN_FIELD.search(message):  # comes as an internal error, but never passes
            return (
                f"{answer}; it cannot read the pipeline: leave cluster.retry_policy unset, "
                f"and check that its version is among {SUPPORTED}"
            )
        if status >= 500 or status == 429:
            return f"{answer}; try again later, or read the log of the ml-pipeline deployment"
        return answer if said and "code" in body else f"{answer}; {_CHECK_HOST}"


def _outage(error: Exception) -> str:
    if isinstance(error.__cause__, exceptions.SSLError):
        reason = getattr(error.__cause__.args[0], "reason", None) or "no handshake"
        return (
            f"TLS failed ({reason}); check that --host takes https, "
            "and name a private certificate authority in SSL_CERT_FILE"
        )
    if isinstance(error, exceptions.NameResolutionError):
        cause = "the name is unknown"
    elif isinstance(error, exceptions.NewConnectionError):
        cause = getattr(error.__cause__, "strerror", None) or "no connection"
    elif isinstance(error, exceptions.TimeoutError):
        cause = "it did not answer in time"
    else:
        cause = "it closed the connection, or does not speak HTTP"
    return f"{cause.lower()}; check --host, and any port-forward or VPN"


def _checked_host(host: str) -> str:
    if "@" in host:  # not repeated in the message, as it may hold a password
        raise InputError(f"--host cannot hold a user or password: {_GIVE_TOKEN}")
    address = re.split("[?#]", host.strip())[0].rstrip("/")  # as copied from a browser
    if re.search(r"aiplatform\.googleapis\.com|console\.cloud\.google\.com", address):
        raise InputError("Vertex AI is not supported: give a Kubeflow Pipelines server as --host")
    try:
        parts = urlsplit(address)
        is_valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_valid = False
    if not is_valid or " " in address:
        raise InputError(
            f"--host must be an http or https URL, as in http://localhost:8080, not {address!r}"
        )
    return address


def _checked_token(token: str | None) -> str:
    token = (token or "").strip().removeprefix("Bearer ")
    if not re.fullmatch("[!-~]*", token):  # http.client would refuse it, and quote it
        raise InputError("the token holds a space, a line break or other than ASCII: copy it again")
    return token

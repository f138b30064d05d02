"""A `kfp.Client` that speaks to one host, and waits only so long.

As it comes, the client has no timeouts, follows redirects, and may look for credentials in Google's
services, a service account's files and `~/.config/kfp`, to which it also writes.
"""

import json
import warnings
from collections.abc import Callable
from typing import Any

import kfp
import urllib3
from kfp_server_api import ApiClient, ApiException, Configuration

CONNECT_SECONDS = 5.0
READ_SECONDS = 10.0
WRITE_SECONDS = 60.0  # to create a run, the server compiles it and waits for Kubernetes


class UnexpectedResponse(Exception):
    """A reply that Kubeflow Pipelines would not give."""


class _Pool(urllib3.PoolManager):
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


class _Api(ApiClient):
    def __init__(self, configuration: Configuration) -> None:
        super().__init__(configuration)
        self.rest_client.pool_manager = _Pool()

    def deserialize(self, response: Any, response_type: str) -> Any:
        """kfp would read any other program's JSON as an empty list of runs or schedules."""
        reply = super().deserialize(response, response_type)
        if response_type.startswith("V2beta1List"):
            sent = json_object(response.data).keys()
            if sent and sent.isdisjoint(reply.attribute_map.values()):
                raise UnexpectedResponse
        return reply


class Client(kfp.Client):
    def __init__(self, host: str, token: Callable[[], str] | None, namespace: str | None) -> None:
        """`token` is called for each request."""
        self._host, self._token = host, token
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", FutureWarning)  # that it needs a version 2 backend
            super().__init__(host)
        self._context_setting["namespace"] = namespace
        api = _Api(self._existing_config)
        services = (self._healthz_api, self._experiment_api, self._run_api, self._recurring_run_api)
        for service in services:
            service.api_client = api

    def health(self) -> dict[str, Any]:
        """The whole reply of healthz, of which kfp's own model drops the version.

        Asks once, where `get_kfp_healthz` would log tracebacks for 25 seconds.
        """
        self._healthz_api.healthz_service_get_healthz()
        return json_object(self._healthz_api.api_client.last_response.data)

    def _load_config(self, *_: Any, **__: Any) -> Configuration:
        config = Configuration(host=self._host)
        if token := self._token:
            config.api_key["authorization"] = token()
            config.refresh_api_key_hook = lambda own: own.api_key.update(authorization=token())
            config.api_key_prefix["authorization"] = "Bearer"
        return config

    def _load_context_setting_or_default(self) -> None:
        # Given any namespace, the constructor sends no request and looks for none on disk.
        self._context_setting: dict[str, Any] = {"namespace": "unset"}


def json_object(text: str) -> dict[str, Any]:
    """The object that the text holds, or else an empty one."""
    try:
        value = json.loads(text)
    except ValueError:
        return {}
    return value if isinstance(value, dict) else {}

"""Some tests here send what they compile to the loopback server."""

from tests.pipelines.cluster.conftest import _protos, cli, kubeflow  # noqa: F401

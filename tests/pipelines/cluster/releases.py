"""The protos of Kubeflow Pipelines' releases, which read a specification as each backend does.

They come from the makers' own packages, which are installed once into the user's cache folder.
"""

import ast
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path

from filelock import FileLock
from google.protobuf import (
    any_pb2,
    descriptor_pool,
    duration_pb2,
    json_format,
    message_factory,
    struct_pb2,
)
from google.rpc import status_pb2
from platformdirs import user_cache_path

# The versions of kfp-pipeline-spec and kfp-kubernetes that go with each backend. 2.5.0 ignores an
# unknown Kubernetes field, and is held to its own all the same: an ignored one would do nothing.
RELEASES = {
    "2.5.0": ("0.7.0", "1.5.0"),
    "2.14.3": ("2.14.3", "2.14.3"),
    "2.17.0": ("2.17.0", "2.17.0"),
}


def load_all():
    for release in RELEASES:
        _pool(release)


def refusal(release, sent):
    """What the backend has against the `pipeline_spec` of a request, or None."""
    pipeline = sent.get("pipeline_spec", sent)
    platform = sent.get("platform_spec", {})
    try:
        _parse(release, "ml_pipelines.PipelineSpec", pipeline)
        _parse(release, "ml_pipelines.PipelineDeploymentConfig", pipeline["deploymentSpec"])
        _parse(release, "ml_pipelines.PlatformSpec", platform)
    except json_format.ParseError:
        return "unknown template format: pipeline spec is invalid"
    kubernetes = platform.get("platforms", {}).get("kubernetes", {})
    try:
        for executor in kubernetes.get("deploymentSpec", {}).get("executors", {}).values():
            _parse(release, "kfp_kubernetes.KubernetesExecutorConfig", executor)
    except json_format.ParseError as error:
        return f"failed to unmarshal kubernetes config: unknown field: {error}"
    return None


def _parse(release, name, value):
    pool = _pool(release)
    message = message_factory.GetMessageClass(pool.FindMessageTypeByName(name))()
    json_format.ParseDict(value, message, ignore_unknown_fields=False, descriptor_pool=pool)


@cache
def _pool(release):
    """Importing a release's module would clash with the installed kfp in the default pool."""
    pool = descriptor_pool.DescriptorPool()
    for module in (any_pb2, duration_pb2, struct_pb2, status_pb2):
        pool.AddSerializedFile(module.DESCRIPTOR.serialized_pb)
    spec, kubernetes = RELEASES[release]
    pool.AddSerializedFile(_descriptor(f"kfp-pipeline-spec=={spec}"))
    pool.AddSerializedFile(_descriptor(f"kfp-kubernetes=={kubernetes}"))
    return pool


def _descriptor(requirement):
    [module] = _installed(requirement).rglob("*_pb2.py")
    for node in ast.walk(ast.parse(module.read_bytes())):
        if isinstance(node, ast.Call) and getattr(node.func, "attr", "") == "AddSerializedFile":
            return node.args[0].value
    raise LookupError(f"{module} holds no descriptor")


def _installed(requirement):
    folder = user_cache_path("nhg-ci") / "kubeflow-protos" / requirement
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{folder}.lock"), tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        if not folder.exists():
            target = Path(scratch, "package")
            pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--no-compile"]
            pip += ["--disable-pip-version-check", "--target", target]
            subprocess.run([*pip, requirement], check=True)
            target.rename(folder)
    return folder

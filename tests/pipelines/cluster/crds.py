"""CustomResourceDefinitions for Kubeflow's Pipeline and PipelineVersion."""

from pathlib import Path

import yaml
from kfp import compiler, dsl, kubernetes
from kfp.compiler.compiler_utils import KubernetesManifestOptions

PUBLISHED = Path(__file__).resolve().parents[4] / "shared" / "kubeflow-api"


def definitions(folder):
    """Kubeflow's own where they lie beside the project, or else `inferred_definitions`."""
    files = PUBLISHED.glob("pipelines.kubeflow.org_*.yaml")
    return [yaml.safe_load(file.read_bytes()) for file in files] or inferred_definitions(folder)


def inferred_definitions(folder):
    """Definitions that allow just the fields that kfp's compiler writes when it is left alone."""

    @dsl.container_component
    def step():
        return dsl.ContainerSpec("busybox", ["true"])

    @dsl.pipeline(description="A pipeline with a Kubernetes part.")
    def reference():
        kubernetes.set_timeout(step(), 60)

    file = folder / "reference.yaml"
    options = KubernetesManifestOptions(include_pipeline_manifest=True)
    compiler.Compiler().compile(
        reference, str(file), kubernetes_manifest_format=True, kubernetes_manifest_options=options
    )
    return list(map(_definition, yaml.safe_load_all(file.read_bytes())))


def _definition(manifest):
    group, _, version = manifest["apiVersion"].partition("/")
    plural = f"{manifest['kind'].lower()}s"
    free = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
    fields = {
        name: free if isinstance(value, dict) else {"type": "string"}
        for name, value in manifest["spec"].items()
    }
    schema = {"type": "object", "properties": {"spec": {"type": "object", "properties": fields}}}
    served = {"name": version, "served": True, "storage": True}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{plural}.{group}"},
        "spec": {
            "group": group,
            "scope": "Namespaced",
            "names": {"kind": manifest["kind"], "plural": plural},
            "versions": [served | {"schema": {"openAPIV3Schema": schema}}],
        },
    }

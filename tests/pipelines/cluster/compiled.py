"""Reads what `nhg compile` writes, and makes from it the pods that Kubeflow's driver would."""

import yaml
from typer.testing import CliRunner

from pipelines.cli.main import app


def compile_text(folder, *arguments, settings=()):
    changes = [part for setting in settings for part in ("--set", f"cluster.{setting}")]
    command = ["compile", "--out", str(folder / "out.yaml"), "--image", "team/nhg:7"]
    command += ["--preset", "small"]  # unless `arguments` name another
    result = CliRunner().invoke(app, [*command, *arguments, *changes], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return (folder / "out.yaml").read_text(encoding="utf-8")


def documents(text):
    """By libyaml, which reads a specification many times faster than PyYAML itself."""
    return list(yaml.load_all(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader)))


def steps_of(manifests):
    """By the name of each task: its container, its Kubernetes settings, and its retry policy."""
    version = documents(manifests)[1]["spec"]
    spec = version["pipelineSpec"]
    platform = version.get("platformSpec", {}).get("platforms", {}).get("kubernetes", {})
    steps = {}
    for parent in (spec["root"], *spec["components"].values()):
        for name, task in parent.get("dag", {}).get("tasks", {}).items():
            if label := spec["components"][task["componentRef"]["name"]].get("executorLabel"):
                steps[name] = {
                    **spec["deploymentSpec"]["executors"][label]["container"],
                    **platform.get("deploymentSpec", {}).get("executors", {}).get(label, {}),
                    "retryPolicy": task.get("retryPolicy"),
                }
    return steps


def pod_of(name, step):
    resources = step.get("resources", {})
    requests = {"cpu": "resourceCpuRequest", "memory": "resourceMemoryRequest"}
    requests = {key: resources[field] for key, field in requests.items() if field in resources}
    limits = (
        {"memory": resources["resourceMemoryLimit"]} if "resourceMemoryLimit" in resources else {}
    )
    if accelerator := resources.get("accelerator"):
        limits[accelerator["resourceType"]] = accelerator["resourceCount"]
    variables = list(step.get("env", []))
    for secret in step.get("secretAsEnv", []):
        for pair in secret["keyToEnv"]:
            source = {"secretKeyRef": {"name": secret["secretName"], "key": pair["secretKey"]}}
            variables.append({"name": pair["envVar"], "valueFrom": source})
    for field in step.get("fieldPathAsEnv", []):
        source = {"fieldRef": {"fieldPath": field["fieldPath"]}}
        variables.append({"name": field["name"], "valueFrom": source})
    volumes, mounts = [], []
    for folder in step.get("emptyDirMounts", []):
        source = {"medium": folder["medium"], "sizeLimit": folder["sizeLimit"]}
        volumes.append({"name": folder["volumeName"], "emptyDir": source})
        mounts.append({"name": folder["volumeName"], "mountPath": folder["mountPath"]})
    for secret in step.get("secretAsVolume", []):
        source = {"secretName": secret["secretName"]}
        volumes.append({"name": secret["secretName"], "secret": source})
        mounts.append({"name": secret["secretName"], "mountPath": secret["mountPath"]})
    for number, claim in enumerate(step.get("pvcMount", [])):
        source = {"claimName": claim["constant"]}
        volumes.append({"name": f"claim-{number}", "persistentVolumeClaim": source})
        mounts.append({"name": f"claim-{number}", "mountPath": claim["mountPath"]})
    for disk in step.get("genericEphemeralVolume", []):
        claim = {
            "accessModes": disk["accessModes"],
            "resources": {"requests": {"storage": disk["size"]}},
            "storageClassName": disk.get("storageClassName"),
        }
        source = {"volumeClaimTemplate": {"spec": claim}}
        volumes.append({"name": disk["volumeName"], "ephemeral": source})
        mounts.append({"name": disk["volumeName"], "mountPath": disk["mountPath"]})
    container = {
        "name": "main",
        "image": step["image"],
        "env": variables,
        "resources": {"requests": requests, "limits": limits},
        "volumeMounts": mounts,
    }
    spec = {
        "activeDeadlineSeconds": int(step["activeDeadlineSeconds"]),
        "containers": [container],
        "imagePullSecrets": [
            {"name": item["secretName"]} for item in step.get("imagePullSecret", [])
        ],
        "nodeSelector": step.get("nodeSelector", {}).get("labels", {}),
        "tolerations": step.get("tolerations", []),
        "volumes": volumes,
    }
    return {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name}, "spec": spec}

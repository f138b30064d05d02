"""A real etcd, API server and scheduler, on loopback. No kubelet runs, so no pod starts."""

import json
import subprocess
import time
from contextlib import ExitStack, contextmanager

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from tests.data_prep.servers import HOST, _free_ports, _server

PROGRAMS = ("etcd", "kube-apiserver", "kube-scheduler", "kubectl")
_TOKEN = "test-token"


@contextmanager
def control_plane(folder):
    """Yields a function that runs kubectl there and returns what it printed."""
    store, peers, port = _free_ports(3)
    _write_credentials(folder, port)
    etcd = [
        *("etcd", "--data-dir=etcd", f"--listen-peer-urls=http://{HOST}:{peers}"),
        *(f"--{use}-client-urls=http://{HOST}:{store}" for use in ("listen", "advertise")),
    ]
    api_server = [
        *("kube-apiserver", f"--etcd-servers=http://{HOST}:{store}", "--cert-dir=certificates"),
        *(f"--bind-address={HOST}", f"--advertise-address={HOST}", f"--secure-port={port}"),
        *("--endpoint-reconciler-type=none", "--service-cluster-ip-range=10.0.0.0/24"),
        *("--token-auth-file=tokens.csv", "--service-account-issuer=test"),
        *("--service-account-key-file=key.pem", "--service-account-signing-key-file=key.pem"),
        # These two wait for a controller manager.
        "--disable-admission-plugins=ServiceAccount,TaintNodesByCondition",
    ]
    scheduler = ["kube-scheduler", "--kubeconfig=config", "--secure-port=0", "--leader-elect=false"]

    def kubectl(*arguments, stdin=None, check=True):
        command = ["kubectl", "--kubeconfig=config", "--cache-dir=cache", *map(str, arguments)]
        result = subprocess.run(command, input=stdin, capture_output=True, text=True, cwd=folder)
        assert not (check and result.returncode), result.stderr
        return result.stdout

    with ExitStack() as stack:
        stack.enter_context(_server(etcd, folder, store))
        stack.enter_context(_server(api_server, folder, port))
        eventually(lambda: kubectl("get", "--raw=/readyz", check=False) == "ok")
        stack.enter_context(_server(scheduler, folder))
        yield kubectl


def eventually(look):
    deadline = time.monotonic() + 120
    while not (actual := look()):
        assert time.monotonic() < deadline, "Kubernetes did not get there in time"
        time.sleep(0.3)
    return actual


def _write_credentials(folder, port):
    key = rsa.generate_private_key(public_exponent=65537, key_size=2048)
    pem = serialization.Encoding.PEM, serialization.PrivateFormat.TraditionalOpenSSL
    (folder / "key.pem").write_bytes(key.private_bytes(*pem, serialization.NoEncryption()))
    (folder / "tokens.csv").write_text(f"{_TOKEN},test,test,system:masters\n")
    authority = "certificates/apiserver.crt"  # which the API server makes for itself
    cluster = {"server": f"https://{HOST}:{port}", "certificate-authority": authority}
    config = {
        "apiVersion": "v1",
        "kind": "Config",
        "clusters": [{"name": "test", "cluster": cluster}],
        "users": [{"name": "test", "user": {"token": _TOKEN}}],
        "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
        "current-context": "test",
    }
    (folder / "config").write_text(json.dumps(config))

import pytest

from pipelines.cluster.diagnosis import check_server
from tests.pipelines.cluster.kubeflow_server import DROP, refusal


def failures(kubeflow, token=None, token_file=None, namespace=None):
    checks = check_server(kubeflow.url, token, token_file, namespace)
    assert {request.method for request in kubeflow.requests} <= {"GET"}
    return {name: text for name, passed, text in checks if not passed}


@pytest.mark.parametrize(
    ("health", "passed", "said"),
    [
        ({"tag_name": "2.5.0"}, True, "2.5: as it comes, a step that fails is retried"),
        ({"apiServerTagName": "2.17.3"}, True, "2.17: as it comes, a lost pod is retried"),
        ({"tag_name": "v2.18.0-rc.1"}, True, "newer"),
        ({"tag_name": "unknown"}, True, "names no version"),
        ({"tag_name": "2.4.1"}, False, "upgrade it to one of 2.5 to 2.17"),
    ],
)
def test_the_version_is_read_from_the_server_or_its_ui(kubeflow, health, passed, said):
    kubeflow.intercept = lambda request: (200, health) if request.path == "healthz" else None
    server, token, namespace = check_server(kubeflow.url, None, None, None)
    assert server[:2] == ("server", passed)
    assert said in server[2]
    assert [token[:2], namespace[:2]] == [("token", True), ("namespace", True)]


def test_each_fault_is_laid_to_its_own_check(kubeflow, tmp_path):
    kubeflow.multi_user, kubeflow.token = True, "t0ps3cret"
    (file := tmp_path / "token").write_text("")
    assert "--namespace" in failures(kubeflow, "t0ps3cret")["namespace"]
    assert "NHG_TOKEN" in failures(kubeflow, "expired", None, "desk")["token"]
    assert "is empty" in failures(kubeflow, None, str(file), "desk")["token"]
    file.write_text("t0ps3cret\n")
    assert failures(kubeflow, None, str(file), "desk") == {}
    assert kubeflow.requests[-1].query["namespace"] == "desk"
    kubeflow.intercept = lambda r: refusal(403, "no rights") if r.path == "experiments" else None
    assert list(failures(kubeflow, "t0ps3cret", None, "other")) == ["namespace"]
    kubeflow.intercept = lambda request: DROP
    assert list(failures(kubeflow, "t0ps3cret", None, "desk")) == ["server"]

"""The loopback server notices a wrong request, so that the tests which use it prove something."""

import pytest
import urllib3

from tests.pipelines.cluster.kubeflow_schema import SOURCES
from tests.pipelines.cluster.kubeflow_server import API


@pytest.mark.parametrize(
    ("path", "body", "named"),
    [
        ("experiments", {"display_nam": "a"}, "'display_nam' was unexpected"),
        ("experiments", {"display_name": 3}, "3 is not of type 'string'"),
        ("runs", {"runtime_config": {"params": {}}}, "'params' was unexpected"),
        ("recurringruns", {"trigger": {"cron": "0 0 3 * * 1"}}, "'cron' was unexpected"),
        ("recurringruns", {"no_catchup": "yes"}, "'yes' is not of type 'boolean'"),
        ("recurringruns", {"mode": "ON"}, "'ON' is not one of"),
        ("recurringruns?size=2", None, "unknown query parameter size"),
        ("recurringruns?page_size=many", None, "page_size is not an integer"),
        ("schedules", None, "there is no get"),
    ],
)
def test_each_description_refuses_an_unknown_field_and_a_wrong_type(kubeflow, path, body, named):
    reply = urllib3.request("POST" if body else "GET", kubeflow.url + API + path, json=body)
    assert reply.status == 400
    refusing = {fault.partition(":")[0] for fault in kubeflow.faults if named in fault}
    assert refusing == set(SOURCES)
    assert kubeflow.experiments == kubeflow.runs == kubeflow.schedules == {}
    kubeflow.faults.clear()


def test_a_field_that_only_the_server_may_set_is_refused(kubeflow):
    reply = urllib3.request("POST", f"{kubeflow.url}{API}runs", json={"state_history": []})
    assert "'state_history' was unexpected" in reply.json()["message"]
    kubeflow.faults.clear()

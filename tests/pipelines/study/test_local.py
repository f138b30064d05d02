import pytest
from kfp import compiler, dsl, local

from components.base import component
from nhg_core.errors import InputError
from pipelines.local.run_output import RunOutput
from pipelines.local.runner import local_runner
from pipelines.study.definition import Study
from pipelines.study.local import announcing_trainings
from pipelines.study.pipeline import named_trainings
from pipelines.study.plan import plan_study


@component
def greet(name: str, log: str) -> None:
    if name != "b":
        raise SystemExit(f"error: no {name}")
    with open(log, "a") as file:
        print(name, file=file)


def test_trainings_go_on_past_failures_and_each_is_named_by_its_row(tmp_path, monkeypatch):
    monkeypatch.setattr(local.config.LocalExecutionConfig, "instance", None)
    rows = [{"name": name, "set": {"mle.max_steps": ord(name)}} for name in "abc"]
    plan, output = plan_study(Study(title="Three", rows=rows)), RunOutput(verbose=False)

    def graph(name: str, log: str) -> None:
        greet(name=name, log=log)

    graphs = [dsl.pipeline(graph, name=name) for name in named_trainings(plan)]

    @dsl.pipeline
    def pipeline(log: str, checkpoints: str) -> None:
        for name, training in zip("abc", graphs, strict=True):
            training(name=name, log=log)

    with local_runner(str(tmp_path / "out"), False) as runner, announcing_trainings(plan, output):
        compiler.Compiler().compile(pipeline, str(runner.specification))
        with pytest.raises(InputError) as failure:
            runner.run({"log": str(tmp_path / "log")}, output, None, [])
    said = [f"the step greet of {name} failed: no {name}" for name in "ac"]
    assert sorted(str(failure.value).splitlines()) == said
    assert (tmp_path / "log").read_text() == "b\n"

"""Each private part of kfp that NHG uses is as NHG expects, and only one module uses any."""

import ast
import inspect
import re
import sys
from contextlib import contextmanager, redirect_stdout
from io import StringIO
from pathlib import Path

import kfp
import pytest
import urllib3
from kfp import compiler, dsl, local
from kfp_server_api import ApiClient

from components.base import component
from pipelines import kfp_internals as internals
from pipelines.kfp_internals import LineKind, LogReader, PipelineWalk, SingleHostClient
from pipelines.local.processes import run_step

TASK_CALL = (
    "task_name task_spec pipeline_resource_name components executors io_store pipeline_root "
    "runner unique_pipeline_id fail_stack"
)
PATCHED = {
    "task_executor.execute_single_task": TASK_CALL,
    "enhanced_dag_orchestrator.execute_task": TASK_CALL,
    "subprocess_task_handler.replace_python_executable": "full_command new_executable",
    "subprocess_task_handler.run_local_subprocess": "full_command env_vars",
    "executor_output_utils.load_executor_output": "executor_output_path",
}
CALLED = {
    "create_artifact_instance": "runtime_artifact fallback_artifact_cls",
    "struct_to_executor_spec": "struct",
    "OrchestratorUtils.make_task_arguments": "task_inputs_spec io_store",
    "OrchestratorUtils.join_user_inputs_and_defaults": "dag_arguments dag_inputs_spec",
    "IOStore.put_parent_input": "self key value",
    "IOStore.put_task_output": "self task_name key value",
    "ApiClient.deserialize": "self response response_type",
    "kfp.Client._load_context_setting_or_default": "self",
}


@pytest.mark.parametrize(("name", "parameters"), (PATCHED | CALLED).items())
def test_a_function_has_the_parameters_that_we_expect(name, parameters):
    function = internals
    for part in name.split("."):
        function = getattr(function, part)
    assert list(inspect.signature(function).parameters) == parameters.split()


def test_every_patch_has_its_signature_checked():
    patched = re.findall(r'patch\.object\((\w+), "(\w+)"', inspect.getsource(internals))
    assert set(map(".".join, patched)) == PATCHED.keys()


def test_the_client_s_private_members_are_kfp_s_own():
    source = inspect.getsource(SingleHostClient)
    used = set(re.findall(r"(?:self\.|def )(_[a-z]\w+)", source)) - {"_host", "_token"}
    assert {"_load_config", "_run_api"} < used
    constructor = inspect.getsource(kfp.Client.__init__)
    assert [name for name in used if not re.search(rf"self\.{name}\b", constructor)] == []
    assert isinstance(ApiClient().rest_client.pool_manager, urllib3.PoolManager)


def test_every_service_that_we_call_goes_through_our_pool_with_a_fresh_token():
    requests, lists, tokens = [], [], iter(range(100))

    class Pool(urllib3.PoolManager):
        def urlopen(self, method, url, **options):
            requests.append((url.partition("?")[0], options["headers"]["authorization"]))
            return urllib3.HTTPResponse(b'{"tag_name": "2.17.0"}', status=200)

    host = "http://127.0.0.1:1"
    client = SingleHostClient(
        host, lambda: str(next(tokens)), None, Pool(), lambda _, keys: lists.append(set(keys))
    )
    assert client.health() == '{"tag_name": "2.17.0"}'
    client.list_experiments(), client.list_runs(), client.list_recurring_runs()
    services = ("healthz", "experiments", "runs", "recurringruns")
    assert [url for url, _ in requests] == [f"{host}/apis/v2beta1/{name}" for name in services]
    assert len({token for _, token in requests if token.startswith("Bearer ")}) == 4
    assert [keys - {"total_size", "next_page_token"} for keys in lists] == [
        {name} for name in ("experiments", "runs", "recurringRuns")
    ]


@component
def make(text: str, made: dsl.Output[dsl.Model]) -> None:
    print("making")


@component
def refuse(given: dsl.Input[dsl.Model]) -> None:
    raise SystemExit("refusing")


@dsl.pipeline
def chain(text: str = "default") -> None:
    internals.renamed(refuse, "use-2")(given=make(text=text).output).set_retry(2)


@pytest.fixture
def _local_runner(tmp_path, monkeypatch):
    monkeypatch.setattr(local.config.LocalExecutionConfig, "instance", None)
    local.init(local.SubprocessRunner(use_venv=False), str(tmp_path), str(tmp_path / "workspace"))


@pytest.mark.usefixtures("_local_runner")
@pytest.mark.filterwarnings("ignore:::kfp")
def test_a_sub_dag_runs_inside_its_context():
    events = []

    @dsl.pipeline
    def outer() -> None:
        chain()

    @contextmanager
    def noting(name):
        events.append(f"<{name}")
        yield
        events.append(f"{name}>")

    def fail(command):
        events.append("step")
        return 1

    with (
        internals.launching_steps(fail, "python"),
        internals.around_tasks(noting),
        pytest.raises(RuntimeError),
    ):
        outer()
    assert (events[0], events[-1], events.count("step")) == ("<chain", "chain>", 1)


@pytest.mark.usefixtures("_local_runner")
@pytest.mark.filterwarnings("ignore:::kfp")
def test_a_real_run_reaches_every_hook_and_logs_what_we_read(tmp_path):
    compiler.Compiler().compile(chain, str(tmp_path / "chain.yaml"))
    events, tasks, printed = [], [], StringIO()

    def launch(command):
        events.append(internals.component_function(command))
        return run_step(command, {}, is_training=False)

    def reuse_or_run(task, run):
        tasks.append(task)
        return run(tmp_path / "cache")

    with (
        internals.launching_steps(launch, sys.executable),
        internals.caching_tasks(reuse_or_run),
        redirect_stdout(printed),
        pytest.raises(RuntimeError, match="use-2"),
    ):
        kfp.components.load_component_from_file(str(tmp_path / "chain.yaml"))()
    assert events == ["make", "refuse"]  # and no retry
    model = tasks[1].arguments["given"]
    assert Path(model.uri).is_relative_to(tmp_path / "cache")
    assert not list(tmp_path.rglob("executor_output.json"))

    reader, read = LogReader(), []
    for kind, line in map(reader.read, printed.getvalue().splitlines()):
        if kind is not LineKind.CHATTER:
            read.append((reader.step, line.strip() if kind is LineKind.STEP_OUTPUT else kind))
    assert read[:2] == [("make", LineKind.TASK_STARTED), ("make", "making")]
    assert [what for step, what in read if step == "use"] == [
        LineKind.TASK_STARTED,
        "refusing",
        LineKind.TASK_FAILED,
    ]

    walk = PipelineWalk(tmp_path / "chain.yaml", {})
    assert (walk.task_names(), walk.task("use-2")) == (["make", "use-2"], None)
    walk.finish("make", {"made": model})
    assert [walk.task(name) for name in walk.task_names()] == tasks


ROOT = Path(__file__).parents[2]
PUBLIC_MODULES = re.compile(
    r"kfp(\.(compiler|components|dsl|kubernetes|local))?|kfp_server_api"
    r"|kfp\.compiler\.compiler_utils"  # where kfp's manual finds KubernetesManifestOptions
)
PRIVATE_WORDS = re.compile(
    r"\.component_spec\b|\bclient\._\w|\((kfp\.Client|ApiClient)\)|Executing task|KFP Executor"
)


def private_uses(source):
    uses = [match[0] for match in PRIVATE_WORDS.finditer(source)]
    if "kfp" not in source:
        return uses
    modules, own_names = [], set()
    for node in ast.walk(tree := ast.parse(source)):
        if isinstance(node, ast.Import):
            modules += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom) and node.module.startswith("kfp"):
            names = [f"{node.module}.{alias.name}" for alias in node.names]
            modules += [node.module, *filter(sys.modules.__contains__, names)]
        if isinstance(node, ast.Import | ast.ImportFrom) and "kfp" in ast.unparse(node).split()[1]:
            own_names |= {alias.asname or alias.name for alias in node.names}
    uses += [
        name for name in modules if name.startswith("kfp") and not PUBLIC_MODULES.fullmatch(name)
    ]
    for node in ast.walk(tree):
        is_patch = isinstance(node, ast.Call) and re.search("patch|setattr", ast.unparse(node.func))
        if is_patch and node.args:
            target = ast.unparse(node.args[0]).strip("'")
            uses += [target] if target.partition(".")[0] in {"kfp", *own_names} else []
    return uses


@pytest.mark.parametrize(
    "source",
    [
        "from kfp.local import task_dispatcher",
        "import kfp.local.io",
        "from kfp import dsl; patch.object(dsl, 'component')",
        "patch('kfp.local.init')",
        "server.client._run_api",
    ],
)
def test_the_scan_finds_each_kind_of_private_use(source):
    assert private_uses(source)


def test_no_other_source_file_touches_a_private_part():
    packages = ("benchmarks", "components", "data_prep", "nhg_core", "pipelines", "scripts")
    sources = {
        str(file.relative_to(ROOT)): file.read_text(encoding="utf-8")
        for package in packages
        for file in (ROOT / package).rglob("*.py")
    }
    users = {name for name, source in sources.items() if private_uses(source)}
    assert users == {"pipelines/kfp_internals.py"}

import inspect
import shutil
import uuid
from pathlib import Path

import pytest
from kfp import dsl

from components.check_data import check_data
from components.decode import decode, decode_matched
from components.evaluate import evaluate
from components.promote import promote
from components.support.cache_salt import SALT, current_salt
from components.support.step import step
from components.tabulate import gather, tabulate
from components.train import train_mle, train_mrt
from components.tune import tune
from nhg_core.errors import InputError
from nhg_core.models.format import MODEL

STEPS = (
    check_data,
    train_mle,
    train_mrt,
    tune,
    decode,
    decode_matched,
    evaluate,
    promote,
    gather,
    tabulate,
)
INPUTS = [
    pytest.param(component, name, id=f"{component.name}-{name}")
    for component in STEPS
    for name, spec in component.component_spec.inputs.items()
    if spec.type.startswith("system.") and name != "earlier"
    if (component, name) != (tabulate, "headlines")  # those two come from an uncached step
]


def artifact(path, salt):
    return dsl.Model(uri=str(path), metadata={SALT: salt.model_dump_json()})


@pytest.fixture
def root():
    return f"memory://{uuid.uuid4().hex}/checkpoints"


@pytest.mark.parametrize(("component", "lost"), INPUTS)
def test_a_step_notices_the_loss_of_any_input(component, lost, root, tmp_path, capsys):
    MODEL.write_manifest(tmp_path, {})
    salt, function = current_salt(root), component.python_func
    arguments = dict.fromkeys(inspect.signature(function).parameters, salt.model_dump_json())
    for name, spec in component.component_spec.inputs.items():
        if spec.type.startswith("system."):
            arguments[name] = dsl.Model(uri=str(tmp_path / "gone" if name == lost else tmp_path))
    if "corpus" in arguments:
        arguments["corpus"].metadata[SALT] = salt.model_dump_json()
    with pytest.raises(SystemExit):
        function(**arguments)
    assert "gone was deleted" in capsys.readouterr().err
    assert current_salt(root) != salt


def test_a_retry_leaves_alone_the_salt_that_the_next_run_may_be_using(tmp_path):
    first, actual = current_salt(root := str(tmp_path / "new" / "root")), []
    for _ in range(2):
        with pytest.raises(SystemExit), step(artifact(tmp_path / "gone", first)):
            pass
        actual.append(current_salt(root))
    assert first != actual[0] == actual[1]


def test_only_a_fault_in_an_artifact_changes_the_salt(toy_model, root, tmp_path):
    salt = current_salt(root)
    model = artifact(shutil.copytree(toy_model, tmp_path / "model"), salt)
    with pytest.raises(SystemExit), step(model):
        raise InputError("a wrong setting")
    assert current_salt(root) == salt

    weights = Path(model.path, "weights.safetensors")
    weights.write_bytes(weights.read_bytes()[:-4] + b"1234")
    with pytest.raises(SystemExit), step(model), MODEL.reading(model.path):
        pass
    assert current_salt(root) != salt


def test_a_run_with_nowhere_to_keep_a_salt_names_the_remedy(tmp_path, capsys):
    with pytest.raises(SystemExit), step(artifact(tmp_path / "gone", current_salt(""))):
        pass
    assert "--no-cache" in capsys.readouterr().err
    assert current_salt("", no_cache=True) != current_salt("", no_cache=True)

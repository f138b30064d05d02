import json
import subprocess
import sys

from kfp.dsl import Dataset, Output

from components.base import component
from pipelines.kfp_internals import with_this_python


@component
def make_folder(folder: Output[Dataset]) -> None:
    import os

    os.makedirs(f"{folder.path}/part")


def test_a_step_whose_output_is_a_folder_logs_no_warning(tmp_path):
    artifact = {"name": "", "uri": str(tmp_path / "out"), "type": {"schemaTitle": "system.Dataset"}}
    outputs = {"artifacts": {"folder": {"artifacts": [artifact]}}, "outputFile": f"{tmp_path}/o"}
    given = json.dumps({"inputs": {}, "outputs": outputs})
    container = make_folder.component_spec.implementation.container
    arguments = [given if part == "{{$}}" else part for part in container.args]
    command = with_this_python([*container.command, *arguments], sys.executable)
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert (tmp_path / "out" / "part").is_dir()
    assert "WARNING" not in result.stdout + result.stderr

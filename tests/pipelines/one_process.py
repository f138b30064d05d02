"""Runs `nhg` and its pipeline's steps in the test's own process, which imports torch only once.

It is the same compiled pipeline, and kfp's own executor calls each component's source. Tests of
processes, signals and output use the fixture `nhg` instead.
"""

import json
from unittest.mock import patch

import numba  # noqa: F401  (it cannot load within a step, where kfp has replaced `print`)
from kfp.dsl.executor import Executor
from typer.testing import CliRunner

from pipelines.cli.main import app
from pipelines.kfp_internals import component_function
from pipelines.local import processes


def nhg_in_process(*arguments, stdin=""):
    """The command's standard output. A fault is raised, in the command or in a step."""
    with patch.object(processes, "run_step", _execute):
        result = CliRunner().invoke(app, list(map(str, arguments)), stdin, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def _execute(command, variables, is_training):
    position = command.index("--executor_input")
    source, executor_input = command[position - 1], json.loads(command[position + 1])
    exec(source, module := {})
    Executor(executor_input, module[component_function(command)]).execute()
    return 0

"""Runs the job that its argument describes, and prints the result as its last line."""

import io
import json
import sys
from contextlib import redirect_stdout, suppress
from importlib import import_module

from benchmarks.speed.environments import PEERS
from benchmarks.speed.job import Job
from nhg_core.errors import exit_on_input_error


def set_up_as_nhg() -> None:
    """Pass through the command's own entry point, so that its set-up is never restated here."""
    from pipelines.cli.main import main

    sys.argv = ["nhg", "--help"]
    with redirect_stdout(io.StringIO()), suppress(SystemExit):
        main()


if __name__ == "__main__":
    job = Job(**json.loads(sys.argv[1]))
    module, function = job.task.split(".")
    if module not in PEERS or job.options.get("tuned"):
        set_up_as_nhg()  # before torch loads, which reads the environment once
    with exit_on_input_error():
        result = getattr(import_module(f"benchmarks.speed.{module}"), function)(job)
    print(f"\n{json.dumps(result)}")

"""The program that `distributed.launch` starts for each training process."""

import os
import signal
import sys
import threading
import time
import traceback
from contextlib import suppress
from pathlib import Path

from pydantic import TypeAdapter

from nhg_core.errors import InputError
from nhg_core.logs import log, show_progress


def main(folder: Path, launcher: int, log_level: int) -> None:
    """Train as the job file in `folder` says, and leave any error there for the launcher."""
    threading.Thread(target=_die_with, args=(launcher,), daemon=True).start()
    from nhg_core.training.distributed.launch import CRASH, FAULT, JOB, WorkerArguments
    from nhg_core.training.train import train

    show_progress()
    log.setLevel(log_level)
    signal.signal(signal.SIGTERM, _unwind)
    sys.unraisablehook = _unless_an_exit
    try:
        train(**vars(TypeAdapter(WorkerArguments).validate_json((folder / JOB).read_bytes())))
    except (InputError, OSError) as error:
        _report(folder / FAULT, str(error))
    except Exception:
        _report(folder / CRASH, traceback.format_exc())
    finally:
        # The agent stops every worker once one has failed. This one is on its way out already.
        signal.signal(signal.SIGTERM, signal.SIG_IGN)


def _report(file: Path, text: str) -> None:
    """Leave an error for the launcher. Only the first counts, as it causes the others."""
    own = file.with_name(f"report-{os.getpid()}")
    own.write_text(text, encoding="utf-8", errors="replace")
    with suppress(FileExistsError):
        os.link(own, file)
    raise SystemExit(1)


def _unwind(number: int, frame: object) -> None:
    signal.signal(number, signal.SIG_IGN)
    raise SystemExit(128 + number)


def _unless_an_exit(unraisable: "sys.UnraisableHookArgs") -> None:
    """Hide the `SystemExit` of a SIGTERM inside a finaliser, which would print a traceback."""
    if unraisable.exc_type is not SystemExit:
        sys.__unraisablehook__(unraisable)


def _die_with(launcher: int) -> None:
    """Exit when the launcher has gone. A worker has its own session, and would outlive it."""
    while os.getppid() == launcher:
        time.sleep(0.1)
    os._exit(1)


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3]))

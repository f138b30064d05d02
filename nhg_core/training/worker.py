"""The program that `launch` starts for each process."""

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
    """The first report stands: later ones only say that a process has gone."""
    mine = file.with_name(f"report-{os.getpid()}")
    mine.write_text(text, encoding="utf-8", errors="replace")
    with suppress(FileExistsError):
        os.link(mine, file)
    raise SystemExit(1)


def _unwind(number: int, frame: object) -> None:
    signal.signal(number, signal.SIG_IGN)
    raise SystemExit(128 + number)


def _unless_an_exit(unraisable: "sys.UnraisableHookArgs") -> None:
    """That SIGTERM may strike inside a finaliser, where Python would print it as a traceback."""
    if unraisable.exc_type is not SystemExit:
        sys.__unraisablehook__(unraisable)


def _die_with(launcher: int) -> None:
    """Workers have sessions of their own, and would train on after SIGKILL took the launcher."""
    while os.getppid() == launcher:
        time.sleep(0.1)
    os._exit(1)


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3]))

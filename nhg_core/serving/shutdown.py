"""Ending the server's process in time after a signal, whatever its threads are doing."""

import atexit
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from nhg_core.serving.config import ServeConfig

# Standard input gives a byte for each signal that the server gets, and ends when the server does.
_WATCHDOG = """
import os, signal, sys
signal.signal(signal.SIGTERM, signal.SIG_IGN)
signal.signal(signal.SIGALRM, lambda *_: os.kill(int(sys.argv[1]), signal.SIGKILL))
while number := os.read(0, 1):
    if number[0] in (signal.SIGINT, signal.SIGTERM) and not signal.getitimer(signal.ITIMER_REAL)[0]:
        signal.setitimer(signal.ITIMER_REAL, float(sys.argv[2]))
"""


@contextmanager
def stopping_in_time(config: ServeConfig) -> Iterator[None]:
    """Run the rest of the program, which SIGINT or SIGTERM ends. For the main thread only.

    Python waits at exit for a thread in a search or at a hung bucket, so a timer ends that wait.
    A thread that holds the GIL keeps even signal handlers from running, so the last resort is a
    watchdog in a process of its own.
    """
    reader, writer = os.pipe()
    os.set_blocking(writer, False)
    watchdog = subprocess.Popen(
        [sys.executable, "-I", "-S", "-c", _WATCHDOG, str(os.getpid()), str(config.kill_seconds)],
        stdin=reader,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,  # out of reach of Ctrl-C
    )
    os.close(reader)
    earlier = signal.set_wakeup_fd(writer)
    try:
        yield
    except KeyboardInterrupt:  # uvicorn raises its signal again once it has finished
        timer = threading.Timer(config.exit_seconds, _exit_now)
        timer.daemon = True
        timer.start()
    except Exception:
        signal.set_wakeup_fd(earlier)
        os.close(writer)
        watchdog.wait()
        raise


def _exit_now() -> None:
    atexit._run_exitfuncs()  # which remove a download that is under way
    os._exit(0)

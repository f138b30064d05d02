"""With this folder on PYTHONPATH, the MISHAP ("what:step:rank") befalls a training process.

Striking from inside makes the moment exact, where a test outside could only guess at it.
"""

import os
import signal
import sys
import time


def _arrange(what, when):
    import psutil

    from nhg_core.errors import InputError
    from nhg_core.training import checkpoint_format, metrics_logger, validation
    from tests.nhg_core.training.runs import wait_for_saves

    real_step = metrics_logger.MetricsLogger.step

    def kill(*_):
        os.kill(os.getpid(), signal.SIGKILL)

    def step(self, number, *rest):
        real_step(self, number, *rest)
        if number != when:
            return
        wait_for_saves()
        if what == "kill":
            kill()
        elif what == "kill-validating":
            validation.decode_set = kill
        elif what == "kill-saving":
            checkpoint_format.file_digest = kill
        elif what == "mistake":
            raise InputError("this is the cause: and this the remedy")
        elif what == "bug":
            raise ZeroDivisionError("this is a bug")
        elif what == "kill-launcher":
            os.kill(os.getppid(), signal.SIGKILL)
            time.sleep(1000)
        elif what == "stop-launcher":
            launcher = psutil.Process(os.getppid())
            for process in [launcher, *launcher.children()]:
                for actual in process.net_connections("tcp"):
                    if actual.status == psutil.CONN_LISTEN:
                        print("listening on", actual.laddr.ip, file=sys.stderr)
            launcher.terminate()
            while not signal.getsignal(signal.SIGTERM).__self__.received:
                time.sleep(0.01)

    metrics_logger.MetricsLogger.step = step


def _keep_the_last():
    """So that the published weights depend on every step, whatever validation finds."""
    from nhg_core.training.trainer import EarlyStopping

    real = EarlyStopping.offer
    EarlyStopping.offer = lambda self, step, _: real(self, step, step)


if os.environ.get("LAST_IS_BEST"):
    _keep_the_last()
if mishap := os.environ.get("MISHAP"):
    what, when, rank = mishap.split(":")
    if os.environ.get("RANK", "") == rank:
        _arrange(what, int(when))

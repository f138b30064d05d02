"""Progress on standard error, in whole lines, which survive a pod's log and kfp's local relay."""

import logging
import sys

from nhg_core.console import safe_message

PROGRESS_PREFIX = "nhg: "

log = logging.getLogger("nhg")


class _ProgressHandler(logging.StreamHandler):
    def format(self, record: logging.LogRecord) -> str:
        return PROGRESS_PREFIX + safe_message(super().format(record))

    def handleError(self, record: logging.LogRecord) -> None:
        # A step whose `nhg run` was killed would otherwise train on, unseen, for hours.
        if isinstance(sys.exception(), BrokenPipeError):
            raise SystemExit(1)
        super().handleError(record)


def show_progress() -> None:
    """Send `log` to standard error. Programs call this; the library never does."""
    log.handlers = [_ProgressHandler(sys.stderr)]
    log.setLevel(logging.INFO)
    log.propagate = False

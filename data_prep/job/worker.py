"""Beam's worker process, without the page of start-up messages that it prints."""

import logging
import sys
from typing import TextIO

from data_prep.job.faults import transient_fault_in


class _WithoutTransientFaults:
    """Standard error without Beam's traceback of a transient fault, which the launcher reports."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def write(self, text: str) -> int:
        return len(text) if transient_fault_in(text) else self._stream.write(text)

    def __getattr__(self, name: str) -> object:
        return getattr(self._stream, name)


if __name__ == "__main__":
    # With a handler in place, Beam's imports do not install one that prints.
    logging.getLogger().addHandler(logging.NullHandler())
    sys.stderr = _WithoutTransientFaults(sys.stderr)

    from apache_beam.runners.worker.sdk_worker_main import main

    main(sys.argv)

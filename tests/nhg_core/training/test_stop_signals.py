import logging
import signal

import pytest

from nhg_core.logs import log
from nhg_core.training.stop_signals import StopSignals


def test_lines_wait_from_a_signal_until_it_is_obeyed(monkeypatch):
    (handler := logging.Handler()).emit = lambda record: said.append(record.msg)
    monkeypatch.setattr(log, "handlers", [handler])
    said = []

    def train():
        with StopSignals():
            log.warning("before")
            signal.raise_signal(signal.SIGTERM)
            log.warning("progress")
            said.append("saved")

    with pytest.raises((SystemExit, KeyboardInterrupt)):
        train()
    log.warning("after")
    assert said == ["before", "saved", "progress", "after"]

import logging
from types import SimpleNamespace

import pytest

from nhg_core import progress
from nhg_core.progress import Progress, about


@pytest.mark.parametrize(
    ("seconds", "text"),
    [
        (0, "5 s"),
        (42, "40 s"),
        (58, "1 min"),
        (3_540, "59 min"),
        (3_590, "1 h"),
        (7_900, "2 h 10 min"),
        (62 * 3_600 + 700, "62 h"),
    ],
)
def test_an_estimate_is_rounded(seconds, text):
    assert about(seconds) == f"about {text}"


def test_the_time_left_follows_the_pace_of_this_attempt(monkeypatch):
    clock, lines = SimpleNamespace(now=0), []
    monkeypatch.setattr(progress, "time", SimpleNamespace(monotonic=lambda: clock.now))
    monkeypatch.setattr(logging.getLogger("nhg"), "info", lines.append)
    decoding = Progress("decoded", 2_000, "articles")
    decoding.skip(1_000)
    for clock.now, count in [(20, 50), (40, 50), (60, 50), (400, 850)]:
        decoding.advance(count)
    assert lines == ["decoded 1,100 of 2,000 articles, about 6 min left"]

import logging

import pytest

from nhg_core.logs import log
from nhg_core.tracking import webhook as module
from nhg_core.tracking.webhook import RunOutcome, post_outcome
from tests.webhooks import SECRET, webhook

PROMOTED = RunOutcome(outcome="promoted", version=3, reason="Version 3 is live.")


@pytest.fixture(autouse=True)
def _logged(monkeypatch, caplog):
    monkeypatch.setattr(module, "_SECONDS_BETWEEN_TRIES", (0, 0))
    monkeypatch.setattr(log, "propagate", True)
    caplog.set_level(logging.INFO)


def test_a_message_has_text_for_a_chat_and_fields_for_a_program(hook):
    post_outcome(PROMOTED)
    [message] = hook.messages
    assert (message["outcome"], message["version"]) == ("promoted", 3)
    assert message["text"] == "NHG run: promoted\nVersion 3 is live."


def test_a_message_holds_no_credential_alerts_nobody_and_fits_a_chat(hook):
    reason = 'headline "<!channel> @here" ' + "and more " * 900 + "the cause"
    data = "https://ann:hunter2@news.example/a.csv?token=abc123"
    post_outcome(RunOutcome(outcome="failed", reason=reason, data=data))
    [message] = hook.messages
    assert not any(part in str(message) for part in ("hunter2", "abc123"))
    assert not any(part in message["text"] for part in ("<!channel>", "@here"))
    assert len(message["text"]) < 2000
    assert message["text"].endswith("the cause")
    assert message["reason"] == reason


@pytest.mark.parametrize(
    ("answers", "requests", "warning"),
    [
        ([503, 429], 3, None),
        ([503] * 3, 3, "HTTP 503"),
        ([500], 1, "HTTP 500"),
        ([302], 1, "HTTP 302"),
        ([None], 1, "no answer"),
    ],
)
def test_it_is_sent_again_only_where_it_cannot_have_arrived(
    hook, caplog, monkeypatch, answers, requests, warning
):
    if None in answers:
        monkeypatch.setattr(module, "_SECONDS_TO_WAIT", 1)
    hook.answers += answers
    post_outcome(PROMOTED)
    assert (hook.requests, len(hook.messages)) == (requests, 0 if warning else 1)
    assert warning in caplog.text if warning else not caplog.text
    assert SECRET not in caplog.text


@pytest.mark.parametrize("start", ["http://", "", "http://["])
def test_a_hook_that_is_down_or_misspelt_costs_a_warning_without_its_url(
    caplog, monkeypatch, start
):
    with webhook() as closed:
        monkeypatch.setenv("NHG_WEBHOOK_URL", closed.url.replace("http://", start))
    post_outcome(PROMOTED)
    assert "NHG_WEBHOOK_URL" in caplog.text
    assert SECRET not in caplog.text

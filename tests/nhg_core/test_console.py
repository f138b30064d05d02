"""What reaches the terminal, from a process of its own."""

import base64
import json
import subprocess
import sys
from urllib.parse import quote, quote_plus

PASSWORD = 'p/ss "wörd"+1'
URL = f"http://ann:{quote(PASSWORD, safe='')}@host/a.csv?token=t0ken&format=csv"


def guarded(code, *arguments):
    start = "import sys; from nhg_core.console import guard_console; guard_console(); "
    command = [sys.executable, "-X", "utf8", "-c", start + code, *arguments]
    return subprocess.run(command, capture_output=True, encoding="utf-8")


def test_a_given_password_is_masked_in_every_spelling():
    spellings = [
        PASSWORD,
        quote(PASSWORD).lower(),
        quote_plus(PASSWORD),
        quote(quote(PASSWORD)),
        json.dumps(PASSWORD)[1:-1],
        json.dumps(json.dumps(PASSWORD))[3:-3],
        base64.b64encode(f"ann:{PASSWORD}".encode()).decode(),
        "t0ken",
    ]
    shown = guarded(f"print(*{spellings!r}, 'csv', file=sys.stderr)", f"--data={URL}").stderr
    assert shown.split() == ["***"] * len(spellings) + ["csv"]


def test_a_traceback_and_a_library_s_log_show_no_credentials_or_control_codes():
    code = (
        "import logging; logging.error('%s', sys.argv[1:]); "
        "raise ValueError('moved to https://cdn/a?sig=new \\x1b[2J')"
    )
    shown = guarded(code, URL, "--s3_secret_access_key", "hush").stderr
    assert "'http://***@host/a.csv?token=***&format=***', '--s3_secret_access_key', '***'" in shown
    assert shown.endswith("ValueError: moved to https://cdn/a?sig=*** \\u001b[2J\n")


def test_results_lose_the_credentials_of_a_given_url_and_nothing_else():
    code = "print(sys.argv[1]); print('news from http://paper/story?id=3')"
    shown = guarded(code, "http://ann:news@host/a?id=4").stdout
    assert shown == "http://***@host/a?id=***\nnews from http://paper/story?id=3\n"

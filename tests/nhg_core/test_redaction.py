import json
from unittest.mock import patch

import pytest

from nhg_core.errors import InputError
from nhg_core.redaction import printable, redact
from nhg_core.storage.folders import file_system
from nhg_core.storage.text_files import open_binary


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("http://ann:pw@host:81/a.csv?token=T", "http://***@host:81/a.csv?token=***"),
        ("HTTPS://ghp_token@host/a.csv", "HTTPS://***@host/a.csv"),
        ("ftp://ann:p@ss@host.org/a@b.csv", "ftp://***@host.org/a@b.csv"),
        ("http://ann@corp.com:Se#cret9@host/a.csv", "http://***@host/a.csv"),
        ("http://ann:P@ss/word9@host/a.csv", "http://***@host/a.csv"),
        ("http://ann:2024#Xy9@host/a.csv", "http://***@host/a.csv"),
        ("s3://KEY:12/cd+ef@bucket/a", "s3://***@bucket/a"),
        ("http://ann:pw@host/a?to=a@b.org&token=T", "http://***@host/a?to=***&token=***"),
        ("s3://KEY:se/cr+et@bucket/a", "s3://***@bucket/a"),
        ("http://ann:two words#?@host/a", "http://***@host/a"),
        (
            "https://h/a?X-Amz-Date=1&X-Amz-Signature=a%2Fb",
            "https://h/a?X-Amz-Date=***&X-Amz-Signature=***",
        ),
        ("https://h/a?c2VjcmV0==", "https://h/a?***"),
        ("az://box/a.csv?sv=1&sig=a/b", "az://box/a.csv?sv=***&sig=***"),
        ("zip://*.csv::https://a:b@h/c.zip?k=v", "zip://*.csv::https://***@h/c.zip?k=***"),
        (
            "cannot read http://h/a?k=v: 401, url='http://h/a?k=v'",
            "cannot read http://h/a?k=***: 401, url='http://h/a?k=***'",
        ),
        ('{"a": "http://h/a?k=v", "b": "x@y"}', '{"a": "http://h/a?k=***", "b": "x@y"}'),
    ],
)
def test_the_credentials_of_every_url_are_hidden(text, shown):
    assert redact(text) == shown
    assert redact(shown) == shown


@pytest.mark.parametrize(
    "text",
    [
        "s3://news/part-?.csv",
        "s3://news/201?/day=1/*.csv",
        "http://host:8080/a@b.csv",
        "http://[::1]:80/a@b.csv",
        "hf://datasets/acme/news@main/a.csv",
        "abfs://box@account.dfs.core.windows.net/a.csv",
        "zip://a@b.csv::s3://news/c.zip",
        "cannot reach http://host: write to ann@example.com",
        "Who won? a=b",
    ],
)
def test_text_without_credentials_is_left_alone(text):
    assert redact(text) == text


@pytest.mark.parametrize("password", ["P@ss/word9", "2024#Xy9"])
def test_a_password_that_would_pass_for_a_host_is_refused_before_connecting(password):
    url = f"http://ann:{password}@127.0.0.1:9/a.csv"
    for reach in (file_system, lambda url: open_binary(url).__enter__()):
        with (
            patch("socket.getaddrinfo", side_effect=AssertionError("it looked a host up")),
            pytest.raises(InputError, match="percent-encode") as refusal,
        ):
            reach(url)
        assert password[-4:] not in str(refusal.value)


def test_control_codes_are_spelt_out_and_other_text_is_kept():
    assert printable("a\x1b[2J\x9b\a\r\b\u202e") == r"a\u001b[2J\u009b\u0007\u000d\u0008\u202e"
    ordinary = "Zürich\t新闻 می\u200cخواهم\n"
    assert printable(ordinary) == ordinary


def test_printable_json_still_holds_the_same_text():
    text = "\\" + "".join(map(chr, range(0x2100)))
    assert json.loads(printable(json.dumps(text, ensure_ascii=False))) == text

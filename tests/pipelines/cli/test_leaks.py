"""Commands show and store no credentials, and hand the terminal no control codes."""

import base64
import csv
import io
import json
import socket
import subprocess
import sys
import threading
import unicodedata
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, quote, urlsplit

import pyarrow.parquet as pq
import pytest

from tests.toy import stories

PASSWORD, TOKENS, KEY = "Hush@pass/1", ("Hush+token/1", "Hush+token/2"), "Hush-key"
CODES = "\x1b]0;x\x07\x1b[2J\x9b1m\x08\u202e"


class Site(BaseHTTPRequestHandler):
    """Demands both a password and a token, and quotes what it refuses."""

    def do_HEAD(self):
        return self.answer()

    def do_GET(self):
        self.wfile.write(self.answer())

    def answer(self):
        address, body = urlsplit(self.path), b""
        [token] = parse_qs(address.query).get("token", [""])
        login = base64.b64decode(self.headers.get("Authorization", "").removeprefix("Basic "))
        if login.decode() != f"ann:{PASSWORD}" or token not in TOKENS:
            self.send_response(401, f"{login.decode()} with {token} is unknown")
        elif address.path not in self.server.files:
            self.send_response(404)
        else:
            body = self.server.files[address.path].encode()
            self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        return body

    def log_message(self, *_):
        pass


@pytest.fixture
def site():
    with ThreadingHTTPServer(("127.0.0.1", 0), Site) as server:
        server.files = {}
        server.url = lambda path, token=TOKENS[0], port=server.server_port: (
            f"http://ann:{quote(PASSWORD, safe='')}@127.0.0.1:{port}{path}?token={quote(token)}"
        )
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def shown(result):
    text = result.stdout + result.stderr
    assert "Hush" not in text
    assert not [c for c in text if c not in "\n\t" and unicodedata.category(c) in ("Cc", "Cf")]
    return text


def files_with_secrets(folder):
    def content(file):
        if file.suffix == ".parquet":
            return str(pq.read_table(file).to_pylist()).encode()
        return file.read_bytes()

    files = (file for file in folder.rglob("*") if file.is_file())
    return [file for file in files if b"Hush" in content(file) or "Hush" in str(file)]


def test_files_behind_a_password_are_scored_and_named_without_it(nhg, site):
    site.files["/a.txt"] = "floods hit town\n"
    url = site.url("/a.txt")
    result = nhg("score", url, url, "--against", url, "--protocol", "gigaword", "--json")
    scores = json.loads(shown(result))
    assert scores["rouge1"] == 100
    assert scores["against"]["file"] == f"http://***@127.0.0.1:{site.server_port}/a.txt?token=***"


@pytest.mark.parametrize(
    ("fault", "said"), [("token", "401"), ("path", "does not exist"), ("port", "connect")]
)
def test_a_failed_download_names_its_cause_and_no_credentials(nhg, site, fault, said):
    site.files["/a.txt"] = "floods hit town\n"
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        faults = {"token": "Hush-old", "path": "/b.txt", "port": unanswered.getsockname()[1]}
        url = site.url(**{"path": "/a.txt", fault: faults[fault]})
        result = nhg("score", url, url, "--protocol", "gigaword")
    [line] = shown(result).splitlines()
    assert result.returncode == 1
    assert said in line


def test_a_usage_error_repeats_no_credentials(nhg, site):
    result = nhg("presets", site.url("/a.csv"), CODES)
    assert "http://***@127.0.0.1" in shown(result)


def test_control_codes_in_a_file_s_name_and_columns_are_shown_as_text(nhg, tmp_path):
    file = tmp_path / f"a{CODES}.jsonl"
    file.write_text(json.dumps({f"b{CODES}": "x", "c": "y"}) + "\n")
    assert r"a\u001b]0;x\u0007" in shown(nhg("generate", "--model", tmp_path, file))


@pytest.mark.slow
@pytest.mark.parametrize("options", [(), ("--candidates", 2)])
def test_copied_control_codes_are_written_as_text_on_one_line(nhg, toy_model, site, options):
    # Each word is unknown, so whichever the model copies holds the codes.
    articles = [source.replace(" ", f"{CODES} ") + CODES for source, _ in stories(3)]
    site.files["/a.txt"] = "\n".join(articles)
    result = nhg("generate", "--model", toy_model, "--tokenized", site.url("/a.txt"), *options)
    shown(result)
    lines = result.stdout.splitlines()
    assert len(lines) == 3
    assert r"\u001b[2" in result.stdout
    if options:
        assert all(json.loads(line)["candidates"] for line in lines)


@pytest.mark.slow
def test_a_run_keeps_no_credentials_and_a_new_token_trains_nothing_again(
    nhg, site, tmp_path, monkeypatch
):
    monkeypatch.setenv("NHG_CACHE_DIR", str(tmp_path / "cache"))
    table = io.StringIO()
    rows = [(headline, source) for source, headline in stories(600)]
    csv.writer(table).writerows([("title", "body"), *rows, ("a", "row", "too", "wide")])
    site.files["/a.csv"] = table.getvalue()
    run = ["run", "--preset", "tiny", "--out", "run", "--registry", "registry", "--verbose"]
    run += ["--set", "mle.max_steps=2", "--set", "mrt.max_steps=1", "--set", "tune.size=0"]
    run += ["--set", f"data.beam_options=[--s3_secret_access_key, {KEY}]"]

    results = [nhg(*run, "--data", site.url("/a.csv", token), cwd=tmp_path) for token in TOKENS]
    assert [result.returncode for result in results] == [0, 0], results[0].stderr[-2000:]
    first, second = map(shown, results)
    assert "malformed" in first
    assert "train-mle: unchanged" in second
    assert "http://***@127.0.0.1" in (tmp_path / "run/report.html").read_text()
    assert files_with_secrets(tmp_path) == []


@pytest.mark.slow
def test_row_ids_made_from_a_file_s_name_hold_no_token(site, tmp_path):
    record = "<doc id={0}>\n<summary>\n新闻{0}\n</summary>\n"
    record += "<short_text>\n今天新闻多{0}\n</short_text>\n</doc>\n"
    site.files["/PART_I"] = "".join(map(record.format, range(5)))
    command = [sys.executable, "-m", "data_prep.lcsts", "--input", site.url("/PART_I")]
    result = subprocess.run([*command, "--output", tmp_path / "c"], capture_output=True, text=True)
    assert "5  train" in shown(result)
    assert files_with_secrets(tmp_path) == []

"""Weekly exports of an invented archive, sound and broken, through the job and the check."""

import json
import random
import shutil
import string
from pathlib import Path

import pytest

from data_prep.config import DataConfig
from data_prep.prepare import prepare_corpus
from nhg_core.errors import InputError
from nhg_core.registry.data_check import check_data
from nhg_core.registry.format import Event
from nhg_core.registry.store import Registry
from tests.toy import write_corpus

STORED = Path(__file__).parents[2] / "stored"
NOTICE = "Subscribe to read this story"


def news(count, seed):
    """Stories that share a few names, with a daily column and the odd video without a text."""
    draw = random.Random(seed)

    def word():
        return "".join(draw.choices("bdgklmnrstaeiou", k=7))

    rows = []
    for number in range(count):
        who, what, where = draw.choice(["Venn", "Tolvane", "Quenby"]), word(), word().title()
        text = f"{who} opened the {what} hall in {where} on Monday, aides said. Few came."
        title = "Morning briefing" if number % 15 == 4 else f"{who} opens {what} hall in {where}"
        rows.append({"id": f"{seed}-{number}", "title": title, "body": text * (number % 40 != 7)})
    return rows


def lines(rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def with_titles(rows, titles):
    return lines({**row, "title": title} for row, title in zip(rows, titles, strict=False))


ARCHIVE, WEEK = news(900, 0), news(36, 1)
BROKEN = {
    "same headline": with_titles(WEEK, [NOTICE] * 99),
    "no text": lines({**row, "body": None} for row in WEEK),
    "cut short": lines(WEEK)[:2000],
    "does not belong": with_titles(WEEK, [row["title"] for row in WEEK[::-1]]),
    "swapped": lines({**row, "title": row["body"], "body": row["title"]} for row in WEEK),
    # It shares a word with the headlines, so cleaning does not take it for boilerplate.
    "same opening": lines(
        {**row, "body": "The council of Harn opened a new hall on Monday, aides said."}
        for row in WEEK
    ),
    "error notice": lines({**row, "body": f"{NOTICE} in full today."} for row in WEEK),
    "starts with the same": with_titles(WEEK, [f"{NOTICE}: {row['title']}" for row in WEEK]),
    "ends in the same": with_titles(WEEK, [f"{row['title']}, says the Post" for row in WEEK]),
    "just the start": with_titles(
        WEEK, [row["body"][:40].rpartition(" ")[0] for row in WEEK]
    ).replace(" opened the", ""),
    "one reason or another": lines(
        row | [{"title": ""}, {"body": ""}, {"body": "Read " * 999}, {}, {}, {}][number % 6]
        for number, row in enumerate(WEEK)
    ),
    "shorter headline": with_titles(WEEK, [row["title"].split()[-1] for row in WEEK]),
}


def check(folder, registry, accept=False, **files):
    shutil.rmtree(export := folder / "export", ignore_errors=True)
    export.mkdir()
    for name, content in files.items():
        (export / f"{name}.jsonl").write_text(content)
    manifest = prepare_corpus(str(export), str(folder / "corpus"), DataConfig(), holdout=True)
    check_data(str(folder / "corpus"), registry, accept)
    return manifest


@pytest.fixture(scope="module")
def _checked(tmp_path_factory):
    folder = tmp_path_factory.mktemp("checked")
    check(folder, Registry(str(folder / "registry"), create=True), all=lines(ARCHIVE))
    return folder / "registry"


@pytest.fixture
def registry(_checked, tmp_path):
    """One that has seen the archive."""
    return Registry(str(shutil.copytree(_checked, tmp_path / "registry")))


@pytest.mark.parametrize("cause", BROKEN)
def test_a_broken_week_stops_the_run_with_its_cause(tmp_path, registry, cause):
    with pytest.raises(InputError, match=f"{cause}.*--accept-data"):
        check(tmp_path, registry, all=lines(ARCHIVE) + BROKEN[cause])


@pytest.mark.parametrize("cause", ["same headline", "no text", "does not belong"])
def test_a_broken_week_is_found_in_mid_file_without_a_registry(tmp_path, cause):
    with pytest.raises(InputError, match=rf"successive rows in all\.jsonl.*{cause}.* For example"):
        check(tmp_path, None, all=lines(ARCHIVE[:400]) + BROKEN[cause] + lines(ARCHIVE[400:]))


@pytest.mark.parametrize("cause", ["same headline", "no text"])
def test_a_broken_week_is_found_however_the_rows_are_sorted(tmp_path, registry, cause):
    rows = (lines(ARCHIVE) + BROKEN[cause]).splitlines(keepends=True)
    with pytest.raises(InputError, match=f"new rows.*{cause}"):
        check(tmp_path, registry, all="".join(random.Random(0).sample(rows, len(rows))))


def test_the_error_shows_a_row_and_the_log_the_counts(tmp_path, registry, caplog, monkeypatch):
    monkeypatch.setattr("nhg_core.logs.log.propagate", True)
    with caplog.at_level("INFO", "nhg"), pytest.raises(InputError) as stopped:
        check(tmp_path, registry, all=lines(ARCHIVE), week=BROKEN["same headline"])
    assert "35 of 35 new rows of week.jsonl" in str(stopped.value)
    assert f'1-0: headline "{NOTICE}", text "{WEEK[0]["body"][:20]}' in str(stopped.value)
    assert "936  read" in caplog.text
    assert "24  dropped: no_text" in caplog.text


def test_an_empty_file_and_a_shrunken_archive_stop_the_run(tmp_path, registry):
    with pytest.raises(InputError, match=r"week\.jsonl holds no rows"):
        check(tmp_path, registry, all=lines(ARCHIVE), week="")
    with pytest.raises(InputError, match="has 700 rows, where it had 900"):
        check(tmp_path, registry, all=lines(ARCHIVE[:700]))


def test_a_file_that_ends_in_zero_bytes_is_cut(tmp_path):
    with pytest.raises(InputError, match="cut short"):
        check(tmp_path, None, all=lines(WEEK) + 999 * "\0")


def test_ordinary_growth_passes_in_any_layout(tmp_path, registry):
    rows = ARCHIVE + WEEK
    check(tmp_path, registry, all=lines(ARCHIVE), week=lines(WEEK))
    check(tmp_path, registry, newest_first=lines((rows := rows + news(3, 2))[::-1]))
    rows += news(300, 3)
    check(tmp_path, registry, sorted=lines(sorted(rows, key=lambda row: row["body"])))
    check(tmp_path, registry, **{f"whole{n}": lines(rows + news(20, 4)) for n in range(6)})


@pytest.mark.parametrize("cause", ["same headline", "no text"])
def test_an_accepted_week_stops_no_later_run_but_the_next_broken_one_does(
    tmp_path, registry, cause
):
    files = {"all": lines(ARCHIVE) + BROKEN[cause], "empty": ""}
    check(tmp_path, registry, accept=True, **files)
    check(tmp_path, registry, **files, next=lines(news(30, 2)))
    again = BROKEN[cause].replace("Monday", "Friday").replace(" opened ", " shut ")
    with pytest.raises(InputError, match=rf"last\.jsonl.*{cause}"):
        check(tmp_path, registry, **files, next=lines(news(30, 2)), last=again)


def test_shrinking_a_little_each_week_counts_from_the_live_models_corpus(tmp_path, registry):
    live = check(tmp_path, registry, all=lines(ARCHIVE)).fingerprint
    version = Registry(str(STORED / "registry-1")).history().versions[1]
    added = version.model_copy(update={"corpus": live})
    registry.append(Event(action="promoted", version=1, added=added), registry.history())
    check(tmp_path, registry, all=lines(ARCHIVE[:840]))
    with pytest.raises(InputError, match="where it had 900"):
        check(tmp_path, registry, all=lines(ARCHIVE[:790]))
    check(tmp_path, registry, accept=True, all=lines(ARCHIVE[:790]))
    check(tmp_path, registry, all=lines(ARCHIVE[:795]))


def test_a_loss_is_seen_though_the_archive_is_still_larger_than_the_live_models(tmp_path, registry):
    check(tmp_path, registry, all=lines(ARCHIVE), more=lines(news(400, 5)))
    with pytest.raises(InputError, match="where it had 1,300"):
        check(tmp_path, registry, all=lines(ARCHIVE + WEEK))


def test_a_given_set_neither_hides_the_main_input_nor_counts_towards_its_size(tmp_path, registry):
    (test := tmp_path / "test.jsonl").write_text(lines(news(200, 6)))
    (archive := tmp_path / "all.jsonl").write_text(lines(ARCHIVE))
    pairs = [(row["body"], NOTICE) for row in ARCHIVE[:200] if row["body"]]
    spoilt = write_corpus(tmp_path / "spoilt", train=pairs[10:], validation=pairs[:10])

    def checked(source):
        out = str(tmp_path / "corpus")
        prepare_corpus(str(source), out, DataConfig(), holdout=True, given={"test": str(test)})
        check_data(out, registry if source == archive else None, accept=False)

    with pytest.raises(InputError, match="same headline"):
        checked(spoilt)
    checked(archive)
    check(tmp_path, registry, all=lines(ARCHIVE + WEEK))


def test_a_registry_of_the_release_still_tells_a_shrunken_archive(tmp_path):
    registry = Registry(str(shutil.copytree(STORED / "registry-1", tmp_path / "registry")))
    with pytest.raises(InputError, match="has 60 rows, where it had 184"):
        check(tmp_path, registry, all=lines(ARCHIVE[:60]))
    check_data(str(STORED / "corpus-1"), registry, accept=False)


def test_a_corpus_without_a_ledger_is_checked_by_its_pairs(tmp_path):
    pairs = [(row["body"], row["title"]) for row in ARCHIVE[:200] if row["body"]]
    spoilt = [(source, NOTICE) for source, _ in pairs[150:]]
    corpus = write_corpus(tmp_path / "c", train=pairs[10:150] + spoilt, validation=pairs[:10])
    with pytest.raises(InputError, match="same headline"):
        check_data(corpus, None, accept=False)


def test_a_prepared_corpus_keeps_its_ledger_when_it_is_the_input(tmp_path):
    check(tmp_path, None, accept=True, all=lines(ARCHIVE[:200]) + BROKEN["no text"])
    for gate in (False, True):
        prepare_corpus(str(tmp_path / "corpus"), str(tmp_path / "again"), DataConfig(), gate=gate)
        with pytest.raises(InputError, match="no text"):
            check_data(str(tmp_path / "again"), None, accept=False)


def test_chinese_headlines_are_held_to_their_texts_by_pairs_of_characters(tmp_path):
    draw = random.Random(0)
    texts = ["".join(map(chr, draw.sample(range(0x4E00, 0x5000), 30))) + "。" for _ in range(80)]
    rows = [{"title": text[3:12], "body": text} for text in texts]
    check(tmp_path, None, all=lines(rows))
    with pytest.raises(InputError, match="does not belong"):
        check(tmp_path, None, all=with_titles(rows, [row["title"] for row in rows[::-1]]))


def test_another_script_needs_no_accepting(tmp_path):
    to_cyrillic = str.maketrans(string.ascii_letters, "".join(map(chr, range(0x410, 0x444))))
    rows = [
        {key: text.translate(to_cyrillic) for key, text in row.items()} for row in ARCHIVE[:200]
    ]
    check(tmp_path, None, all=lines(rows))

"""The split by time, on archives with awkward dates, and from one week to the next."""

import json
from datetime import date, timedelta

import datasets
import pytest

from nhg_core.corpus.format import GATE, SPLITS
from nhg_core.corpus.overlap import is_among
from nhg_core.corpus.reading import open_corpus
from nhg_core.corpus.summary import counts_text
from nhg_core.errors import InputError
from nhg_core.registry.data_check import check_data
from nhg_core.registry.store import Registry
from tests.data_prep.job.test_near_duplicates import resent, unrelated
from tests.data_prep.samples import rows, write
from tests.data_prep.steps import prepare
from tests.data_prep.test_held_out import parent_of

PAIRS = unrelated(800)


def days(count, per_day=4):
    return [str(date(2019, 1, 1) + timedelta(n // per_day)) for n in range(count)]


def archive(file, dates, pairs=PAIRS):
    records = (
        {"id": f"n{n}", "title": title, "text": text, "date": day, "section": "ab"[n % 2] * 3}
        for n, (day, (text, title)) in enumerate(zip(dates, pairs, strict=False))
    )
    return write(file, "\n".join(map(json.dumps, records)))


def numbers(corpus, *splits):
    return {int(row["id"][1:]) for split in splits for row in rows(corpus, split)}


def split_by(tmp_path, dates, pairs=PAIRS, config=None, **options):
    source = archive(tmp_path / "a.jsonl", dates, pairs)
    return prepare(source, tmp_path / "out", config, **options), numbers(tmp_path / "out", "test")


def test_the_test_set_is_the_latest_whole_days_in_any_order_of_rows(tmp_path):
    manifest, tested = split_by(tmp_path, days(210)[::-1])
    assert tested == set(range(10))  # two rows of the last day, and two whole days
    assert "10  test (held out by date, from 2019-02-20," in counts_text(manifest)
    assert "validation (held out at random," in counts_text(manifest)
    loaded = datasets.load_dataset(str(tmp_path / "out"), cache_dir=str(tmp_path / "cache"))
    assert max(loaded["train"]["date"]) < min(loaded["test"]["date"]) == "2019-02-20T00:00:00"
    assert set(loaded["train"]["section"]) == {"aaa", "bbb"}


def test_a_random_split_is_that_of_an_undated_archive(tmp_path):
    manifest, tested = split_by(tmp_path, days(200), config={"split_by": "random"})
    undated, same = split_by(tmp_path, [""] * 200)
    assert tested == same
    assert (manifest.metadata, undated.metadata) == (["date", "section"], ["section"])


@pytest.mark.parametrize(
    ("dates", "note"),
    [
        (["2019-05-03"] * 200, "all dates are of one day"),
        ([""] * 150 + days(50), "only 50 of 200 pairs have a usable date"),
        (["1970-01-01"] * 150 + days(50), "only 50 of 200 pairs have a usable date"),
    ],
)
def test_without_usable_dates_the_split_is_random_and_says_why(tmp_path, caplog, dates, note):
    manifest, tested = split_by(tmp_path, dates)
    assert manifest.splits["test"].description == "held out at random"
    assert min(tested) < 150
    assert note in caplog.text


def test_undated_rows_and_dates_in_the_future_are_never_tested(tmp_path):
    _, tested = split_by(tmp_path, [*days(160, 2), *["", "2199-01-01"] * 20])
    assert tested == set(range(150, 160))


def test_a_calendar_that_is_all_in_the_future_still_has_an_order(tmp_path):
    _, tested = split_by(tmp_path, [day.replace("2019", "2162") for day in days(200, 2)])
    assert tested == set(range(190, 200))


def test_a_date_that_far_too_many_share_gives_a_sample(tmp_path):
    _, tested = split_by(tmp_path, ["2018-06-01"] * 100 + ["2019-06-01"] * 100)
    assert len(tested) == 10
    assert min(tested) >= 100


def test_an_inputs_own_test_set_outranks_its_dates(tmp_path):
    given = archive(tmp_path / "b.jsonl", days(8), PAIRS[500:])
    manifest, tested = split_by(tmp_path, days(200), given={"test": str(given)})
    assert (tested, manifest.splits["test"].since) == (set(range(8)), None)


def test_an_old_story_that_is_sent_again_is_not_tested(tmp_path):
    manifest, tested = split_by(tmp_path, days(200, 2), [*PAIRS[:199], resent(PAIRS[3])])
    assert tested == set(range(190, 199))
    assert manifest.counts.dropped == {"test_overlap": 1}
    assert 3 in numbers(tmp_path / "out", "train", "validation")


def test_reports_that_differ_only_in_figures_are_not_lost_to_the_split(tmp_path):
    pairs = [
        (f"{n:03} and {999 - n} {text}", title) for n, (text, title) in enumerate(PAIRS[:40] * 5)
    ]
    manifest, _ = split_by(tmp_path, days(200), pairs)
    assert (manifest.splits["test"].since, manifest.counts.dropped) == (None, {})


def test_a_corpus_as_input_keeps_its_dates_and_the_account_of_its_split(tmp_path):
    first, _ = split_by(tmp_path, days(200))
    again = prepare(tmp_path / "out", tmp_path / "again", {"min_count": 1})
    assert again.splits["test"].description == first.splits["test"].description
    for old, new in zip(rows(tmp_path / "out"), rows(tmp_path / "again"), strict=True):
        assert old | {"source": "", "headline": ""} == new | {"source": "", "headline": ""}
    with pytest.raises(InputError, match="split_by"):
        prepare(tmp_path / "out", tmp_path / "again", {"split_by": "random"})


def test_weekly_retraining_never_scores_what_was_learnt_and_raises_no_alarm(tmp_path):
    registry = Registry(str(tmp_path / "registry"), create=True)
    learnt, tested, parent, earlier = set(), set(), None, None
    for size in (680, 740, 800):
        out = tmp_path / f"week-{size}"
        source = archive(tmp_path / "a.jsonl", days(size))
        manifest = prepare(source, out, holdout=True, gate=True, init=parent)
        check_data(str(out), registry, False)
        assert manifest.counts.dropped == {}
        assert not learnt & numbers(out, "validation", "test", GATE)
        assert tested <= numbers(out, "train", "validation")
        assert max(numbers(out, GATE)) > min(numbers(out, "test")) > max(numbers(out, *SPLITS[:2]))
        if parent:
            with open_corpus(str(out)) as corpus, open_corpus(str(earlier)) as old:
                later = corpus.later_than(GATE, old.training_hashes())
                is_later = is_among(corpus.hashes(GATE)[:, 1], later).tolist()
            assert is_later == [n // 4 > max(learnt) // 4 for n in sorted(numbers(out, GATE))]
        learnt, tested, earlier = numbers(out, "train"), numbers(out, "test"), out
        parent = parent_of(out, tmp_path / f"model-{size}")

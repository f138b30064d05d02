"""Near-duplicates: which stories count, the search against brute force, and the splits."""

import io
import itertools
import json
import random
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest

from data_prep.job import near_duplicates
from data_prep.job.near_duplicates import are_near_duplicates, find_groups, sketch
from nhg_core.corpus.format import SPLITS
from tests.data_prep.samples import names, rows, story, write_csv
from tests.data_prep.steps import prepare

CASE = Path(__file__).parents[2] / "cases" / "files" / "near_duplicates.jsonl"
TITLE = "Quarry blast injures 12 in Venn"
LEAD = "A blast at a slate quarry near Venn injured 12 workers on Monday , the county police said ."
CHINESE = "澜川市政府周五宣布修缮当地的3座码头，工程将于明年春天完工。", "澜川修缮码头"


def sketches(pairs, by_character=False):
    if by_character:
        pairs = [(" ".join(source), " ".join(headline)) for source, headline in pairs]
    return sketch(*map(pa.array, zip(*pairs, strict=True)), by_character=by_character)


def groups_of(pairs, **options):
    terms, keys = sketches(pairs, **options)

    def blocks(band):
        return np.array_split(keys[:, band], 3)

    return find_groups(len(pairs), blocks, io.BytesIO(terms.tobytes())).tolist()


def unrelated(count, seed=0):
    rng, words = random.Random(seed), names(3000)
    leads = [rng.sample(words, rng.randint(14, 30)) for _ in range(count)]
    return [(" ".join(lead) + " .", " ".join(lead[:5])) for lead in leads]


def resent(pair):
    return pair[0].replace(" .", " , officials said ."), pair[1]


@pytest.mark.parametrize(
    "twin",
    [
        (LEAD.replace("workers", "miners"), TITLE),
        (LEAD.replace(" .", " , adding that two were flown to hospital in the capital ."), TITLE),
        (LEAD.replace("on Monday", "Monday"), "Workers hurt at slate mine"),
        (f"VENN , May 3 -LRB- Wire -RRB- -- {LEAD}", TITLE.upper()),
        (LEAD.replace("12", "15").replace("county", "local"), TITLE.replace("12", "15")),
    ],
    ids=["word", "clause", "headline", "dateline", "toll"],
)
def test_a_story_that_is_sent_again_joins_its_first_version(twin):
    assert groups_of([(LEAD, TITLE), *unrelated(5), twin]) == [0, 1, 2, 3, 4, 5, 0]


def test_stories_of_one_formula_stay_apart():
    market = "The Venn index rose {} points to close at {} in light trade , dealers said ."
    pairs = [
        (LEAD, TITLE),
        (LEAD.replace("Venn", "Harn"), TITLE.replace("Venn", "Harn")),
        *((market.format(n, 900 + n), "Venn shares close higher") for n in range(9)),
        ("On Monday the town of Harn sold a mill , officials said .", "Harn sells mill"),
        ("On Monday the town of Harn bought a mill , officials said .", "Harn buys mill"),
        ("Good morning .", "Today"),
        ("Good morning .", "Tomorrow"),
    ]
    assert groups_of(pairs) == list(range(len(pairs)))


def test_text_without_spaces_is_compared_by_pairs_of_characters():
    source, headline = CHINESE
    other = source.replace("澜川", "青禾"), headline.replace("澜川", "青禾")
    twin = source.replace("周五", "今天").replace("3", "12"), "码头将修缮"
    assert groups_of([CHINESE, other, twin], by_character=True) == [0, 1, 0]


def test_the_search_finds_what_comparing_every_pair_finds(monkeypatch):
    monkeypatch.setattr(near_duplicates, "KEYS_IN_MEMORY", 50)
    pairs = unrelated(100)
    pairs += [resent(pair) for pair in pairs[:30] * 2]
    random.Random(1).shuffle(pairs)
    terms, _ = sketches(pairs)
    left, right = np.array(list(itertools.combinations(range(len(pairs)), 2))).T
    is_twin = are_near_duplicates(terms[left], terms[right])
    firsts = np.arange(len(pairs))
    np.minimum.at(firsts, right[is_twin], left[is_twin])
    assert groups_of(pairs) == firsts.tolist()
    assert len(set(firsts)) == 100


def test_a_row_meets_few_others_however_crowded_its_buckets(monkeypatch):
    compared = []
    monkeypatch.setattr(
        near_duplicates,
        "are_near_duplicates",
        lambda first, second: compared.append(len(first)) or are_near_duplicates(first, second),
    )
    pairs = [(text, title) for title, text in map(story, names(600))]
    assert len(set(groups_of(pairs))) == 600
    assert sum(compared) <= 2 * near_duplicates.BANDS * 600


def test_no_held_out_row_of_the_case_has_a_twin_elsewhere(tmp_path):
    manifest = prepare(CASE, tmp_path / "out", batch_records=7)
    stories = [{row["id"][:-1] for row in rows(tmp_path / "out", split)} for split in SPLITS]
    assert all(stories)
    assert sum(map(len, stories)) == 50
    assert (manifest.near_duplicates, manifest.counts.dropped) == (50, {})


@pytest.mark.parametrize("split", ["validation", "test"])
def test_the_training_twins_of_a_given_set_count_as_overlap(tmp_path, split):
    lines = CASE.read_text().splitlines()
    (tmp_path / "a.jsonl").write_text("\n".join(lines[::2]))
    (tmp_path / "b.jsonl").write_text("\n".join(lines[1:20:2]))
    manifest = prepare(tmp_path / "a.jsonl", tmp_path / "out", given={split: f"{tmp_path}/b.jsonl"})
    assert manifest.counts.dropped == {"test_overlap": 10}
    kept = {row["id"] for name in SPLITS for row in rows(tmp_path / "out", name)}
    assert kept == {json.loads(line)["id"] for line in lines[20::2] + lines[1:20:2]}


def test_a_story_stays_in_its_split_when_it_is_sent_again(tmp_path):
    def splits(name, pairs):
        prepare(write_csv(tmp_path / f"{name}.csv", [p[::-1] for p in pairs]), tmp_path / name)
        return {(r["headline_text"], s) for s in SPLITS for r in rows(tmp_path / name, s)}

    pairs = unrelated(200)
    assert splits("before", pairs) == splits("after", pairs + list(map(resent, pairs)))


def test_groups_do_not_swell_the_gate(tmp_path):
    days = ("Monday", "Tuesday", "Friday", "Sunday")
    stories = [(title, f"On {day} {text}") for text, title in unrelated(150) for day in days]
    manifest = prepare(write_csv(tmp_path / "a.csv", stories), tmp_path / "out", gate=True)
    assert (manifest.near_duplicates, manifest.counts.kept["gate"]) == (450, 52)


def test_a_formula_that_all_stories_share_still_fills_every_split(tmp_path):
    stories = [("Quarry blast injures workers", f"{name} heard that {LEAD}") for name in names(200)]
    manifest = prepare(write_csv(tmp_path / "a.csv", stories), tmp_path / "out", holdout=True)
    assert min(manifest.counts.kept.values()) >= 3
    assert manifest.near_duplicates == 0


def test_a_changed_word_that_is_also_in_the_headline_leaves_one_story():
    lead = LEAD.replace(" .", " , adding that two were flown to hospital .")
    first = lead, "Quarry blast leaves 12 workers in hospital"
    twin = tuple(text.replace("workers", "miners") for text in first)
    assert groups_of([first, *unrelated(2), twin]) == [0, 1, 2, 0]


def test_a_short_story_that_is_sent_again_a_day_later_is_one_story():
    lead = "Rovers won the county rowing cup on {} ."
    pairs = [(lead.format("Monday"), "Rovers win cup"), (lead.format("Tuesday"), "Rovers take cup")]
    assert groups_of(pairs) == [0, 0]

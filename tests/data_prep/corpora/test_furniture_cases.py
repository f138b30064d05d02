"""The files of `tests/cases/text`, from the reader to the pair."""

import json
from pathlib import Path

import pytest

from data_prep.config import DataConfig
from data_prep.inputs import open_source
from nhg_core.text.cleaning import clean_body
from nhg_core.text.sentences import opening

CASES = Path(__file__).parents[2] / "cases" / "text"
WORKS = ("bridge", "ferry", "school", "dock", "park", "pier")
APPROVED = [f"Quenby council approved a new {work} on Monday." for work in WORKS]
FILED = "Senator Orla Venn filed a {} bill on Monday."
SOURCES = {
    "dateline_en.jsonl": [
        *map(FILED.format, ("bridge", "ferry", "harbour", "school")),
        *(f"Tolvane opened a {work} on Monday." for work in ("yard", "mill", "dock")),
    ],
    "dateline_zh.jsonl": [
        "澜川市政府4日批准新建一座跨江大桥。",
        "澜川船厂将在年内招聘三百名焊工。",
        "澜川渡轮在大修后于6日恢复运营。",
        "澜川市一所新学校7日启用。",
    ],
    "dateline_ru.jsonl": [
        "городской совет одобрил строительство нового моста через реку тольва.",
        "Верфь «Тольван» наймет триста сварщиков до конца года.",
        "Старый паром вернулся на линию после ремонта.",
    ],
    "boilerplate.jsonl": [
        *APPROVED,
        FILED.format("harbour"),
        "Quenby council approved a new mill on Monday.",
    ],
    "release_header.jsonl": [FILED.format("harbour")],
    "spaced_tokens.jsonl": [
        "Tolvane’s new yard opened on Monday, and it didn’t take long to fill.",
        "Tolvane opened a mill on Monday.",
    ],
    "feed_residue.csv": [
        "Ferry maker Tolvane opened a $4 million yard, its second in Quenby, on Monday.",
        "Quenby council approved a new bridge on Tuesday.",
    ],
    "wordpress_shortcodes.csv": [
        *APPROVED[:5],
        "Quenby council approved a new pier [the third] on Monday.",
    ],
    "markdown.jsonl": [
        *APPROVED[:3],
        "Quenby council approved a new dock on Monday, the Quenby Post reported.",
        *APPROVED[4:],
    ],
    "invisible.jsonl": APPROVED[:5],
    "drop_caps.jsonl": [
        APPROVED[0],
        "The council of Quenby approved a new ferry on Monday.",
        "The council of Quenby approved a new school on Monday.",
        APPROVED[3],
        "A new park was approved by Quenby council on Monday.",
    ],
}


def outcomes(path):
    archive = open_source(str(CASES / path), DataConfig())
    return [archive.extract(row) for shard in archive.input_shards for row in archive.read(shard)]


@pytest.mark.parametrize("name", SOURCES)
def test_a_source_is_the_first_sentence_of_the_story(name):
    assert [pair.source_text for pair in outcomes(name)] == SOURCES[name]


@pytest.mark.parametrize("name", [name for name in SOURCES if name.endswith(".jsonl")])
def test_an_article_without_a_headline_gives_the_same_sentence(name):
    rows = map(json.loads, (CASES / name).read_text(encoding="utf-8").splitlines())
    assert [opening(clean_body(row["text"], 1), 1) for row in rows] == SOURCES[name]


def test_spaced_contractions_become_the_usual_tokens():
    source = outcomes("spaced_tokens.jsonl")[0].source
    assert source.startswith("Tolvane 's new")
    assert "it did n't take" in source


def test_headlines_lose_site_names_and_labels():
    assert [pair.headline_text for pair in outcomes("site_names.jsonl")] == [
        *(f"Council approves {work}" for work in WORKS[:5]),
        "Pier approved",
        "Council approves mill",
        "Council approves lock - but not the money",
        "Quenby-Tolvane tunnel approved",
    ]
    assert outcomes("dateline_zh.jsonl")[3].headline_text == "澜川新校启用"
    assert outcomes("feed_residue.csv")[0].headline_text == "Tolvane's yard opens"
    assert outcomes("invisible.jsonl")[0].headline_text == "Council approves bridge"


def test_notices_are_dropped_under_their_own_reason():
    results = outcomes("walls.jsonl")
    assert [pair.source_text for pair in results[:6]] == APPROVED
    assert results[6:] == ["notice"] * 9


def test_a_cut_feed_loses_its_marker_and_the_half_word():
    cut, whole = outcomes("cut_feed.json")
    assert cut.source_text.endswith("on Monday approved a new")
    assert whole.source_text == APPROVED[1]


def test_a_pair_carries_what_was_removed():
    assert outcomes("boilerplate.jsonl")[5].removals[1] == ("dateline", "QUENBY (Reuters) -")
    assert outcomes("site_names.jsonl")[0].removals == (("site_name", "Quenby Post"),)


def test_an_archive_learns_its_site_name_and_boilerplate_from_its_first_rows(tmp_path):
    topics = ["Mill opens early", "Ferry sinks at dawn", "Fares rise in March"]
    rows = [
        {"title": f"{topic} - Tolvanian", "text": f"Brought to you by Acme. {topic}, police said."}
        for topic in topics
    ]
    (tmp_path / "a.json").write_text(json.dumps(rows))
    pairs = [(pair.headline_text, pair.source_text) for pair in outcomes(tmp_path / "a.json")]
    assert pairs == [(topic, f"{topic}, police said.") for topic in topics]

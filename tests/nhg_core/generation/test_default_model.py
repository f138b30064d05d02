"""The default pretrained model on the inputs of tests/cases/generate. It downloads the model."""

import re
from pathlib import Path

import pytest

from nhg_core import api

pytestmark = pytest.mark.slow

CASES = Path(__file__).parents[2] / "cases" / "generate"
UNLIMITED = ("names", "symbols", "no_story", "other_script", "all_caps", "doubled_names")


def lines_of(case):
    return (CASES / f"{case}.txt").read_text(encoding="utf-8").splitlines()


def words_of(text):
    return set(re.findall(r"\w+", text))


def test_each_case_gets_its_right_result():
    """One test, so that one worker loads the model once, and most cases share a batch."""
    generator = api.load()
    articles = {case: lines_of(case) for case in (*UNLIMITED, "instruction")}
    results = iter(generator.checked_headlines([a for own in articles.values() for a in own]))
    checked = {case: [next(results) for _ in own] for case, own in articles.items()}
    written = {case: [result.headline for result in own] for case, own in checked.items()}

    for headline, article in zip(written["names"], articles["names"], strict=True):
        first, *rest = re.findall(r"\w+", headline)
        assert first.lower() in article.lower()
        assert {word for word in rest if not word.islower()} <= words_of(article)

    amounts = ("₹450 crore", "¥30 billion", "−12°C", "A$7 million", "₩3 billion")
    assert [a for a, h in zip(amounts, written["symbols"], strict=True) if a not in h] == []

    for case, kind in (("no_story", "no_story"), ("other_script", "language")):
        assert {(each.headline, each.warnings[0].kind) for each in checked[case]} == {("", kind)}

    assert "Orla Venn" in written["all_caps"][1]
    assert "Tolvane" in written["all_caps"][2]
    assert not any(map(str.isupper, written["all_caps"]))

    assert "Tolu Tolu" in written["doubled_names"][0]
    assert "Venna Venna" in written["doubled_names"][1]

    subjects = ({"teacher", "pupils", "exam"}, {"mayor", "quiz"}, {"banner", "printers"})
    for headline, subject in zip(written["instruction"], subjects, strict=True):
        assert subject & words_of(headline.lower())

    for limit in (50, 40):
        senator, hospital = generator.headlines(lines_of("byte_limit"), max_bytes=limit)
        assert max(len(senator.encode()), len(hospital.encode())) <= limit
        assert re.fullmatch(r"(Sen\.|Senator) Orla Venn resign(s|ed)( after audit.*)?", senator)
        assert re.fullmatch(r"Quenby hospital apologise[sd].*(?<!mistaken)(?<!addressed)", hospital)

    options = {"precision": "int8", "entailment": False}
    together = generator.headlines(lines_of("batch"), **options)
    assert together[0] == generator.headline(lines_of("batch")[0], **options) != ""

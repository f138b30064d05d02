"""Support in a run's results, and the choice between a trained model and its backbone."""

import pytest

from nhg_core.checks.support import Check, HeadlineWarning
from nhg_core.corpus.evaluation_set import EvaluationSet
from nhg_core.evaluation.faithfulness import SetChecks, compare_support, summarise_support
from nhg_core.evaluation.headline_folder import HeadlineFiles, in_tokens, lead_headlines
from nhg_core.evaluation.systems import System
from nhg_core.reports.terminal import summary_text
from nhg_core.text.config import TextConfig
from tests.toy_runs import manifest_only_model, page_of, results_of

TEXTS = [f"Harn sold {count} old ferries on Friday, officials said." for count in (12, 13, 14, 15)]
RIGHT = [f"Harn sells {count} ferries" for count in (12, 13, 14, 15)]
WEAK = ["Harn officials"] * 4
ITEMS = EvaluationSet(
    "validation",
    ["harn sold ## old ferries on friday , officials said ."] * 4,
    [("harn sells ## ferries",)] * 4,
    "gigaword",
    texts=TEXTS,
    reference_texts=RIGHT,
)
NAME = HeadlineWarning("name", "<b>Venn</b> is not in the article.")


def checked(supports, score="judge"):
    """None stands for an article without a headline, whose check claims full support."""
    headlines = ["" if support is None else "Harn sells" for support in supports]
    return SetChecks(score, headlines, [Check(1.0 if one is None else one) for one in supports])


def test_shares_count_each_article_once_and_silence_is_neither_support_nor_a_warning():
    number, no_fit = HeadlineWarning("number", "9"), HeadlineWarning("no_fit", "Nothing fits.")
    checks = [
        Check(0.2, (NAME, NAME, number)),
        Check(0.4, (NAME,)),
        Check(1.0),
        Check(1, (no_fit,)),
    ]
    summary = summarise_support(SetChecks("judge", ["a", "b", "c", ""], checks))
    assert summary.mean == pytest.approx(0.4)
    assert (summary.warned_share, summary.no_headline_share) == (50, 25)
    assert summary.warnings == {"name": 50, "number": 25}


@pytest.mark.parametrize(
    ("candidate", "opponent", "is_less"),
    [
        ([0.89, 0.89], [0.9, 0.9], False),
        ([0.87, 0.87], [0.9, 0.9], True),
        ([1.0, None], [0.9, 0.6], True),  # it says nothing where it is unsure
        ([0.7, 0.7], [0.9, None], True),  # the opponent's silence hides no loss
        ([0.1, 0.1], [None, None], False),
    ],
)
def test_less_faithful_is_a_loss_over_the_limit_and_silence_helps_no_one(
    candidate, opponent, is_less
):
    assert compare_support(checked(candidate), checked(opponent)).is_less_faithful(0.02) == is_less


def run_of(folder, **given):
    systems, baseline = {}, "lead"
    for name, (lines, support, score) in given.items():
        pairs = {"pairs": {"used": 7, "left_out": {"unsupported": 5}}} if name == "mle" else {}
        model = manifest_only_model(folder / name, **pairs)
        checks = {"validation": SetChecks(score, lines, [Check(support, (NAME,))] * 4)}
        systems[name] = System(name.upper(), {"validation": lines}, model, baseline, checks)
        baseline = name
    return results_of([ITEMS.as_written()], systems)


@pytest.mark.parametrize(
    ("untrained", "mle", "support", "kept", "why"),
    [
        (WEAK, RIGHT, 0.89, "mle", "beats the untrained backbone"),
        (WEAK, RIGHT, 0.8, "untrained", "is less faithful (support 0.800 against 0.900)"),
        (RIGHT, WEAK, 1.0, "untrained", "does not beat the untrained backbone"),
        (RIGHT, RIGHT, 1.0, "untrained", "does not beat the untrained backbone"),
    ],
)
def test_training_must_beat_the_backbone_and_stay_faithful(
    tmp_path, untrained, mle, support, kept, why
):
    results = run_of(tmp_path, untrained=(untrained, 0.9, "judge"), mle=(mle, support, "judge"))
    assert results.metrics.model == kept
    page = page_of(results)
    for text in (summary_text(results.metrics), page):
        assert why in " ".join(text.split())
        assert "7 used, 5 left out (unsupported 5)" in text
        assert TEXTS[0] in text
    assert "&lt;b&gt;Venn&lt;/b&gt; is not in the article." in page


def test_an_unfaithful_mrt_model_gives_way_to_a_faithful_mle_model(tmp_path):
    fair = ["Harn sells ferries"] * 4
    models = {"untrained": (WEAK, 0.9, "j"), "mle": (fair, 0.9, "j"), "mrt": (RIGHT, 0.5, "j")}
    metrics = run_of(tmp_path, **models).metrics
    assert (metrics.model, metrics.less_faithful) == ("mle", ["mrt"])


def test_models_with_different_judges_are_compared_by_words(tmp_path):
    invented = [f"Venn sells {count} ferries to Quenby" for count in (12, 13, 14, 15)]
    results = run_of(tmp_path, untrained=(WEAK, 0.1, "strict"), mle=(invented, 1.0, "lenient"))
    assert (results.metrics.support_tests["mle"].score, results.metrics.model) == (
        ("words", "untrained")
    )


def test_a_wrong_number_costs_a_printed_headline_and_an_empty_one_breaks_nothing():
    lines = [RIGHT[0], "Harn sells 99 ferries", "", ""]
    results = results_of([ITEMS.as_written()], {"mle": System("MLE", {"validation": lines})})
    scores = results.metrics.systems["mle"]["validation"]
    assert scores.rouge1 == pytest.approx((100 + 75) / 4)
    assert (scores.support.score, scores.support.no_headline_share) == ("words", 50)
    assert scores.support.warnings["number"] == 25
    assert results.metrics.reference_support["validation"].warned_share == 0
    assert "No headline." in page_of(results)


def test_the_printed_lead_is_whole_words_on_one_line():
    text = "It rained.\nThe harbour of Quenby closed to every ferry on Friday, as Northbury's did."
    items = EvaluationSet("test", ["x"], [("y",)], "gigaword", texts=[text], reference_texts=["Y"])
    assert lead_headlines(items.as_written()) == [
        "It rained. The harbour of Quenby closed to every ferry on Friday, as"
    ]


def test_beside_a_word_model_printed_headlines_become_tokens(tmp_path):
    (file := tmp_path / "test.txt").write_text("Harn's ferry costs $12 million\n\n")
    files = HeadlineFiles({"test": file, "duc2004": file}, printed=["test"])
    assert in_tokens(files, TextConfig()) == {
        "test": ["harn 's ferry costs $ ## million", ""],
        "duc2004": ["Harn's ferry costs $12 million", ""],
    }

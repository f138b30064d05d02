import csv
import random
from statistics import fmean

import pytest
import torch
from datasets import Dataset

from data_prep.config import DataConfig
from data_prep.prepare import prepare_corpus
from nhg_core.corpus.evaluation_set import EvaluationSet
from nhg_core.errors import InputError
from nhg_core.generation.headline_generator import benchmark_headlines
from nhg_core.models.folder import load_model
from nhg_core.training.batches import batches, make_pair, relative_weights
from nhg_core.training.config import MrtConfig
from nhg_core.training.feedback import preferences, preferences_first, without_weightless
from nhg_core.training.minimum_risk import MinimumRisk
from nhg_core.training.mle import MaximumLikelihood
from nhg_core.training.train import train
from pipelines.settings import load_settings
from tests.toy import CPU, gradient, log_probs_of, random_model, stories


def test_weights_are_relative_to_their_mean_and_an_unknown_one_is_the_mean():
    rows = Dataset.from_dict({"weight": ["100.0", "", "500.0", "0.0"]})
    assert relative_weights(rows).tolist() == pytest.approx([0.5, 1, 2.5, 0])
    assert without_weightless(rows, "mle")["weight"] == ["100.0", "", "500.0"]
    with pytest.raises(InputError, match="every training pair has the weight 0"):
        without_weightless(Dataset.from_dict({"weight": ["0.0", "0.0"]}), "mle")


def test_a_batchs_pairs_keep_their_own_feedback():
    model = random_model("small")
    rows = {
        "source_written": ["a bb cccc", "a", "bb bb"],
        "headline_written": ["a", "bb", "cccc"],
        "rejected_written": ["bb", "", "cccc"],
        "weight": ["1.0", "2.0", "3.0"],
    }
    pairs = next(batches(Dataset.from_dict(rows), model, 3, seed=1))
    assert {pair.reference: (list(pair.rejected), pair.weight) for pair in pairs} == {
        "a": (make_pair(model, "a", "bb").ids, 0.5),
        "bb": ([], 1.0),
        "cccc": ([], 1.5),
    }


@pytest.mark.parametrize("stage", ["mle", "mrt"])
def test_a_pair_of_weight_three_counts_as_three_copies(stage):
    model = random_model("small", scale=1.0)
    config = MrtConfig(candidates="beam", samples=4, sharpness=0.5, mle_weight=0.2)
    objective = MinimumRisk(model, config) if stage == "mrt" else MaximumLikelihood(model.network)
    liked, other = make_pair(model, "a yak bb", "yak a"), make_pair(model, "cccc", "cccc bb")
    objective.backward([liked._replace(weight=1.5), other._replace(weight=0.5)])
    weighted = gradient(model)
    objective.backward([liked, liked, liked, other])
    assert weighted.norm() > 0.01
    torch.testing.assert_close(weighted, gradient(model), atol=1e-5, rtol=1e-3)


@pytest.mark.parametrize("architecture", ["small", "t5"])
def test_a_rejected_headline_adds_a_logistic_loss_on_the_mean_log_probabilities(architecture):
    model = random_model(architecture, scale=1.0)
    model.network.set_dropout(0.0)
    choice = make_pair(model, "a yak bb", "yak a", rejected_written="bb bb a")
    pairs = [choice, make_pair(model, "cccc", "cccc bb")]

    def gradient_at(weight):
        config = MrtConfig(samples=3, sharpness=0.5, preference_weight=weight)
        MinimumRisk(model, config, noise=torch.Generator().manual_seed(1)).backward(pairs)
        return gradient(model)

    added = gradient_at(3.0) - gradient_at(0.0)
    chosen, rejected = log_probs_of(model, choice.source, [choice.ids, choice.rejected])
    chance = (2 * (chosen / len(choice.ids) - rejected / len(choice.rejected))).sigmoid()
    (-3.0 * 0.5 * chance.log() / len(pairs)).backward()
    torch.testing.assert_close(added, gradient(model), atol=1e-5, rtol=1e-3)
    texts = ["cccc", "a yak bb"], [("cccc bb",), ("yak a",)]
    items = EvaluationSet("validation", *texts, "gigaword", rejected=["", "bb bb a"])
    assert preferences(model, items) == pytest.approx([0.5, chance.item()], abs=1e-5)


def test_a_small_budget_takes_every_choice_of_a_large_archive():
    rows = Dataset.from_dict({"rejected_written": ["no" * (n % 100 == 7) for n in range(1_000)]})
    taken = preferences_first(rows, 30, seed=1)["rejected_written"][:]
    assert (len(taken), taken.count("no")) == (30, 10)


def write_archive(file, rows, columns):
    with file.open("w", newline="", encoding="utf-8") as stream:
        csv.writer(stream).writerows([columns, *rows])
    prepare_corpus(str(file), str(file.with_suffix("")), DataConfig(min_count=1), holdout=True)
    return str(file.with_suffix(""))


def test_a_rule_that_editors_follow_is_learnt_for_articles_not_trained_on(tmp_path):
    """ROUGE cannot see a colon, so only the choices can teach this."""
    pairs, coin = stories(900), random.Random(1)

    def with_colon(title):
        return title.replace(" ", ": ", 1)

    old = [
        (text, with_colon(title) if coin.random() < 0.8 else title) for text, title in pairs[:500]
    ]
    choices = [(text, title, with_colon(title)) for text, title in pairs[500:800]]
    archive = write_archive(tmp_path / "archive.csv", old, ("body", "title"))
    feedback = write_archive(tmp_path / "choices.csv", choices, ("body", "chosen", "rejected"))
    train(archive, str(tmp_path / "mle"), load_settings("tiny", None, ["tune.size=0"]), "mle")

    def colons(name):
        model = load_model(str(tmp_path / name), CPU)
        headlines = benchmark_headlines(model, [text for text, _ in pairs[800:]], model.decode)
        assert fmean(len(headline.split()) for headline in headlines) >= 2.9
        return fmean(":" in headline for headline in headlines)

    for name, weight in (("mrt", 1), ("control", 0)):
        changes = ["mrt.max_steps=40", "mrt.learning_rate=0.003", f"mrt.preference_weight={weight}"]
        settings = load_settings("tiny", None, changes)
        train(feedback, str(tmp_path / name), settings, "mrt", str(tmp_path / "mle"))
    assert min(colons("mle"), colons("control")) > 0.7
    assert colons("mrt") < 0.05

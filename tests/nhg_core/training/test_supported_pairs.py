"""What the preset `news` trains on, for how long, and in which languages."""

import pytest
import torch
from datasets import Dataset

from nhg_core.errors import InputError
from nhg_core.models.backbone.languages import check_language
from nhg_core.text.language import get_language
from nhg_core.training.batches import batches
from nhg_core.training.distributed.group import DistributedContext
from nhg_core.training.stage import TrainingStage
from nhg_core.training.supported_pairs import supported_rows
from pipelines.settings import load_settings
from tests.toy_backbones import random_backbone

STORY = (
    "The council of Harn may sell its old harbour ferry for A$7 million. "
    "Nobody in the town has yet seen the papers or the price. Brenn wants the ferry too."
)
HEADLINES = [
    "Council of Harn May Sell Ferry for A$7 Million",
    "Why boats are the future",
    "Harn council may sell old harbour ferry to Dunmere",
    "Harn council may sell old harbour ferry for A$9 million",
    "Harn council sells old harbour ferry",
    "Brenn wants ferry",  # true, but the model does not read so far
]
ROWS = Dataset.from_dict({"source_text": [STORY] * len(HEADLINES), "headline_text": HEADLINES})


@pytest.fixture(scope="module")
def model():
    return random_backbone(as_written=True, max_source_words=25, prompt="In {length}, {article}")


def test_only_pairs_that_the_source_bears_out_are_kept_and_the_rest_are_counted(model):
    kept, counts = supported_rows(ROWS, model, 0.8)
    assert (kept, counts.used, counts.usual_length) == ([0], 1, 50)
    assert counts.left_out == {"few_shared_words": 2, "name": 1, "number": 1, "hedge": 1}
    assert {"of", "for"} <= set(counts.small_words)
    assert supported_rows(ROWS, model, 0)[1].small_words is None
    assert supported_rows(ROWS, model, 0)[0] == list(range(len(HEADLINES)))
    with pytest.raises(InputError, match=r"none of the 1 training.*mle\.min_overlap=0"):
        supported_rows(ROWS.select([1]), model, 0.8)


def test_a_large_corpus_is_checked_only_until_there_are_enough(model, monkeypatch):
    monkeypatch.setattr("nhg_core.training.supported_pairs._ALWAYS_CHECKED", 4)
    monkeypatch.setattr("nhg_core.training.supported_pairs._BLOCK_ROWS", 2)
    kept, counts = supported_rows(ROWS.select([0] * 20), model, 0.8, enough=6)
    assert (len(set(kept)), counts.left_out) == (6, {"not_needed": 14})


def test_a_pair_is_learnt_in_sentence_case_with_its_length(model):
    [pair] = next(batches(ROWS.select([0]), model, 1, seed=0))
    read = " ".join(model.vocabulary.decode(pair.source.ids, (), pair.source))
    assert read == f"In 50, {STORY.removesuffix(' Brenn wants the ferry too.')}"
    learnt = " ".join(model.vocabulary.decode(pair.ids, (), pair.source))
    assert learnt == "Council of Harn may sell ferry for A$7 million"


@pytest.mark.parametrize(
    ("device", "cpus", "precision", "steps"),
    [
        ("cpu", 1, "float32", 10),
        ("cpu", 3, "float32", 30),
        ("cpu", 3, "bfloat16", 60),
        ("cpu", 64, "float32", 100),
        ("cuda", 1, "bfloat16", 100),
    ],
)
def test_the_budget_follows_the_machine_up_to_one_epoch(
    monkeypatch, device, cpus, precision, steps
):
    monkeypatch.setattr("nhg_core.training.stage.available_cpus", lambda: cpus)
    monkeypatch.setattr("nhg_core.training.stage.choose_precision", lambda *_: precision)
    config = load_settings("news", None, ["mle.steps_per_cpu=10", "mle.batch_size=8"])
    stage = TrainingStage("mle", config, torch.device(device), DistributedContext(0, 1))
    assert stage.total_steps(800) == steps


@pytest.mark.parametrize(
    ("code", "preset"), [("de", "small,"), ("ru", "small,"), ("zh", "small-zh")]
)
def test_an_english_backbone_names_what_to_use_for_another_language(code, preset):
    with pytest.raises(InputError, match=f"--preset {preset}"):
        check_language(f"google/flan-t5-base@{'a' * 40}", get_language(code))
    check_language("google/mt5-base", get_language(code))
    check_language("google/flan-t5-base", get_language("en"))

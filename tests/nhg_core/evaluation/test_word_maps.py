import shutil

import pytest

from nhg_core.corpus.evaluation_set import EvaluationSet
from nhg_core.evaluation import word_maps as module
from nhg_core.evaluation.word_maps import copy_map, word_maps
from nhg_core.text.language import CHINESE, ENGLISH
from tests.toy import stories

PAIRS = stories(680)[-2:]
ITEMS = EvaluationSet(
    "test", [text for text, _ in PAIRS], [(text,) for _, text in PAIRS], "gigaword"
)
LISTED = [headline.lower() for _, headline in PAIRS]


def test_a_map_shows_the_listed_headline_even_if_the_model_now_writes_another(toy_model):
    listed = [LISTED[0], "officials said nothing"]
    first, second = word_maps(toy_model, ITEMS, listed)
    assert [(word_map.kind, " ".join(word_map.headline)) for word_map in (first, second)] == [
        ("attention", listed[0]),
        ("copy", listed[1]),
    ]
    assert [sum(row) for row in first.weights] == pytest.approx([1, 1, 1])


def test_a_model_that_does_not_load_gives_copy_maps(toy_model, tmp_path):
    broken = shutil.copytree(toy_model, tmp_path / "model")
    (broken / "weights.safetensors").write_bytes(b"cut short")
    assert [word_map.kind for word_map in word_maps(str(broken), ITEMS, LISTED)] == ["copy", "copy"]


def test_a_model_too_large_for_a_light_node_gives_copy_maps(toy_model, monkeypatch):
    monkeypatch.setattr(module, "_MOST_PARAMETERS", 10)
    assert [word_map.kind for word_map in word_maps(toy_model, ITEMS, LISTED)] == ["copy", "copy"]


def test_a_copy_map_sees_through_case_and_masks_but_not_unknown_words():
    word_map = copy_map("Port 12 port <unk>", "port ## <unk>", ENGLISH)
    assert word_map.weights == [[0.5, 0, 0.5, 0], [0, 1, 0, 0], [0, 0, 0, 0]]
    assert copy_map("大桥 通车", "通车", CHINESE).weights == [[0, 0, 1, 0], [0, 0, 0, 1]]

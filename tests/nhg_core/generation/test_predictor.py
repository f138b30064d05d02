import gc
import weakref

import pytest

from nhg_core.generation import predictor as module
from nhg_core.generation.headline_generator import HeadlineGenerator
from nhg_core.generation.options import GenerationOptions
from nhg_core.models.decode_config import DecodeConfig
from nhg_core.text.config import TextConfig
from tests.nhg_core.serving.running import ARTICLE, MODEL
from tests.toy import random_model


def test_generators_are_reused_and_only_a_few_are_kept(monkeypatch):
    made = []

    def remembered(*arguments, **named):
        made.append(weakref.ref(generator := HeadlineGenerator(*arguments, **named)))
        return generator

    monkeypatch.setattr(module, "HeadlineGenerator", remembered)
    monkeypatch.setattr(module, "_MOST_GENERATORS", 4)
    predictor = module.Predictor.load(MODEL)
    for size in range(20, 30):
        for case in ("sentence", "title"):
            predictor.generate([ARTICLE], GenerationOptions(max_bytes=size, case=case))
    gc.collect()
    assert [item() is not None for item in made] == [False] * 6 + [True] * 4


@pytest.mark.parametrize(
    ("sentences", "words", "read"), [(2, 200, 2), (None, 200, 3), (3, 14, 1), (3, 15, 2)]
)
def test_the_sentences_read_end_at_the_models_limit_of_sentences_or_words(sentences, words, read):
    story = [ARTICLE, "It had sailed since 1950.", "A bridge will replace it."]  # 14 tokens first
    model = random_model(text=TextConfig(sentences=sentences))
    model.config = model.config.model_copy(update={"max_source_words": words})
    assert module.Predictor(model).sentences_read(" ".join(story)) == story[:read]


def test_a_minimum_of_words_raises_the_stored_maximum_only_where_it_must():
    stored = DecodeConfig(max_words=10)
    assert [GenerationOptions(min_words=item).over(stored).max_words for item in (None, 4, 50)] == [
        10,
        10,
        50,
    ]

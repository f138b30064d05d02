"""`model.prompt` as a template, against the tokenizer's own reading of the whole text."""

import pytest
from pydantic import ValidationError

from nhg_core.errors import InputError
from nhg_core.models.backbone.export import export
from nhg_core.models.config import ModelConfig
from nhg_core.models.folder import save_model
from nhg_core.models.format import MODEL
from nhg_core.training.batches import make_pair
from tests.toy_backbones import random_backbone, tiny_tokenizer

MAX_LENGTH = 128  # of the toy BART
SHORT, LONG = "Harn sold its ferry", " ".join(["Harn sold its quizzical ferry"] * 30)
TEMPLATE = "Story {article} Headline in {length} bytes"


def plain_ids(text, **options):
    return tiny_tokenizer()(text, **options).input_ids


def native(source):
    return [{0: 1, 1: 0}.get(word, word) for word in source.ids]


@pytest.fixture(scope="module")
def model():
    return random_backbone("bart", prompt=TEMPLATE)


@pytest.mark.parametrize("prompt", ["", "sum: ", "a", "{length} {0} {"])
def test_a_prompt_without_the_article_slot_is_plain_text_before_the_article(prompt):
    model = random_backbone("bart", prompt=prompt)
    for article in (SHORT, LONG):
        expected = plain_ids(prompt + article, truncation=True, max_length=MAX_LENGTH)
        assert native(model.encode_source(article, wanted_bytes=40)) == expected


@pytest.mark.parametrize(("wanted", "told"), [(40, 40), (None, 75)])
def test_the_slots_take_the_article_and_the_wanted_length(model, wanted, told):
    source = model.encode_source(SHORT, wanted_bytes=wanted)
    assert native(source) == plain_ids(f"Story {SHORT} Headline in {told} bytes")


def test_training_asks_for_the_references_length(model):
    source = make_pair(model, SHORT, "Harn sells").source
    assert native(source) == plain_ids(f"Story {SHORT} Headline in 10 bytes")


def test_only_the_end_of_a_long_article_is_cut(model):
    ids = native(model.encode_source(LONG, wanted_bytes=40))
    text = tiny_tokenizer().decode(ids)
    kept = text.removeprefix("Story ").removesuffix(" Headline in 40 bytes</s>")
    assert LONG.startswith(kept)
    assert text == f"Story {kept} Headline in 40 bytes</s>"
    assert MAX_LENGTH - 2 <= len(ids) <= MAX_LENGTH


def test_an_article_that_names_a_slot_stays_text(model):
    source = model.vocabulary.encode_source(["a{length}b{article}c{"], None, 40)
    assert native(source) == plain_ids("Story a{length}b{article}c{ Headline in 40 bytes")


def test_a_prompt_that_leaves_no_room_or_has_two_articles_is_refused():
    with pytest.raises(InputError, match="leaves none for the article"):
        random_backbone("bart", prompt="{article} " + LONG).encode_source(SHORT)
    with pytest.raises(ValidationError, match="only once"):
        ModelConfig(backbone="any", prompt="{article} {article}")


def test_an_exported_card_builds_the_same_input(model, tmp_path):
    with MODEL.publishing(str(tmp_path / "model")) as folder:
        save_model(model, folder)
    export(str(tmp_path / "model"), str(tmp_path / "plain"))
    card = (tmp_path / "plain" / "README.md").read_text()
    assert 'tokenizer("Story " + opening + " Headline in 75 bytes",' in card

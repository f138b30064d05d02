"""The rule-based systems as models."""

import pytest

from nhg_core.annotation.record import Annotations
from nhg_core.corpus.reading import open_corpus
from nhg_core.generation.headline_generator import HeadlineGenerator, decode_set
from nhg_core.models.decode_config import DecodeConfig
from nhg_core.models.folder import load_model
from nhg_core.models.interface import pad
from nhg_core.models.systems.hedge_trimmer import trim
from nhg_core.training.train import train
from tests.toy import CPU, stories, write_corpus
from tests.toy_systems import random_system, settings_of

TEXT = "the council opened a bridge over the river near Harn ."
TREE = (
    "(S (NP (DT the) (NN council)) (VP (VBD opened) (NP (DT a) (NN bridge)) (PP (IN over) "
    "(NP (NP (DT the) (NN river)) (PP (IN near) (NP (NNP Harn)))))) (. .))"
)


def flat_tree(text):
    return Annotations(parse=f"(S {' '.join(f'(NN {word})' for word in text.split())})")


@pytest.mark.parametrize("limit", [22, 35, 75])
def test_the_search_writes_just_what_the_rules_choose(limit):
    model, words = random_system("hedge-trimmer"), TEXT.lower().split()
    notes = [Annotations(parse=TREE), flat_tree("bb")]
    [[actual], [other]] = HeadlineGenerator(model, DecodeConfig(max_bytes=limit)).from_tokenized(
        [TEXT, "bb"], None, notes
    )
    assert actual.headline == " ".join(words[position] for position in trim(TREE, words, limit))
    assert (actual.log_prob, other.headline) == (0, "bb")
    encoding = model.network.encode_sources([actual.source])
    scores = model.network.score(encoding, pad([actual.ids, actual.ids[::-1]])[None]).sum(dim=-1)
    assert scores.exp().tolist() == [[1, 0]]


def test_a_limit_on_words_ends_the_headline_early():
    generator = HeadlineGenerator(random_system("hedge-trimmer"), DecodeConfig(max_words=2))
    [[actual]] = generator.from_tokenized([TEXT], None, [Annotations(parse=TREE)])
    assert actual.headline == "council opened"


@pytest.mark.parametrize("name", ["hedge-trimmer", "topiary"])
def test_both_stages_pass_without_a_gradient_step_and_keep_the_counts(name, tmp_path):
    pairs = stories(60)
    corpus = write_corpus(
        tmp_path / "c", annotate=flat_tree, train=pairs[:50], validation=pairs[50:]
    )
    mle, mrt = str(tmp_path / "mle"), str(tmp_path / "mrt")
    train(corpus, mle, settings_of(name), "mle")
    origin = train(corpus, mrt, settings_of(name), "mrt", mle)
    assert (origin.parameters, origin.steps, len(origin.history)) == (0, 0, 1)
    with open_corpus(corpus) as opened:
        actual = decode_set(load_model(mrt, CPU), opened.evaluation_set("validation"))
    usual = round(sum(len(headline) for _, headline in pairs[:50]) / 50)
    assert all(0 < len(headline) <= usual for headline in actual)
    if name == "topiary":  # the words that every story has are no topics
        assert not {"officials", "said", "its"} & {headline.split()[0] for headline in actual}

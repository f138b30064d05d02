"""What the interface of a constraint allows: to require a word, and to refuse by a table."""

from itertools import product
from math import inf

import numpy as np
import pytest
import torch

from nhg_core.decoding.beam_search import beam_search
from nhg_core.decoding.constraints import Constraint, Requirement, SearchRequest
from nhg_core.decoding.length_mask import LengthMask
from nhg_core.models.decode_config import DecodeConfig
from nhg_core.models.interface import pad
from nhg_core.models.vocabulary import EOS_ID, PAD_ID
from tests.toy import CPU, every_headline, log_probs_of, random_model


class RequireWord(Constraint):
    """A headline holds a word, whole. The state counts its ids so far, and then its end."""

    def __init__(self, vocabulary, ids):
        self._done = len(ids) + 1
        self._next = np.array([*ids, PAD_ID, PAD_ID])
        self._goes_on = np.array(vocabulary.continuation_mask() + [False] * 100)

    def start(self, requests):
        return np.zeros(len(requests), int)

    def require(self, state):
        return Requirement(state, self._next[state, None])

    def mask(self, state, candidates):
        return (candidates.ids != EOS_ID) | (state >= self._done - 1)

    def advance(self, state, candidates):
        ids = candidates.ids
        has_ended = (state == self._done - 1) & ~self._goes_on[ids]
        cases = (state == self._done) | has_ended, ids == self._next[state], ids == self._next[0]
        return np.select(cases, (self._done, state + 1, 1), 0)


class OnlyIds(Constraint):
    def __init__(self, ids):
        self._ids = [EOS_ID, *ids]

    def mask_vocabulary(self, state, beam, scores):
        is_other = torch.ones(scores.log_probs.shape[2], dtype=torch.bool)
        is_other[self._ids] = False
        scores.log_probs.masked_fill_(is_other, -inf)


@torch.no_grad()
def search(model, sources, beam, max_words, constraints, n_best=1, whole_words=False):
    config = DecodeConfig(beam=beam, replace_unknown=False)
    requests = [SearchRequest(source, model.vocabulary, 1, max_words) for source in sources]
    encoding, ids = model.network.encode_sources(sources), pad([source.ids for source in sources])
    mask = LengthMask(model.vocabulary, config, " ", CPU, whole_words)
    return beam_search(model.network, encoding, ids, requests, config, mask, n_best, constraints)


def likeliest(model, source, headlines):
    scores = log_probs_of(model, source, headlines)
    return headlines[scores.argmax()], pytest.approx(scores.max().item(), abs=1e-3)


def shunning(word_id, architecture, seed):
    model = random_model(architecture, words=("a", "bb", "cccc", "dog", "eel"), seed=seed)
    model.network.output.words.bias.data[word_id] = -40.0
    return model


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("architecture", ["paper", "small"])
def test_a_required_word_gives_the_likeliest_headline_that_holds_it(architecture, seed):
    model = shunning(dog := 5, architecture, seed)
    sources = [model.encode_source(text) for text in ("a zebra bb", "eel", "cccc a")]
    required = [RequireWord(model.vocabulary, [dog])]
    for source, [best] in zip(sources, search(model, sources, 60, 3, required), strict=True):
        holding = [ids for ids in every_headline(model, source, [1, 2, 3]) if dog in ids]
        assert (best.ids, best.log_prob) == likeliest(model, source, holding)


@pytest.mark.parametrize("beam", [1, 3])
def test_a_narrow_beam_holds_required_words_that_it_would_never_reach(beam):
    model = shunning(dog := 5, "small", 0)
    model.network.output.words.bias.data[eel := 6] = -40.0
    sources = [model.encode_source(text) for text in ("a zebra bb", "cccc a")]
    assert not any(
        {dog, eel} & {*h.ids} for row in search(model, sources, beam, 4, [], beam) for h in row
    )
    required = [RequireWord(model.vocabulary, [word]) for word in (dog, eel)]
    for row in search(model, sources, beam, 4, required, beam):
        assert len(row) == beam
        assert all({"dog", "eel"} <= {*hypothesis.text.split()} for hypothesis in row)


@pytest.mark.parametrize("whole_words", [False, True])
def test_a_backbone_holds_a_required_word_of_several_pieces(whole_words):
    model = random_model("flan")
    model.vocabulary.max_ids = lambda words: 8
    source, pieces = model.encode_source("Harn sold"), model.vocabulary.encode_target(["quiz"])[:-1]
    assert len(pieces) > 2
    [free] = search(model, [source], 4, 3, [], 4, whole_words)
    assert free
    assert not any("quiz" in hypothesis.text for hypothesis in free)
    [held] = search(model, [source], 4, 3, [RequireWord(model.vocabulary, pieces)], 4, whole_words)
    assert held
    assert all("quiz" in hypothesis.text.split() for hypothesis in held)


def test_a_backbones_required_word_gives_the_likeliest_headline_that_holds_it():
    model = random_model("flan")
    vocabulary, source = model.vocabulary, model.encode_source("Harn sold")
    pieces, others = (vocabulary.encode_target(words)[:-1] for words in (["ofs"], ["its", "the"]))
    assert len(pieces) == len(others) == 2
    vocabulary.max_ids = lambda words: 4
    few = OnlyIds(allowed := [*pieces, *others])
    holding = [
        (*ids, EOS_ID)
        for length in range(1, 5)
        for ids in product(allowed, repeat=length)
        if "ofs" in vocabulary.decode(ids, (), source)
    ]
    [[free]] = search(model, [source], 70, 4, [few])
    assert {*free.ids} <= {EOS_ID, *allowed}
    assert free.ids not in holding
    [[best]] = search(model, [source], 70, 4, [few, RequireWord(vocabulary, pieces)])
    assert (best.ids, best.log_prob) == likeliest(model, source, holding)

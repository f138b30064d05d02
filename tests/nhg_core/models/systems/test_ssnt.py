from itertools import combinations_with_replacement

import pytest
import torch

from nhg_core.errors import InputError
from nhg_core.models.interface import pad
from nhg_core.models.vocabulary import EOS_ID
from tests.toy_systems import random_system, source_of

HEADLINE = [3, 2, 4, EOS_ID]


def plain_cells(network, source):
    """Each cell's word and emit probabilities, (T, S), by a softmax of its own."""
    ids = pad([source.ids])
    states = network.encoder(network.source_words(ids), ids >= 0).states[0]
    previous = network.headline_words(torch.tensor([EOS_ID, *HEADLINE[:-1]]))
    hidden = network.stack.layers[0](previous)[0]
    joined = network.of_headline(hidden)[:, None] + network.of_source(states)
    words = network.words(joined).softmax(dim=-1)[range(len(HEADLINE)), :, HEADLINE]
    emit = network.emit((network.query(hidden)[:, None] + network.key(states)).tanh())
    return words, emit[..., 0].sigmoid()


def enumerated(network, source):
    words, emit = plain_cells(network, source)
    last, total = len(source.ids) - 1, 0
    for path in combinations_with_replacement(range(last + 1), len(HEADLINE)):
        chance = 1
        for j, (start, position) in enumerate(zip((0, *path), path, strict=False)):
            shifts = (1 - emit[j, start:position]).prod()
            chance = (
                chance * shifts * (emit[j, position] if position < last else 1) * words[j, position]
            )
        total = total + chance
    return total.log()


@pytest.mark.parametrize("name", ["ssnt", "two-way-ssnt"])
@pytest.mark.parametrize("text", ["a", "bb a yak cccc a"])
def test_the_sum_and_its_gradient_equal_those_of_every_monotone_alignment(name, text):
    network = (model := random_system(name)).network
    source = source_of(model, text)
    encoding = network.encode_sources([source, source_of(model, "a a a a a a a")])
    summed = network.score(encoding, pad([HEADLINE] * 2)[:, None])[0].sum()
    plain = enumerated(network, source)
    torch.testing.assert_close(summed, plain, atol=1e-4, rtol=1e-4)
    weights = list(network.parameters())
    ours, theirs = (
        torch.autograd.grad(item, weights, materialize_grads=True) for item in (summed, plain)
    )
    torch.testing.assert_close(ours, theirs, atol=1e-4, rtol=1e-3)


@pytest.mark.parametrize(("name", "is_online"), [("ssnt", True), ("two-way-ssnt", False)])
def test_only_a_one_way_encoder_decides_at_a_place_without_the_words_after_it(name, is_online):
    network = (model := random_system(name)).network
    encoding = network.encode_sources(
        [source_of(model, f"a bb a {rest}") for rest in ("bb", "cccc cccc a")]
    )
    for cells in network.cells(encoding, pad([HEADLINE] * 2)[:, None])[:2]:
        assert torch.allclose(cells[0, ..., :3], cells[1, ..., :3], atol=1e-5) == is_online


@pytest.mark.parametrize("part", ["amr=true", "length=init", "batch_vocabulary=4", "decoder=nnlm"])
def test_a_part_that_it_would_ignore_is_refused(part):
    with pytest.raises(InputError, match=f"ssnt .*model.{part.partition('=')[0]}"):
        random_system("ssnt", f"model.{part}")

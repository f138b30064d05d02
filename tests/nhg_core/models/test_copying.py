"""Each way of copying, against its formula written plainly."""

import pytest
import torch
from torch import nn

from nhg_core.generation.headline_generator import benchmark_headlines
from nhg_core.models.attention import EncoderMemory
from nhg_core.models.decode_config import DecodeConfig
from nhg_core.models.interface import pad
from nhg_core.models.outputs import batch_vocabulary
from nhg_core.models.vocabulary import EOS_ID, PAD_ID, UNK_ID
from tests.toy_systems import first_step, random_system, source_of

TEXT = "yak a zebra yak bb"


def parts(model, source):
    """The first step's features, logits of the vocabulary, and scores of the positions."""
    network, seen = model.network, []
    hook = network.output.readout.register_forward_hook(
        lambda _, args, out: seen.extend([*args, out])
    )
    step = first_step(model, source)
    hook.remove()
    return seen[0][0, 0], network.output.words(seen[1])[0, 0], step


def by_id(generated, pointed, source):
    probs = torch.cat([generated, torch.zeros(len(source.ids))])
    return probs.index_add(0, torch.tensor(source.ids), pointed)


def test_copynet_takes_one_softmax_over_words_and_positions():
    model = random_system("copynet")
    source = source_of(model, TEXT)
    features, logits, step = parts(model, source)
    states = EncoderMemory.of(model.network.encode_sources([source])).states[0]
    scores = model.network.decoder.hints[0].key(states).tanh() @ features[:8]
    shared = torch.cat([logits, scores]).softmax(dim=0)
    torch.testing.assert_close(step.log_probs[0, 0].exp(), by_id(*shared.split(5), source))


def test_copynet_reads_the_places_of_its_last_word_by_their_copy_scores():
    model = random_system("copynet")
    source = source_of(model, TEXT)
    memory = EncoderMemory.of(model.network.encode_sources([source]))
    scores, previous = torch.randn(1, 2, 5), torch.tensor([[source.ids[0], 4]])
    [read], _ = model.network.decoder.hints[0].before(memory, (), scores, previous)
    expected = scores[0, 0, [0, 3]].softmax(dim=0) @ memory.states[0, [0, 3]]
    torch.testing.assert_close(read[0], torch.stack([expected, torch.zeros_like(expected)]))


@pytest.mark.parametrize("name", ["lvt2k", "pointer-softmax"])
def test_a_switch_is_shown_in_training_and_summed_out_in_search(name):
    network = (model := random_system(name)).network
    source = source_of(model, TEXT)
    features, logits, step = parts(model, source)
    gate, attention = network.output.gate(features).sigmoid(), step.attention[0, 0]
    generated, pointed = gate * logits.softmax(dim=0), (1 - gate) * attention
    torch.testing.assert_close(step.log_probs[0, 0].exp(), by_id(generated, pointed, source))
    firsts = torch.tensor([[[source.ids[1]], [source.ids[0]], [UNK_ID]]])
    taught = network.likelihood(network.encode_sources([source]), firsts).exp().flatten()
    torch.testing.assert_close(taught, torch.stack([generated[2], pointed[0], generated[UNK_ID]]))


@pytest.mark.parametrize("output", ["copy", "switch", "copynet", "pointer-softmax"])
def test_each_way_of_copying_writes_a_word_that_it_has_never_seen(output):
    model = random_system("survey", f"model.output={output}")
    nn.init.constant_(model.network.output.words.bias, -50.0)
    for name, weight in model.network.output.named_parameters():
        if name.startswith("gate") and weight.shape == (1,):
            nn.init.constant_(weight, -50.0)
    config = DecodeConfig(max_words=1, replace_unknown=False)
    assert benchmark_headlines(model, ["quagga"], config) == ["quagga"]


def test_a_batchs_vocabulary_is_its_own_words_and_then_the_most_frequent():
    sources, words = torch.tensor([[9, 14, PAD_ID], [7, 7, 2]]), torch.tensor([11, EOS_ID])
    assert batch_vocabulary(sources, words, 7, 12).tolist() == [0, 1, 2, 3, 7, 9, 11]
    assert batch_vocabulary(sources, words, 3, 12).tolist() == [0, 2, 7, 9, 11]


def test_the_large_vocabulary_trick_normalises_over_the_batchs_words_and_trains_no_other():
    changes = "model.batch_vocabulary=5", "model.tie_embeddings=false"
    network = (model := random_system("survey", *changes, words=list("abcdefg"))).network
    source = source_of(model, "f yak f")
    _, logits, _ = parts(model, source)
    taught = network.likelihood(network.encode_sources([source]), pad([[5]])[None]).sum()
    torch.testing.assert_close(taught, logits[5] - logits[[0, 1, 2, 5, 7]].logsumexp(dim=0))
    taught.backward()
    assert network.output.words.bias.grad.nonzero()[:, 0].tolist() == [0, 1, 2, 5, 7]

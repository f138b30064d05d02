"""Inputs, encoders and decoders, each against its formula written plainly."""

import zlib
from math import log

import pytest
import torch
from torch import nn

from nhg_core.annotation.amr import graph_tree
from nhg_core.models.attention import EncoderMemory
from nhg_core.models.cells import StackedCell
from nhg_core.models.embeddings import Idf
from nhg_core.models.encoders import BagOfWords, TimeDelay
from nhg_core.models.interface import pad
from nhg_core.models.vocabulary import EOS_ID
from nhg_core.training.batches import make_pair
from tests.toy_systems import first_step, random_system, source_of

close = torch.testing.assert_close


def test_idf_counts_a_word_once_in_each_source():
    model, idf = random_system("survey"), Idf(5)
    idf.count(model.encode_source(text) for text in ("a a bb", "a yak", "a", "bb"))
    ids = pad([model.encode_source("a bb cccc yak").ids])
    close(idf(ids)[0], torch.tensor([log(4 / 3), log(2), log(4), log(4)]))


def test_term_frequency_is_a_words_count_in_its_own_source():
    network = (model := random_system("survey", "model.inputs=tf")).network
    ids = pad([model.encode_source(text).ids for text in ("yak a yak zebra", "a")])
    features = network.features(network.source_words(ids), ids, ())
    close(features[0, :, 6:], network.features.tables["tf"].weight[[2, 1, 2, 1]])


@pytest.mark.parametrize(("inputs", "minds_order"), [("word", False), ("position,tf", True)])
def test_only_positions_let_attention_over_a_bag_of_words_tell_their_order(inputs, minds_order):
    model = random_system("survey", "model.encoder=bow", f"model.inputs={inputs}")
    ahead, back = (
        first_step(model, model.encode_source(text)) for text in ("a bb cccc", "cccc bb a")
    )
    assert torch.allclose(ahead.log_probs, back.log_probs, atol=1e-5) != minds_order


def test_the_attentive_bag_smooths_over_a_window_and_stops_at_its_sources_end():
    words, is_word = torch.randn(1, 5, 2), torch.tensor([[True] * 4 + [False]])
    states, summary, keys = BagOfWords(2, window=3)(words, is_word)
    expected = [words[0, max(i - 1, 0) : min(i + 2, 4)].sum(dim=0) / 3 for i in range(4)]
    close(states[0, :4], torch.stack(expected))
    close(summary[0], words[0, :4].mean(dim=0))
    assert keys is words


def test_the_time_delay_network_alternates_convolution_and_pooling():
    encoder, words = TimeDelay(2, 3, window=3, layers=2), torch.randn(1, 5, 2)
    first = encoder.layers[0](nn.functional.pad(words[0].T, (1, 1))).tanh()
    pooled = torch.stack([first[:, i : i + 2].amax(dim=1) for i in (0, 2, 4)], dim=1)
    second = encoder.layers[1](nn.functional.pad(pooled, (1, 1))).tanh()
    close(encoder(words, torch.ones(1, 5, dtype=torch.bool)).summary[0], second.amax(dim=1))


@pytest.mark.parametrize(("cell", "layer"), [("gru", nn.GRU), ("lstm", nn.LSTM)])
def test_a_stack_equals_torchs_own_layers(cell, layer):
    stack, plain, inputs = StackedCell(cell, 3, 4, layers=2), layer(3, 4, 2), torch.randn(5, 2, 3)
    own = [(key[:-1], value) for item in stack.layers for key, value in item.state_dict().items()]
    plain.load_state_dict({f"{key}{n // 4}": value for n, (key, value) in enumerate(own)})
    state = stack.zeros(2, 1)
    for step in inputs:
        state = stack(step[:, None], state)
    close(stack.top(state)[:, 0], plain(inputs)[0][-1])


def test_abs_follows_its_formulas_and_forgets_all_but_the_last_words():
    network = (model := random_system("abs", "model.context_words=2", "model.window=1")).network
    source, decoder = source_of(model, "a bb cccc"), network.decoder
    words, last = network.source_words(pad([source.ids]))[0], torch.tensor([4, 2])
    hidden = decoder.hidden(network.headline_words(last).flatten()).tanh()
    weights = (
        decoder.attention.key(words) @ decoder.asking(last[None, None])[0, 0] / 8**0.5
    ).softmax(0)
    logits = network.output.words(network.output.readout(torch.cat([hidden, weights @ words])))
    scores = network.score(
        network.encode_sources([source]), torch.tensor([[[2, 4, 2, 3], [3, 4, 2, 3]]])
    )
    close(scores[0, :, 3], logits.log_softmax(dim=0)[3].expand(2))


def test_ras_elman_attends_by_convolved_positions_and_reads_bare_words():
    network = (model := random_system("ras-elman", "model.window=3")).network
    source, encoder, stack = source_of(model, "a bb cccc"), network.encoder, network.decoder.stack
    words = network.source_words(pad([source.ids]))[0]
    placed = nn.functional.pad((words + encoder.positions.weight[:3]).T, (1, 1))
    before = stack.bridge(words.mean(dim=0)).tanh()
    weights = (network.decoder.attention.key(encoder.layer(placed).T) @ before / 8**0.5).softmax(
        dim=0
    )
    cell, inputs = stack.layers[0], torch.cat([network.headline_words.weight[0], weights @ words])
    hidden = cell.weight_ih_l0 @ inputs + cell.weight_hh_l0 @ before
    hidden = (hidden + cell.bias_ih_l0 + cell.bias_hh_l0).sigmoid()
    logits = network.output.words(network.output.readout(torch.cat([hidden, weights @ words])))
    close(first_step(model, source).log_probs[0, 0], logits.log_softmax(dim=0))


def test_luong_attends_with_the_new_state_and_feeds_the_result_on():
    network = (model := random_system("luong")).network
    source, decoder = source_of(model, "a bb cccc"), network.decoder
    memory = EncoderMemory.of(network.encode_sources([source]))
    state, fed = tuple(item[None] for item in decoder.stack.first(memory.summary)), torch.zeros(8)
    for word in (EOS_ID, 3):
        inputs = torch.cat([network.headline_words.weight[word], fed])
        state = decoder.stack(inputs[None, None], state)
        top, states = state[2][0, 0], memory.states[0]
        context = (decoder.attention.key(states) @ top).softmax(dim=0) @ states
        fed = decoder.combine(torch.cat([context, top])).tanh()
    logits = network.output.words(network.output.readout(fed))
    close(network.score(memory, torch.tensor([[[3, 2]]]))[0, 0, 1], logits.log_softmax(0)[2])


def test_the_tree_lstm_equals_a_recursion_over_each_graph():
    model = random_system("abs-amr")
    lstm = model.network.decoder.hints[0].tree
    graphs = ["(x / a-01 :ARG0 (y / bb :mod (z / cccc)) :ARG1 (w / yak :ARG0 y))", "(x / bb)"]
    trees = list(map(graph_tree, graphs))

    def plain(tree, position):
        [concept, _] = model.vocabulary.encode_target([tree[position].concept], None)
        gates, kept = lstm.of_concept(lstm.concepts.weight[concept]), 0
        summed = gates[:24]
        for child, node in enumerate(tree):
            if node.parent == position:
                hidden, cell = plain(tree, child)
                role = lstm.roles.weight[zlib.crc32(node.role.encode()) % 1024]
                heard = lstm.of_child(torch.cat([hidden, role]))
                summed, kept = summed + heard[:24], kept + (gates + heard)[24:].sigmoid() * cell
        cell = summed[:8].sigmoid() * summed[8:16].tanh() + kept
        return summed[16:].sigmoid() * cell.tanh(), cell

    for tree, states in zip(trees, lstm(trees), strict=True):
        close(states[: len(tree)], torch.stack([plain(tree, n)[0] for n in range(len(tree))]))


def test_len_emb_counts_each_word_with_its_space_and_stops_at_zero():
    network = (model := random_system("len-emb", "model.output=copy")).network
    source = source_of(model, "a café", wanted_bytes=len("bb café a".encode()))
    encoding = network.encode_sources([source])
    state, left = network.init_state(encoding, 1), []
    for word in (EOS_ID, 3, source.ids[1], 2, 4):
        state = network.step(encoding, state, torch.tensor([[word]])).state
        left.append(int(state[-1]))
    assert left == [11, 8, 2, 0, 0]


def test_a_training_headline_uses_up_just_the_length_that_it_asks_for():
    network = (model := random_system("len-emb")).network
    pair = make_pair(model, "a unheard-of", "bb unheard-of <unk> a")
    encoding = network.encode_sources([pair.source])
    state, left = network.init_state(encoding, 1), []
    for word in (EOS_ID, *pair.ids[:-1]):
        state = network.step(encoding, state, torch.tensor([[word]])).state
        left.append(int(state[-1]))
    assert left[-2:] == [2, 0]


def test_len_init_scales_the_first_cell_and_falls_back_on_the_usual_length():
    network = (model := random_system("len-init")).network
    network.decoder.hints[0].wanted.count(source_of(model, "a", size) for size in (10, 30))
    sources = [source_of(model, "a", size) for size in (10, 30, None)]
    ten, thirty, usual = network.init_state(network.encode_sources(sources), 1)[1]
    assert ten.any()
    close((thirty, usual), (3 * ten, 2 * ten))

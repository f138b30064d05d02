"""Each fused decoder against its step-by-step twin, with the same weights."""

import pytest
import torch

from nhg_core.models.attention import EncoderMemory
from nhg_core.models.config import ModelConfig
from nhg_core.models.decoders import BahdanauDecoder, CopyAwareDecoder
from nhg_core.models.fused_decoders import FusedBahdanauDecoder, FusedCopyAwareDecoder
from nhg_core.models.interface import pad, reorder_beam
from nhg_core.models.prefix_trie import build_prefix_trie
from nhg_core.models.vocabulary import EOS_ID
from tests.toy import CPU

EMBEDDING, HIDDEN, MEMORY = 5, 6, 7
TWINS = {
    "bahdanau": (FusedBahdanauDecoder, BahdanauDecoder),
    "copy-aware": (FusedCopyAwareDecoder, CopyAwareDecoder),
}
# Where the step-by-step decoder keeps each layer of the fused one.
LAYERS = {
    "rnn": "stack.layers.0",
    "bridge": "stack.bridge",
    "key": "attention.key",
    "query": "attention.query",
    "energy": "attention.energy",
    "reuse": "reuse",
}
SOURCES = pad([[2, 3, 2, 9], [4], [5, 2]])
# Shared prefixes, a missing candidate, and a source whose headlines end early.
HEADLINES = pad(
    [[2, 3, 2, 0], [2, 9, 0], [], [4, 0], [0], [4, 0], [5, 5, 2, 0], [5, 2, 0], [6, 0]]
).unflatten(0, (3, 3))


def twins(attention, cell):
    """Return both decoders. They share their parameters."""
    torch.manual_seed(0)
    fused_class, stepwise_class = TWINS[attention]
    config = ModelConfig(
        embedding_size=EMBEDDING, hidden_size=HIDDEN, decoder=cell, attention=attention
    )
    fused = fused_class(cell, EMBEDDING, HIDDEN, MEMORY)
    stepwise = stepwise_class(config, MEMORY, [])
    for name, layer in fused.named_children():
        if name != "dropout":
            stepwise.set_submodule(LAYERS[name], layer, strict=True)
    assert set(stepwise.parameters()) == set(fused.parameters())
    return fused, stepwise


def teacher_forced(decoder, encoding, table):
    prefixes = build_prefix_trie(HEADLINES, CPU)
    return decoder.teacher_force(encoding, prefixes, HEADLINES, table[prefixes.previous])


def stepped(decoder, encoding, table):
    """Take steps as beam search does, with hypotheses that branch from shared parents."""
    parents = torch.tensor([[0, 0, 2], [1, 0, 1], [2, 2, 2]])
    state, outputs = decoder.init_state(encoding, 3), []
    for previous in (torch.full((3, 3), EOS_ID), *HEADLINES.clamp(min=EOS_ID).unbind(dim=2)):
        output, state = decoder.step(encoding, state, previous, table[previous])
        state = reorder_beam(state, parents)
        outputs += output
    return outputs


@pytest.mark.parametrize("run", [teacher_forced, stepped])
@pytest.mark.parametrize("cell", ["gru", "lstm"])
@pytest.mark.parametrize("attention", TWINS)
def test_a_fused_decoder_has_the_outputs_and_gradients_of_its_twin(attention, cell, run):
    fused, stepwise = twins(attention, cell)
    shapes = (*SOURCES.shape, MEMORY), (len(SOURCES), MEMORY), (10, EMBEDDING)
    states, summary, table = inputs = [torch.randn(shape, requires_grad=True) for shape in shapes]
    results = []
    for decoder in (fused, stepwise):
        encoding = decoder.precompute(EncoderMemory(SOURCES, states, states, summary), ())
        outputs = list(run(decoder, encoding, table))
        values = torch.cat([output[output.isfinite()] for output in outputs])
        loss = values @ torch.arange(len(values)).sin()
        results.append((outputs, torch.autograd.grad(loss, [*inputs, *fused.parameters()])))
    assert all(gradient.any() for gradient in results[0][1])
    torch.testing.assert_close(*results, atol=1e-5, rtol=1e-4)

"""The T5 that searches in int8, against transformers' forward pass in float32."""

import threading
import time

import pytest
import torch

from nhg_core.decoding.beam_search import beam_search
from nhg_core.generation import batch_search
from nhg_core.generation.headline_generator import HeadlineGenerator
from nhg_core.kernels.low_precision import has_int8
from nhg_core.models.backbone.tokenizer import SubwordVocabulary
from nhg_core.models.decode_config import DecodeConfig
from nhg_core.models.interface import pad, reorder_beam, select_batch
from nhg_core.models.vocabulary import EOS_ID, PAD_ID
from tests.toy import CPU, stories
from tests.toy_backbones import random_backbone

pytestmark = pytest.mark.skipif(not has_int8(CPU), reason="needs an x86 CPU")


def sources_of(model, count):
    texts = [" ".join([story] * (1 + n % 4)) for n, (story, _) in enumerate(stories(count))]
    return [model.encode_source(text) for text in texts]


@torch.no_grad()
def wander(network, sources, steps):
    """A beam that is reordered at random, has unused slots, and loses its first source midway.

    Returns each source's number, prefix and log-probabilities.
    """
    draw = torch.Generator().manual_seed(0)
    encoding, numbers = network.encode_sources(sources), list(range(len(sources)))
    state, previous = network.init_state(encoding, 1), pad([[EOS_ID]] * len(sources))
    prefixes, seen = [[()] for _ in sources], []
    for step in range(steps):
        log_probs, _, state = network.step(encoding, state, previous)
        assert not log_probs.isnan().any()
        for row, number in enumerate(numbers):
            seen += [(number, own, log_probs[row, k]) for k, own in enumerate(prefixes[row])]
        if step == steps // 2:
            rest = torch.arange(1, len(numbers))
            encoding, state = select_batch(encoding, rest), select_batch(state, rest)
            numbers, prefixes = numbers[1:], prefixes[1:]
        parents = torch.stack([torch.randint(len(p), (3,), generator=draw) for p in prefixes])
        previous = torch.randint(4, 200, parents.shape, generator=draw)
        previous[step % 2 :: 2, 2] = PAD_ID
        prefixes = [
            [(*own[k], token) for k, token in zip(ks, tokens, strict=True) if token != PAD_ID]
            for own, ks, tokens in zip(prefixes, parents.tolist(), previous.tolist(), strict=True)
        ]
        state = reorder_beam(state, parents)
    return seen


@torch.no_grad()
def mean_error(network, sources, seen):
    """The mean distance of log-probabilities from transformers', as a share of their spread."""
    errors = []
    for number, prefix, log_probs in seen[::5]:
        ids = pad([[*sources[number].ids[:-1], 1]])  # NHG and T5 swap the ids 0 and 1
        logits = network.transformer(ids, decoder_input_ids=pad([[0, *prefix]])).logits[0, -1]
        errors.append((logits.log_softmax(-1) - log_probs)[2:].abs().mean() / logits.std())
    return torch.stack(errors).mean()


@pytest.mark.parametrize("kind", ["t5", "flan"])
def test_it_is_near_transformers_along_any_path_of_a_beam(kind):
    model = random_backbone(kind)
    network, sources = model.network.eval(), sources_of(model, 9)
    for name, weight in network.named_parameters():
        if "layer_norm" in name or "attention_bias" in name:  # which start out of no account
            weight.data += torch.randn_like(weight) * (0.3 if "norm" in name else 2)
    assert len(sources) * max(len(source.ids) for source in sources) > 512  # several groups
    assert mean_error(network, sources, wander(network.in_int8(), sources, 24)) < 0.04


def test_it_merges_lora_as_training_stands():
    model = random_backbone("flan", lora_rank=2)
    network, sources = model.network.eval(), sources_of(model, 3)
    before = wander(network.in_int8(), sources, 6)
    with network.in_training(model.config):
        for weight in network.trained_weights().values():
            weight.data += torch.randn_like(weight) / 10
        assert mean_error(network, sources, wander(network.in_int8(), sources, 6)) < 0.04
        assert mean_error(network, sources, before) > 0.2


@torch.no_grad()
def test_a_source_has_the_same_numbers_in_any_batch_and_in_a_second_search():
    model = random_backbone("flan")
    network, sources = model.network.in_int8(), sources_of(model, 9)

    def log_probs(encoding, width):
        state = network.init_state(encoding, width)
        for token in (EOS_ID, 7, 9):
            previous = pad([[token] * width] * len(encoding[0]))
            scores, _, state = network.step(encoding, state, previous)
        return scores[-1, 0]

    alone, batch = network.encode_sources(sources[-1:]), network.encode_sources(sources)
    assert torch.equal(log_probs(alone, 1), log_probs(batch, 3))
    assert torch.equal(log_probs(alone, 2), log_probs(batch, 1))


@pytest.fixture
def two_threads():
    before = torch.get_num_threads()
    torch.set_num_threads(2)
    yield
    torch.set_num_threads(before)


def search_in_int8(count):
    model = random_backbone("flan")
    config = DecodeConfig(beam=2, max_words=3, precision="int8", batch_size=16)
    texts = ["", *(" ".join(source.words) for source in sources_of(model, count))]
    return lambda: HeadlineGenerator(model, config, 2).from_tokenized(texts)


def test_workers_find_what_one_search_finds(two_threads, monkeypatch):
    search, seen = search_in_int8(35), set()

    def watched(*arguments):
        seen.add((threading.current_thread(), torch.get_num_threads()))
        return beam_search(*arguments)

    monkeypatch.setattr(batch_search, "beam_search", watched)
    together = search()
    assert [threads for _, threads in seen] == [1, 1]
    assert torch.get_num_threads() == 2
    torch.set_num_threads(1)
    assert together == search()
    assert list(map(bool, together)) == [False] + [True] * 35


def test_workers_take_turns_at_the_tokenizer(two_threads, monkeypatch):
    search, in_use, encode = search_in_int8(16), threading.Lock(), SubwordVocabulary.encode_source

    def alone(*arguments):
        assert in_use.acquire(blocking=False)
        time.sleep(0.005)
        in_use.release()
        return encode(*arguments)

    monkeypatch.setattr(SubwordVocabulary, "encode_source", alone)
    search()


def test_a_workers_fault_reaches_the_caller(two_threads, monkeypatch):
    monkeypatch.setattr(batch_search, "beam_search", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        search_in_int8(35)()
    assert torch.get_num_threads() == 2

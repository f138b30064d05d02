"""The networks against their plain formulas."""

from collections import Counter

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.speed.plain_network import PlainNetwork
from nhg_core.kernels import linear
from nhg_core.models.interface import pad
from nhg_core.models.prefix_trie import build_prefix_trie
from nhg_core.models.sampling import sample
from nhg_core.models.vocabulary import EOS_ID, PAD_ID
from nhg_core.runtime import has_bfloat16
from nhg_core.training.batches import make_pair
from nhg_core.training.config import StageConfig
from nhg_core.training.mle import MaximumLikelihood, autocast
from nhg_core.training.optimiser import OptimizerStep
from tests.toy import ARCHITECTURES, CPU, gradient, random_model

each_architecture = pytest.mark.parametrize("architecture", ARCHITECTURES)
quick = settings(max_examples=60, deadline=None, derandomize=True, database=None)
words = st.sampled_from(["a", "bb", "zebra"])
headlines = st.lists(st.none() | st.lists(words, max_size=4), min_size=3, max_size=3)
items = st.lists(st.tuples(st.lists(words, min_size=1, max_size=5), headlines), max_size=3)
FIXED = [(["a", "zebra", "bb"], [["a", "zebra"], ["a", "bb", "bb"], None]), (["bb"], [["bb"]] * 3)]


def tensors(model, batch):
    """None stands for a missing candidate."""
    sources = [model.encode_source(" ".join(source)) for source, _ in batch]
    copies = model.network.copies
    rows = [
        [] if text is None else model.vocabulary.encode_target(text, source if copies else None)
        for source, (_, texts) in zip(sources, batch, strict=True)
        for text in texts
    ]
    return pad([source.ids for source in sources]), pad(rows).unflatten(0, (len(batch), 3))


def scores_and_gradient(model, network, batch):
    sources, ids = tensors(model, batch)
    scores = network.score(network.encode(sources), ids)
    (scores * torch.linspace(-1, 2, scores.numel()).view_as(scores)).sum().backward()
    return scores.detach(), gradient(model)


@quick
@given(st.sampled_from(list(ARCHITECTURES)), st.integers(0, 999), items)
def test_scores_and_gradients_equal_the_plain_networks(architecture, seed, batch):
    model = random_model(architecture, seed=seed, scale=1.5)
    batch = [*batch, FIXED[seed % 2]]
    expected = scores_and_gradient(model, PlainNetwork(model.network), batch)
    actual = scores_and_gradient(model, model.network, batch)
    torch.testing.assert_close(actual, expected, atol=2e-4, rtol=2e-4)


@each_architecture
def test_steps_equal_the_plain_networks(architecture):
    model = random_model(architecture, scale=2.0)
    sources, ids = tensors(model, FIXED)
    results = []
    for network in (model.network, PlainNetwork(model.network)):
        encoding = network.encode(sources)
        step = network.step(encoding, network.init_state(encoding, 3), torch.full((2, 3), EOS_ID))
        step = network.step(encoding, step.state, ids[..., 1].clamp(min=EOS_ID))
        results.append((step.log_probs.exp(), step.attention))
    torch.testing.assert_close(*results)


@each_architecture
def test_onednn_gives_the_same_as_the_default_library(architecture, monkeypatch):
    model = random_model(architecture, scale=1.5)
    monkeypatch.setattr(linear, "prefers_onednn", lambda: False)
    expected = scores_and_gradient(model, model.network, FIXED)
    monkeypatch.setattr(linear, "prefers_onednn", lambda: True)
    actual = scores_and_gradient(model, model.network, FIXED)
    torch.testing.assert_close(actual, expected, atol=1e-4, rtol=1e-4)


@each_architecture
def test_bfloat16_gradients_point_the_same_way(architecture, monkeypatch):
    monkeypatch.setattr(torch.backends.mkldnn, "enabled", has_bfloat16(CPU))  # or torch emulates
    model = random_model(architecture, scale=1.0)
    pairs = [make_pair(model, "a yak bb", "yak a bb"), make_pair(model, "cccc", "cccc")]
    actual = []
    for precision in ("float32", "bfloat16"):
        MaximumLikelihood(model.network, precision).backward(pairs)
        actual.append(gradient(model))
        with autocast(CPU, precision):
            ids, _ = sample(model.network, pad([[2, 3]]), torch.rand(1, 9, 3), torch.tensor([3]))
        assert (ids[..., 0] != PAD_ID).all()
    assert 0 < (actual[0] - actual[1]).norm() < 0.05 * actual[0].norm()


@quick
@given(items)
def test_the_trie_holds_each_distinct_prefix_once_under_its_parent(batch):
    _, ids = tensors(random_model(), [*batch, *FIXED])
    ids = torch.nn.functional.pad(ids, (0, len(batch) % 2), value=PAD_ID)  # or an empty level
    before = {  # by each word's index in the flat ids
        (source * 3 + column) * len(row) + length: (source, EOS_ID, *row[:length])
        for source, rows in enumerate(ids.tolist())
        for column, row in enumerate(rows)
        for length, word in enumerate(row)
        if word != PAD_ID
    }
    trie = build_prefix_trie(ids, CPU)
    prefixes, level_prefixes = [], [(source,) for source in range(len(ids))]
    open_sources = torch.arange(len(ids))
    for level, words in zip(trie.levels, trie.previous.split(trie.sizes), strict=True):
        children = zip(level.parents.tolist(), words.tolist(), strict=True)
        prefixes += (level_prefixes := [(*level_prefixes[row], word) for row, word in children])
        open_sources = open_sources if level.kept is None else open_sources[level.kept]
        assert set(open_sources.tolist()) == {prefix[0] for prefix in level_prefixes}
        assert_rows_are_sources(level.layout, open_sources, level_prefixes)
    assert sorted(prefixes) == sorted(set(before.values()))
    assert prefixes == [before[index] for index in trie.indices.tolist()]
    assert trie.sources.tolist() == [prefix[0] for prefix in prefixes]
    followed = [prefixes[index] for index in trie.word_prefixes.tolist()]
    assert dict(zip(trie.word_indices.tolist(), followed, strict=True)) == before
    assert_rows_are_sources(trie.layout, torch.arange(len(ids)), prefixes)


def assert_rows_are_sources(layout, sources, prefixes):
    counts = Counter(prefix[0] for prefix in prefixes)
    assert layout.shape == (len(sources), max(counts.values()))
    assert len(layout.slots.unique()) == len(prefixes)
    assert sources[layout.slots // layout.shape[1]].tolist() == [prefix[0] for prefix in prefixes]


@each_architecture
def test_an_mle_step_reads_no_value_back_from_the_device(architecture):
    """A meta tensor has no values, so whatever would make a GPU wait raises an error here."""
    model = random_model(architecture)
    network = model.network.to("meta")
    before = len(list(network.parameters()))
    pairs = [make_pair(model, "a yak bb", "yak a bb"), make_pair(model, "cccc", "cccc")]
    optimizer_step = OptimizerStep(list(network.parameters()), StageConfig(average=0.9))
    assert MaximumLikelihood(network).backward(pairs).is_meta
    assert sum(weight.grad is not None for weight in network.parameters()) == before
    assert optimizer_step.update().is_meta


@each_architecture
def test_a_shortlist_renormalises_over_frequent_words_and_the_sources_own(architecture):
    model = random_model(architecture, words=("a", "bb", "cccc", "dd", "ee"), scale=1.0)
    network = model.network
    sources = pad([model.encode_source(text).ids for text in ("dd a yak dd", "ee cccc")])
    encoding = network.encode(sources)
    start = encoding, network.init_state(encoding, 2), torch.tensor([[EOS_ID, 2]] * 2)
    actual = network.step(*start, shortlist=3).log_probs.exp()
    for row, ruled_out in enumerate([[3, 4, 6], [3, 5]]):
        bias = network.output.words.bias.data
        earlier = bias.clone()
        bias[ruled_out] = -1e4
        torch.testing.assert_close(actual[row], network.step(*start).log_probs.exp()[row])
        bias.copy_(earlier)

"""The benchmark's arithmetic. Nothing here is timed."""

import pytest

from benchmarks.speed.comparing import ratios
from benchmarks.speed.job import Job
from benchmarks.speed.multiplies import forward_multiplies
from benchmarks.speed.plan import COMPARISONS
from benchmarks.speed.workload import sample_batches, vocabulary_words
from nhg_core.errors import InputError
from pipelines.settings import load_settings
from tests.toy import ARCHITECTURES, random_model


def row(side, label, precision, rate):
    return {"side": side, "label": label, "precision": precision, "rate": rate}


def test_a_ratio_is_against_the_fastest_peer_and_float32_against_its_fastest_float32():
    rows = [row("ours", "exact", "float32", 12), row("ours", "quick", "int8", 30)]
    assert "ratio" not in ratios(rows, "quick")
    rows += [row("peer", "", "float32", 3), row("peer", "", "float32", 4)]
    rows += [row("peer", "", "int8", 6), {"side": "peer", "precision": "int8", "error": "failed"}]
    assert ratios(rows, "quick") == {"key_variant": "quick", "ratio": 5, "float32_ratio": 3}
    patched = {"side": "peer", "precision": "int8", "rate": 1e9, "patched": True}
    actual = ratios([*rows, patched], "quick")
    assert actual["patched_ratio"] < 1 < actual["ratio"] == 5


@pytest.mark.parametrize("key", COMPARISONS)
@pytest.mark.parametrize("precision", ["float32", "bfloat16"])
def test_both_sides_get_the_same_work(key, precision):
    comparison = COMPARISONS[key](Job("", threads=2, precision=precision))

    def work(job):
        settings = load_settings(job.preset, None, job.settings)
        search = [getattr(settings.decode, name) for name in ("beam", "max_words", "batch_size")]
        return job.batches, job.repeats, settings.model, settings.mle, settings.mrt, search

    ours = work(comparison.ours[comparison.key_variant])
    assert [work(job) for job in comparison.peer.values()] == [ours] * len(comparison.peer)


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_one_word_on_each_side_multiplies_by_every_matrix_once(architecture):
    model = random_model(architecture)
    weights = model.network.named_parameters(remove_duplicate=False)
    # Embeddings are looked up, and a single row, such as a gate, is too small to count.
    matrices = [w for name, w in weights if w.dim() == 2 and len(w) > 1 and "_words" not in name]
    attention = model.config.hidden_size + model.network.encoder.memory_size
    counted = forward_multiplies(model.config, 1, 1, len(model.vocabulary))
    assert counted == sum(matrix.numel() for matrix in matrices) + attention


def test_batches_are_drawn_evenly_by_length():
    pairs = [("a " * length, "b") for length in range(20, 0, -1)]
    assert [len(source.split()) for source, _ in sample_batches(pairs, 2, 2)] == [5, 6, 15, 16]
    assert sorted(sample_batches(pairs, 4, 5)) == sorted(pairs)
    with pytest.raises(InputError, match="needs 21 pairs"):
        sample_batches(pairs, 3, 7)


def test_a_small_corpus_still_fills_the_vocabulary():
    assert vocabulary_words([("word0 a <unk>", "a")], 4) == ["a", "word0", "word1", "word2"]

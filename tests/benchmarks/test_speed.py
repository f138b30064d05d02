"""The benchmark's arithmetic, and that both sides get the same work. Nothing here is timed."""

import json
from itertools import chain

import pytest
import torch

from benchmarks.speed.backbone_plan import BACKBONE_COMPARISONS
from benchmarks.speed.backbone_timing import timed_headlines
from benchmarks.speed.backbone_workload import article_passes, articles_for, deal, pairs_for
from benchmarks.speed.comparing import equal_ratio, ratios
from benchmarks.speed.job import Job, timed
from benchmarks.speed.multiplies import forward_multiplies
from benchmarks.speed.plain_backbone import PlainBackbone
from benchmarks.speed.plan import RECURRENT_COMPARISONS
from benchmarks.speed.workload import sample_batches, vocabulary_words
from nhg_core.errors import InputError
from nhg_core.generation.options import GenerationOptions
from nhg_core.generation.predictor import Predictor
from nhg_core.models.encoder_decoder import build_network
from nhg_core.models.folder import Model
from nhg_core.models.pretrained import DECODE_SETTINGS, MODEL_SETTINGS, TEXT_SETTINGS
from nhg_core.models.vocabulary import WordVocabulary
from nhg_core.training.batches import make_pair
from nhg_core.training.minimum_risk import MinimumRisk
from nhg_core.training.mle import MaximumLikelihood
from nhg_core.training.rewards import Reward
from pipelines.settings import load_settings
from tests.toy import ARCHITECTURES, random_model
from tests.toy_backbones import tiny_backbone

MACHINES = {
    "avx2": Job("", threads=2, has_int8=True),
    "bfloat16": Job("", threads=2, precision="bfloat16", has_int8=True),
    "no int8": Job("", threads=1),
    "gpu": Job("", threads=2, device="cuda", precision="bfloat16"),
}
TEXTS = [
    ("The town of Harn sold its old ferry on Friday, officials said.", "Harn sells ferry"),
    ("Nearby Eskby opened its new school.", "Eskby opens a new school on Monday"),
]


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


def test_the_ratio_at_equal_parameters_needs_a_peer_of_that_size_and_precision():
    def sized(side, precision, rate, parameters, **marks):
        return row(side, "", precision, rate) | {"parameters": parameters} | marks

    rows = [sized("ours", "float32", 20, 60), sized("ours", "float32", 12, 101, equal=True)]
    rows += [sized("peer", "int8", 15, 100, patched=True), sized("peer", "float32", 6, 90)]
    assert equal_ratio(rows) == {}
    rows += [sized("peer", "float32", 4, 100), sized("peer", "float32", 3, 100)]
    assert equal_ratio(rows) == {"equal_ratio": 3}


@pytest.mark.parametrize(
    ("key", "opennmt"), [("train_paper", 81_100_000), ("train_small", 4_579_136)]
)
def test_the_rows_of_equal_parameters_have_as_many_as_opennmt(key, opennmt):
    job = RECURRENT_COMPARISONS[key](MACHINES["avx2"]).ours["float32, equal parameters"]
    config = load_settings(job.preset, None, job.settings).model
    with torch.device("meta"):
        words = WordVocabulary(vocabulary_words([], config.vocabulary_size - 2))
        weights = build_network(config, words).parameters()
    assert sum(weight.numel() for weight in weights) == pytest.approx(opennmt, rel=0.02)


@pytest.mark.parametrize("key", [*RECURRENT_COMPARISONS, *BACKBONE_COMPARISONS])
@pytest.mark.parametrize("machine", MACHINES)
def test_both_sides_get_the_same_work(key, machine):
    comparison = (RECURRENT_COMPARISONS | BACKBONE_COMPARISONS)[key](MACHINES[machine])

    def work(job):
        settings = load_settings(job.preset, None, job.settings)
        search = [getattr(settings.decode, name) for name in ("beam", "max_words", "batch_size")]
        search += [job.options.get("articles"), job.options.get("beam", DECODE_SETTINGS.beam)]
        return job.batches, job.rounds, settings.model, settings.mle, settings.mrt, search

    ours = work(comparison.ours[comparison.key_variant])
    assert [work(job) for job in comparison.peer.values()] == [ours] * len(comparison.peer)


def test_the_key_decoding_has_a_shortlist_only_on_a_cpu():
    keys = {name: RECURRENT_COMPARISONS["decode_paper"](job) for name, job in MACHINES.items()}
    assert keys["avx2"].key_variant == "int8, shortlist"
    assert keys["gpu"].key_variant == "bfloat16"


def test_a_pass_counts_the_items_of_all_its_rounds():
    calls = []
    result = timed(Job("", threads=1, repeats=2, rounds=5), lambda: calls.append(1), 7)
    assert (len(calls), result["items"]) == (15, 35)


def test_passes_have_like_lengths_and_no_item_in_common():
    passes = deal(range(24), batches=2, size=3, passes=3)
    assert passes[:2] == [[[6, 7, 8], [18, 19, 20]], [[9, 10, 11], [21, 22, 23]]]
    assert len({item for own in passes for batch in own for item in batch}) == 18
    assert deal(range(24), 2, 3, passes=2) == passes[:2]
    with pytest.raises(InputError, match="needs 30 articles"):
        deal(range(24), 2, 3, passes=5)


@pytest.mark.parametrize(("articles", "sizes"), [(4, [2, 8, 8]), (1, [1] * 5)])
def test_headlines_are_timed_on_new_articles_and_measured_after_the_warm_up(
    tmp_path, articles, sizes
):
    rows = [(number, f"raw {number}", "") for number in range(40)]
    (tmp_path / "texts.json").write_text(json.dumps({"articles": rows}))
    job = Job("", 1, repeats=2, batches=2, workload=str(tmp_path), options={"articles": articles})
    calls = []

    def write(part):
        calls.append(part)
        return ["only to warm up" if len(calls) == 1 else "two words"] * len(part)

    result = timed_headlines(job, write)
    assert list(map(len, calls)) == sizes
    assert [*chain(*calls)] == [*chain(*article_passes(job))]
    assert (result["mean_words"], result["empty"]) == (2, 0)


@pytest.fixture(scope="module")
def backbone(tmp_path_factory):
    return tiny_backbone(tmp_path_factory.mktemp("backbone"), "flan")


def both_sides(backbone, config):
    model = Model.pretrained(backbone, config, TEXT_SETTINGS, DECODE_SETTINGS)
    model.network.set_dropout(0.0)
    return model, PlainBackbone(backbone, "cpu", "float32")


def test_a_peer_is_given_what_our_network_reads_of_a_raw_article(backbone, monkeypatch):
    model, plain = both_sides(backbone, MODEL_SETTINGS)
    raw = f"<p>LONDON (Reuters) - {TEXTS[0][0]}</p>" + f"<p>{TEXTS[1][0]}</p>" * 9
    [article] = articles_for(model, [raw, "?"])
    searched = []

    def search(self, texts, request_for):
        searched.extend(request_for(row).source for row, text in enumerate(texts) if text)
        return [[] for _ in texts]

    monkeypatch.setattr("nhg_core.generation.batch_search.BatchedSearch.search", search)
    Predictor(model).generate([raw], GenerationOptions(entailment=False))
    *ids, _end = plain.tokenizer(article.prompted).input_ids
    assert (searched[0].ids[:-1], len(searched[0].ids)) == (ids, article.ids)


def test_the_plain_backbone_trains_the_same_weights_on_the_same_losses(backbone):
    job = BACKBONE_COMPARISONS["mrt_backbone"](MACHINES["avx2"]).ours["float32"]
    settings = load_settings(job.preset, None, job.settings)
    model, plain = both_sides(backbone, settings.model)
    theirs, config = plain.add_lora(settings.model.lora_rank), settings.mrt
    pairs, ours = list(pairs_for(model, TEXTS)), [make_pair(model, *texts) for texts in TEXTS]
    headlines = ["Harn sells its ferry", "Eskby opens school", "school"]
    reward = Reward(config, model.text, as_written=True)
    inputs = dict(plain.encoded([pair.prompted for pair in pairs]))
    native = [tuple(ids) for ids in plain.tokenizer(headlines).input_ids]
    risk = plain.risk(pairs, inputs, [native, native[1:]], config, reward)

    encoded = [(tuple(model.vocabulary.encode_target(text.split())), text) for text in headlines]
    with model.network.in_training(model.config):
        weights = model.network.trained_weights().values()
        assert sum(map(torch.numel, weights)) == sum(map(torch.numel, theirs))
        loss = MaximumLikelihood(model.network).backward(ours)
        torch.testing.assert_close(plain.likelihood_loss(pairs), loss)
        objective = MinimumRisk(model, config)
        rewarded = objective.rewarded(ours, [dict(encoded), dict(encoded[1:])])
        torch.testing.assert_close(risk, objective.loss(ours, rewarded).mean())

    def sampled_risk(shares_encoder):
        torch.manual_seed(0)
        return plain.minimum_risk_loss(pairs, config, reward, shares_encoder)

    torch.testing.assert_close(sampled_risk(True), sampled_risk(False))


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

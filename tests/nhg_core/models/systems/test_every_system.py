"""One suite for every neural system, and for each part that no preset uses."""

from contextlib import nullcontext

import pytest
import torch

from nhg_core.annotation.record import Annotations
from nhg_core.corpus.reading import open_corpus
from nhg_core.errors import InputError
from nhg_core.generation.headline_generator import HeadlineGenerator, decode_set
from nhg_core.models.decode_config import DecodeConfig
from nhg_core.models.folder import load_model, save_model
from nhg_core.models.format import MODEL
from nhg_core.models.interface import pad
from nhg_core.models.vocabulary import EOS_ID, PAD_ID
from nhg_core.training.batches import make_pair
from nhg_core.training.candidates import from_beam, sampled
from nhg_core.training.config import MrtConfig
from nhg_core.training.minimum_risk import MinimumRisk
from nhg_core.training.mle import MaximumLikelihood
from nhg_core.training.train import train
from pipelines.settings import load_settings, preset_names
from tests.toy import CPU, stories, write_corpus
from tests.toy_systems import (
    NEURAL,
    NEURAL_PRESETS,
    annotations_of,
    random_system,
    settings_of,
    source_of,
)

each_system = pytest.mark.parametrize("name", NEURAL)
ARTICLES = ["a Zebra bb zebra a yak bb", "cccc", "bb <unk> a"]
HEADLINES = ["zebra a zebra yak", "zebra a bb", "unseen cccc"]


def batch(model):
    sources = [source_of(model, text, 7 + 5 * row) for row, text in enumerate(ARTICLES)]
    rows = [
        model.vocabulary.encode_target(text.split(), source if model.network.copies else None)
        for source in sources
        for text in HEADLINES
    ]
    return sources, pad(rows).unflatten(0, (3, 3))


def pairs_of(model):
    texts = zip(ARTICLES, HEADLINES, strict=True)
    return [make_pair(model, text, title, annotations_of(text)) for text, title in texts]


def test_no_neural_preset_is_left_out_and_no_two_are_the_same():
    others = {"best", "paper", "paper-zh", "small", "small-zh", "survey", "survey-zh", "tiny"}
    others |= {"best-gpu", "paper-gpu", "news", "news-quick"}
    assert {*preset_names()} - others == {*NEURAL_PRESETS, "hedge-trimmer", "topiary"}
    dumps = {
        load_settings(name).model_dump_json(exclude={"description"}) for name in preset_names()
    }
    assert len(dumps) == len(preset_names())


@each_system
def test_stepwise_scores_equal_teacher_forced_ones_and_sum_to_one(name):
    network = (model := random_system(name)).network
    sources, headlines = batch(model)
    encoding = network.encode_sources(sources)
    forced = network.score(encoding, headlines)
    state, previous = network.init_state(encoding, 3), torch.full((3, 3), EOS_ID)
    is_padding = pad([source.ids for source in sources])[:, None] == PAD_ID
    for position, words in enumerate(headlines.unbind(dim=2)):
        step = network.step(encoding, state, previous)
        state, previous = step.state, words
        picked = step.log_probs.gather(2, words.clamp(min=0)[..., None])[..., 0]
        stepwise = picked.masked_fill(words == PAD_ID, 0)
        torch.testing.assert_close(stepwise, forced[..., position], atol=1e-4, rtol=1e-4)
        torch.testing.assert_close(step.log_probs.exp().sum(dim=-1), torch.ones(3, 3))
        torch.testing.assert_close(step.attention.sum(dim=-1), torch.ones(3, 3))
        assert (step.attention * is_padding == 0).all()


@each_system
def test_batching_changes_no_score_and_no_headline(name):
    network = (model := random_system(name)).network
    sources, headlines = batch(model)
    together = network.score(network.encode_sources(sources), headlines).sum(dim=-1)
    for row, source in enumerate(sources):
        for column, words in enumerate(headlines[row]):
            alone = network.score(
                network.encode_sources([source]), words[words != PAD_ID][None, None]
            )
            torch.testing.assert_close(alone.sum(), together[row, column], atol=1e-4, rtol=1e-4)
    notes = list(map(annotations_of, ARTICLES))
    one, many = (
        HeadlineGenerator(model, DecodeConfig(beam=3, min_words=2, max_words=4, batch_size=size))
        for size in (1, 3)
    )
    actual = [
        [item.headline for [item] in w.from_tokenized(ARTICLES, None, notes)] for w in (one, many)
    ]
    assert actual[0] == actual[1]


@each_system
def test_it_saves_and_loads(name, tmp_path):
    model = random_system(name)
    for buffer in model.network.buffers():
        buffer += 3
    with MODEL.publishing(str(tmp_path / "model")) as folder:
        save_model(model, folder)
    loaded = load_model(str(tmp_path / "model"), CPU)
    sources, headlines = batch(model)
    before, after = (
        item.network.score(item.network.encode_sources(sources), headlines)
        for item in (model, loaded)
    )
    assert torch.equal(before, after)
    assert all(map(torch.equal, model.network.buffers(), loaded.network.buffers()))


@each_system
@pytest.mark.filterwarnings("ignore:TF32 acceleration")
@pytest.mark.parametrize("precision", ["float32", "bfloat16"])
def test_mle_reaches_every_weight(name, precision):
    model = random_system(name)
    pairs = pairs_of(model)
    if model.network.learns_unlabelled:
        pairs += [pair._replace(words=[], ids=[]) for pair in pairs]
    with torch.backends.mkldnn.flags(enabled=False):  # torch's own kernels emulate bfloat16
        assert MaximumLikelihood(model.network, precision, 0.1).backward(pairs).isfinite()
    for key, weight in model.network.named_parameters():
        assert weight.grad is not None, key
        assert weight.grad.isfinite().all(), key


@each_system
@pytest.mark.parametrize("candidates", ["samples", "beam"])
def test_a_step_of_mrt_lowers_the_risk(name, candidates):
    model = random_system(name, scale=1.0)
    model.decode = DecodeConfig(max_words=4)
    config = MrtConfig(samples=4, sharpness=0.5, candidates=candidates)
    objective = MinimumRisk(model, config)
    pairs = pairs_of(model)
    drawn = sampled(model, pairs, torch.rand(3, 4, 8), config, nullcontext)
    if candidates == "beam":
        drawn = from_beam(model, pairs, 4, nullcontext)
    actual = objective.rewarded(pairs, drawn)
    before = objective.loss(pairs, actual).sum()
    before.backward()
    torch.optim.SGD(model.network.parameters(), 0.05).step()
    assert objective.loss(pairs, actual).sum() < before


@pytest.fixture(scope="module")
def annotated_corpus(tmp_path_factory):
    pairs = stories(700)
    splits = {"train": pairs[:640], "validation": pairs[640:660], "test": pairs[660:]}
    folder = tmp_path_factory.mktemp("annotated") / "corpus"
    return write_corpus(folder, annotate=annotations_of, **splits)


def toy_settings(name, *changes):
    return settings_of(
        name,
        *("model.embedding_size=24", "model.hidden_size=32", "model.encoder_size=24"),
        *("mle.batch_size=16", "mle.learning_rate=0.01", "mle.dropout=0", "mle.average=0"),
        *("mle.max_steps=250", "mle.checkpoint_steps=125", "runtime.precision=float32"),
        *("decode.beam=2", "decode.max_words=5", "mrt.max_steps=2", *changes),
    )


@pytest.mark.slow
@each_system
def test_it_learns_the_toy_task(name, annotated_corpus, tmp_path):
    # Two layers leave their plateau late, at a step that depends on the CPU's rounding.
    settings = toy_settings(name, *["mle.max_steps=500"] * (name == "luong"))
    train(annotated_corpus, str(tmp_path / "model"), settings, "mle")
    with open_corpus(annotated_corpus) as corpus:
        test = corpus.evaluation_set("test")
    model, right = load_model(str(tmp_path / "model"), CPU), 0
    for row, references in enumerate(test.references):
        # A model that steers its length would change the words to meet any other.
        model.decode = model.decode.model_copy(update={"target_bytes": len(references[0])})
        right += decode_set(model, test.take([row])) == list(references)
    # Of 40. A model that has missed any one of the three words gets about 10 right.
    assert right >= 30


@pytest.mark.parametrize(("name", "advice"), [("lvt2k", "annotate=tags"), ("abs-amr", "=amr")])
def test_a_missing_column_is_named_with_its_remedy(name, advice, toy_corpus, tmp_path):
    with pytest.raises(InputError, match=f"reads the column .* the corpus lacks.*{advice}"):
        train(toy_corpus, str(tmp_path / "model"), toy_settings(name), "mle")
    assert not (tmp_path / "model").exists()


def test_the_remedy_keeps_the_columns_that_the_preset_already_asks_for(toy_corpus, tmp_path):
    with pytest.raises(InputError, match=r"data\.annotate=tags,amr$"):
        train(toy_corpus, str(tmp_path / "model"), toy_settings("lvt2k", "model.amr=true"), "mle")


@pytest.mark.parametrize(
    ("name", "field", "other"),
    [("lvt2k", "pos", "DT DT"), ("lvt2k", "ner", "GPE GPE"), ("abs-amr", "amr", "(x / cccc)")],
)
def test_an_annotation_changes_what_is_written(name, field, other):
    network = (model := random_system(name)).network
    own = annotations_of("a bb")
    notes = own, Annotations(**own._asdict() | {field: other})
    encoding = network.encode_sources([model.encode_source("a bb", None, note) for note in notes])
    first, second = network.score(encoding, pad([[2, 3, EOS_ID]] * 2)[:, None])
    assert (first - second).abs().max() > 1e-3


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        (["model.decoder=nnlm"], "an nnlm has no state"),
        (["model.attention=none"], "points by attention"),
        (["model.length=init", "model.decoder=gru"], "needs decoder lstm"),
        (["model.backbone=t5", "model.batch_vocabulary=9"], "takes no batch_vocabulary"),
        (["model.system=os"], "choose one of .*ssnt"),
        (["model.inputs=colour"], "model.inputs"),
    ],
)
def test_parts_that_do_not_fit_are_refused(changes, message):
    with pytest.raises(InputError, match=message):
        load_settings("small", None, changes)

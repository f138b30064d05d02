import copy
from itertools import islice
from pathlib import Path

import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from nhg_core.corpus.reading import open_corpus
from nhg_core.errors import InputError
from nhg_core.generation.headline_generator import decode_set
from nhg_core.models.folder import load_model
from nhg_core.runtime import has_bfloat16
from nhg_core.text.config import TextConfig
from nhg_core.training.batches import batches
from nhg_core.training.config import MleConfig
from nhg_core.training.memory import report_training_oom
from nhg_core.training.optimiser import OptimizerStep
from nhg_core.training.train import train
from pipelines.settings import load_settings
from tests.headlines import article_headlines
from tests.toy import ARCHITECTURES, CPU, random_model, stories, write_corpus

# With these MRT gains on the toy task whatever the seed. `tiny` is too brief for that.
STEADY_MRT = ["mrt.reward=rouge1,rouge2,rougeL", "mrt.batch_size=16", "mrt.learning_rate=0.002"]


def tiny(*changes):
    return load_settings("tiny", None, ["runtime.precision=float32", *changes])


def weights(folder):
    return (Path(folder) / "weights.safetensors").read_bytes()


@pytest.mark.parametrize("architecture", ARCHITECTURES)
@pytest.mark.slow
def test_a_model_learns_the_toy_task(architecture, toy_corpus, tmp_path):
    shape = random_model(architecture).config.model_copy(
        update={"embedding_size": 32, "hidden_size": 48}
    )
    # At tiny's own rate, a one-way copying model often settles before it finds the verb.
    config = tiny("mle.learning_rate=0.003", "mle.max_steps=600", "mle.patience=3")
    config = config.model_copy(update={"model": shape})
    train(toy_corpus, str(tmp_path / "model"), config, "mle")
    with open_corpus(toy_corpus) as corpus:
        test = corpus.evaluation_set("test")
    actual = decode_set(load_model(str(tmp_path / "model"), CPU), test)
    # Of 40. A model that has missed any one of the three words gets about 10 right.
    assert sum(a == b for a, (b,) in zip(actual, test.references, strict=True)) >= 30


def test_a_copying_model_writes_a_name_that_it_has_never_seen(tmp_path):
    pairs = []
    for row, pair in enumerate(stories(440)):  # a name of its own for each, too rare to be learnt
        town, name = pair[1].split()[0], "".join(chr(ord("a") + int(d)) for d in f"{row:04}")
        pairs.append(tuple(text.replace(town, name) for text in pair))
    corpus = write_corpus(tmp_path / "c", train=pairs[:400], validation=pairs[400:])
    train(corpus, str(tmp_path / "model"), tiny("model.vocabulary_size=45"), "mle")
    model = load_model(str(tmp_path / "model"), CPU)
    article = "The town of Zürau sold its old ferry on Monday, officials said. It had leaked."
    assert article_headlines(model, [article], model.decode) == ["Zürau sells ferry"]
    others = [article.replace("Zürau", name) for name in ("eBay", "zorn")]
    assert article_headlines(model, others, model.decode) == [
        "eBay sells ferry",
        "Zorn sells ferry",
    ]


def test_mrt_raises_the_score_of_a_half_trained_model_and_keeps_its_length(toy_corpus, tmp_path):
    config = tiny("mle.max_steps=20", "mrt.max_steps=100", "mrt.checkpoint_steps=50", *STEADY_MRT)
    train(toy_corpus, str(tmp_path / "mle"), config, "mle")
    origin = train(toy_corpus, str(tmp_path / "mrt"), config, "mrt", str(tmp_path / "mle"))
    first, *_, last = origin.history
    parts, rouge = first.reward_parts, origin.parent.history[-1].score
    penalties = 0.03 * parts["repeated words"] + 0.02 * parts["extra words"]
    assert first.score == pytest.approx(rouge - 100 * penalties)
    assert last.score > first.score + 5
    assert 2 <= last.mean_words <= 4


@pytest.mark.parametrize("init", [None, ""])
def test_mrt_without_a_warm_start_is_refused(init, toy_corpus, tmp_path):
    with pytest.raises(InputError, match="MRT needs a warm start"):
        train(toy_corpus, str(tmp_path / "model"), tiny(), "mrt", init)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        (["mle.learning_rate=1e30"], "mle diverged.*lower mle.learning_rate"),
        (["model.hidden_size=100000", "model.encoder_size=null"], "GB.*lower model.hidden_size"),
    ],
)
def test_settings_that_cannot_give_a_model_are_named(changes, message, toy_corpus, tmp_path):
    with pytest.raises(InputError, match=message):
        train(toy_corpus, str(tmp_path / "model"), tiny("mle.max_steps=3", *changes), "mle")
    assert not list(tmp_path.iterdir())


def test_a_lack_of_memory_is_named_and_no_other_fault_is_taken_for_one():
    with pytest.raises(InputError, match=r"mrt\.candidate_budget"), report_training_oom("mrt"):
        torch.empty(2**60)
    with pytest.raises(RuntimeError, match="negative dimension"), report_training_oom("mrt"):
        torch.empty(-1)


@pytest.mark.parametrize("rate", [1.0, 1e30])
def test_a_ruinous_learning_rate_leaves_the_starting_model(rate, toy_corpus, toy_model, tmp_path):
    config = tiny(f"mrt.learning_rate={rate}", "mrt.temperature=3")
    origin = train(toy_corpus, str(tmp_path / "mrt"), config, "mrt", toy_model)
    assert origin.history[-1].score < origin.history[0].score
    assert origin.best_step == 0
    assert weights(tmp_path / "mrt") == weights(toy_model)


def test_a_seed_gives_the_same_model_again_and_another_seed_another(toy_corpus, tmp_path):
    def run(name, seed):
        config = tiny(f"seed={seed}", "mle.max_steps=15", *STEADY_MRT)
        train(toy_corpus, mle := str(tmp_path / f"{name}-mle"), config, "mle")
        origin = train(toy_corpus, mrt := str(tmp_path / f"{name}-mrt"), config, "mrt", mle)
        return weights(mle), weights(mrt), [entry.loss for entry in origin.history]

    first = run("a", 5)
    assert run("b", 5) == first
    assert all(ours != theirs for ours, theirs in zip(first, run("c", 6), strict=True))


@pytest.mark.parametrize(
    ("change", "reason", "steps"),
    [
        ("mle.max_epochs=1", "max_epochs", 19),
        ("mle.max_minutes=1e-9", "max_minutes", 1),
        ("mle.patience=2", "patience", 20),
    ],
)
def test_each_limit_stops_training(change, reason, steps, toy_corpus, toy_model, tmp_path):
    config = tiny(change, "mle.checkpoint_steps=10", "mle.learning_rate=1e-9")
    origin = train(toy_corpus, str(tmp_path / "model"), config, "mle", toy_model)
    assert (origin.stopped_by, origin.steps) == (reason, steps)


def test_early_stopping_follows_duc2003_with_ten_words_or_more(toy_model, tmp_path):
    pairs = stories(30)
    corpus = write_corpus(tmp_path / "c", train=pairs, validation=pairs[:5], duc2003=pairs[5:9])
    config = tiny("mle.max_steps=1", "mle.stop_on=duc2003")
    origin = train(corpus, str(tmp_path / "model"), config, "mle", toy_model)
    assert origin.validated_on == ["duc2003"]
    assert origin.history[0].mean_words >= 10


def test_tensorboard_reads_the_logs(toy_model):
    events = EventAccumulator(f"{toy_model}/tensorboard/mle").Reload()
    losses = [event.value for event in events.Scalars("loss")]
    assert losses[-1] < losses[0] / 10
    assert [event.step for event in events.Scalars("validation/rouge1")] == [60, 120]


@pytest.mark.parametrize("optimizer", ["adam", "adadelta"])
@pytest.mark.parametrize("bad", [float("nan"), float("inf")])
def test_a_step_that_is_not_finite_leaves_no_trace(optimizer, bad):
    def weights_after(gradients):
        network = random_model().network
        optimizer_step = OptimizerStep(
            list(network.parameters()), MleConfig(optimizer=optimizer, average=0.9)
        )
        for value in gradients:
            for weight in network.parameters():
                weight.grad = torch.full_like(weight, value)
            assert optimizer_step.update() == (value == 0.1)
        with optimizer_step.averaged():
            average = copy.deepcopy(network.state_dict())
        return network.state_dict(), average

    torch.testing.assert_close(
        weights_after([0.1, bad, 0.1]), weights_after([0.1, 0.1]), rtol=0, atol=0
    )


def test_an_epoch_holds_every_pair_once(toy_corpus):
    with open_corpus(toy_corpus) as corpus:
        rows = corpus.split("train")
        order = batches(rows, random_model(), size=7, seed=1)
        first, second = (
            [" ".join(pair.source.words) for batch in islice(order, 86) for pair in batch]
            for _ in range(2)
        )
        assert sorted(first) == sorted(second) == sorted(rows["source"])
    assert first != second


def test_an_empty_pair_is_rejected_and_nothing_is_left(tmp_path):
    corpus = write_corpus(tmp_path / "c", train=[*stories(9), ("a b", "")], validation=stories(3))
    with pytest.raises(InputError, match="empty side"):
        train(corpus, str(tmp_path / "model"), tiny(), "mle")
    assert [path.name for path in tmp_path.iterdir()] == ["c"]


def test_a_model_is_not_continued_on_differently_written_text(toy_model, tmp_path):
    text = TextConfig(lowercase=False)
    corpus = write_corpus(tmp_path / "c", text, train=stories(9), validation=stories(3))
    with pytest.raises(InputError, match=r"lowercase=True.*lowercase=False"):
        train(corpus, str(tmp_path / "model"), tiny(), "mrt", toy_model)


@pytest.mark.skipif(not has_bfloat16(CPU), reason="this CPU has no bfloat16")
@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_both_objectives_train_in_bfloat16(architecture, toy_corpus, tmp_path):
    config = tiny("runtime.precision=auto", "mle.max_steps=20", "mle.checkpoint_steps=10")
    config = config.model_copy(update={"model": random_model(architecture).config})
    mle = train(toy_corpus, str(tmp_path / "mle"), config, "mle")
    mrt = train(toy_corpus, str(tmp_path / "mrt"), config, "mrt", str(tmp_path / "mle"))
    assert mle.precision == mrt.precision == "bfloat16"
    assert mle.history[-1].loss < mle.history[0].loss
    assert -1 < mrt.history[-1].loss < 0

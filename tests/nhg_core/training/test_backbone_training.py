"""A backbone through the same MLE, MRT and resuming, and out again to plain transformers."""

import json
import shutil

import pytest
import transformers
from typer.testing import CliRunner

from nhg_core.errors import InputError
from nhg_core.models.folder import load_model
from nhg_core.text.config import TextConfig
from nhg_core.training.train import train
from nhg_core.training.trainer import EarlyStopping
from nhg_core.training.tune import tune_model
from pipelines.cli.main import app
from tests.headlines import article_headlines
from tests.nhg_core.training.runs import Job, short
from tests.toy import CPU, stories, write_corpus
from tests.toy_backbones import tiny_backbone

ARTICLE = "Nearby Harn sold its old ferry on Friday, officials said."
BRIEF = ["decode.max_words=4", "mle.validation_size=4", "mrt.validation_size=4", "tune.size=4"]


@pytest.fixture(scope="module")
def learnt(toy_corpus, tmp_path_factory):
    """Trained on the toy task, from a backbone that is then gone."""
    folder = tmp_path_factory.mktemp("backbone")
    changes = [f"model.backbone={tiny_backbone(folder / 'start', 'flan')}", "model.prompt=a:"]
    changes += ["mle.max_steps=200", "mle.checkpoint_steps=200", "mle.batch_size=16"]
    changes += ["mle.dropout=0", "mle.average=0", "mle.learning_rate=0.004"]
    train(toy_corpus, str(folder / "model"), short(*BRIEF, *changes), "mle")
    shutil.rmtree(folder / "start")
    return folder / "model"


def test_a_backbone_learns_and_its_folder_needs_nothing_else(learnt):
    model = load_model(str(learnt), CPU)
    assert article_headlines(model, [ARTICLE, ""], model.decode) == ["Harn sells ferry", ""]


def test_an_export_writes_the_same_in_plain_transformers(learnt, tmp_path):
    arguments = ["export", "--model", str(learnt), "--out", str(tmp_path / "plain")]
    assert CliRunner().invoke(app, arguments).exit_code == 0
    network = transformers.AutoModelForSeq2SeqLM.from_pretrained(tmp_path / "plain")
    tokenizer = transformers.AutoTokenizer.from_pretrained(tmp_path / "plain")
    ids = network.generate(tokenizer(f"a:{ARTICLE}", return_tensors="pt").input_ids)
    assert tokenizer.decode(ids[0], skip_special_tokens=True) == "Harn sells ferry"
    assert '"a:"' in (tmp_path / "plain" / "README.md").read_text()


def test_only_a_backbone_is_exported_and_only_to_a_new_folder(learnt, toy_model, tmp_path):
    (tmp_path / "mine.txt").write_text("keep")
    for model, out, message in (
        (toy_model, tmp_path / "new", "no backbone"),
        (learnt, tmp_path, "mine"),
    ):
        result = CliRunner().invoke(app, ["export", "--model", str(model), "--out", str(out)])
        assert isinstance(result.exception, InputError)
        assert message in str(result.exception)
    assert [path.name for path in tmp_path.iterdir()] == ["mine.txt"]


@pytest.mark.parametrize(
    ("objective", "kind", "changes"),
    [
        ("mle", "bart", []),
        ("mle", "flan", ["model.lora_rank=2", "model.frozen_precision=int8"]),
        ("mrt", "t5", ["model.lora_rank=2", "model.frozen_layers=2"]),
    ],
)
def test_a_resumed_stage_gives_the_unbroken_runs_weights(
    objective, kind, changes, short_corpus, tmp_path, monkeypatch
):
    real = EarlyStopping.offer
    monkeypatch.setattr(EarlyStopping, "offer", lambda self, step, _: real(self, step, step))
    changes = [*BRIEF, *changes, f"model.backbone={tiny_backbone(tmp_path / 'start', kind)}"]
    changes += ["mle.max_steps=4", "mrt.max_steps=4", "mrt.mle_weight=0.5"]
    job, start = Job(short_corpus), tmp_path / "start"
    if objective == "mrt":
        job.run(tmp_path / "mle", *changes)
        job, start = Job(short_corpus, "mrt", str(tmp_path / "mle")), tmp_path / "mle" / "backbone"
    job.run(tmp_path / "whole", *changes)
    job.stop(2, tmp_path / "broken", *changes)
    [state] = (tmp_path / "broken.checkpoints").glob("*/state.json")
    if "model.lora_rank=2" in changes:
        assert all("lora" in name for name in json.loads(state.read_text())["weights"])
    origin = job.run(tmp_path / "broken", *changes)
    assert origin.backbone.name == str(tmp_path / "start")
    # The pipeline tunes the saved model, and this command the one in memory.
    apart = tune_model(
        str(tmp_path / "broken"), job.corpus, str(tmp_path / "tuned"), short(*changes)
    )
    assert apart.tuning == origin.tuning is not None
    whole, broken = (tmp_path / name / "backbone" for name in ("whole", "broken"))
    weights = [(folder / "model.safetensors").read_bytes() for folder in (whole, broken, start)]
    assert weights[0] == weights[1] != weights[2]


def test_a_backbone_that_cannot_read_the_corpus_is_refused(tmp_path):
    pairs = [("小 城 新 开 图 书 馆", "小 城 开 馆")] * 4
    text = TextConfig(language="zh", unit="characters")
    corpus = write_corpus(tmp_path / "corpus", text, train=pairs, validation=pairs)
    with pytest.raises(InputError, match="lacks 100% of the characters"):
        Job(corpus).run(tmp_path / "model", f"model.backbone={tiny_backbone(tmp_path / 'start')}")


def test_a_backbone_with_nothing_left_to_train_is_refused(short_corpus, tmp_path):
    changes = [f"model.backbone={tiny_backbone(tmp_path / 'start')}", "model.frozen_layers=4"]
    with pytest.raises(InputError, match="has 4 layers in all"):
        Job(short_corpus).run(tmp_path / "model", *changes)


@pytest.mark.parametrize("is_cased", [True, False])
def test_a_backbone_reads_articles_in_the_case_that_it_learnt_from(is_cased, tmp_path):
    pairs = [tuple(text if is_cased else text.lower() for text in pair) for pair in stories(6)]
    corpus = write_corpus(tmp_path / "corpus", train=pairs[:4], validation=pairs[4:])
    changes = [*BRIEF, "mle.max_steps=1", f"model.backbone={tiny_backbone(tmp_path / 'a', 'flan')}"]
    Job(corpus).run(tmp_path / "model", *changes)
    words = load_model(str(tmp_path / "model"), CPU).encode_source("Harn paid 12").words
    assert words == ["Harn" if is_cased else "harn", "paid", "12"]

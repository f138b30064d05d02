"""What a starting model has learnt from never steers the training that goes on from it."""

import pytest

from nhg_core.corpus.reading import open_corpus
from nhg_core.errors import InputError
from nhg_core.models.format import read_trained_on
from nhg_core.training.train import train
from nhg_core.training.tune import tune_model
from pipelines.settings import load_settings
from tests.data_prep.samples import names
from tests.toy import write_corpus

PAIRS = [(f"{name} won the cup .", f"{name} wins") for name in names(60)]
QUICK = load_settings("tiny", None, ["mle.max_steps=1", "decode.max_words=3", "tune.size=50"])


def test_articles_of_every_ancestor_are_left_out_of_early_stopping_and_tuning(tmp_path):
    def trained(name, init, **parts):
        corpus = write_corpus(tmp_path / f"{name}-corpus", **parts)
        return train(corpus, str(tmp_path / name), QUICK, "mle", init and str(tmp_path / init))

    trained("first", None, train=PAIRS[:10], validation=PAIRS[50:])
    trained("second", "first", train=PAIRS[10:20], validation=PAIRS[50:])
    validation = PAIRS[7:12] + PAIRS[50:54]
    origin = trained("third", "second", train=PAIRS[20:30], validation=validation, test=PAIRS[:3])
    assert origin.left_out == {"validation": 5, "test": 3}
    assert origin.tuning["items"] == 4
    apart = tune_model(
        *(str(tmp_path / name) for name in ("third", "third-corpus", "tuned")), QUICK
    )
    assert apart.tuning == origin.tuning
    with open_corpus(
        write_corpus(tmp_path / "all", train=PAIRS[:30], validation=PAIRS[50:])
    ) as item:
        assert read_trained_on(str(tmp_path / "third")).tolist() == item.training_hashes().tolist()

    with pytest.raises(InputError, match="learnt from every validation pair"):
        trained("fourth", "third", train=PAIRS[30:40], validation=PAIRS[:25])

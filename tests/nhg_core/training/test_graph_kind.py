import pytest

from nhg_core.annotation.record import Annotations
from nhg_core.errors import InputError
from nhg_core.generation.headline_generator import HeadlineGenerator
from nhg_core.models.folder import load_model
from nhg_core.training.train import train
from tests.annotators import remove_tools
from tests.toy import CPU, stories, write_corpus
from tests.toy_systems import settings_of

GRAPHS = {"real": "(m / mill)", "approximate": "(approximate / mill)"}


@pytest.mark.parametrize(
    ("kind", "other", "tool"),
    [("real", "approximate", "NHG_AMR_PARSER"), ("approximate", "real", "spaCy")],
)
def test_a_model_keeps_to_the_kind_of_graph_that_it_learnt_from(
    kind, other, tool, tmp_path, monkeypatch
):
    def corpus(name):
        splits = {"train": stories(10)[:8], "validation": stories(10)[8:]}
        return write_corpus(
            tmp_path / name, annotate=lambda _: Annotations(amr=GRAPHS[name]), **splits
        )

    remove_tools(monkeypatch)
    settings = settings_of("abs-amr", "mle.max_steps=1", "decode.max_words=2")
    train(corpus(kind), url := str(tmp_path / "model"), settings, "mle")
    model = load_model(url, CPU)
    assert ("approximate" in (model.origin.note or "")) == (kind == "approximate")
    generator = HeadlineGenerator(model, model.decode)
    assert generator.from_tokenized(["a mill"], None, [Annotations(amr=GRAPHS[kind])])[0]
    with pytest.raises(InputError, match=tool):
        generator.from_tokenized(["a mill"], None, [Annotations(amr=GRAPHS[other])])
    with pytest.raises(InputError, match=f"from {kind} AMR graphs, and the corpus has {other}"):
        train(corpus(other), str(tmp_path / "next"), settings, "mle", url)

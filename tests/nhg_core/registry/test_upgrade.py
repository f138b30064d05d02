"""One registry, with models that read different numbers of an archive's sentences."""

import csv
import json
import random
import shutil

import pytest

from data_prep.config import DataConfig
from data_prep.prepare import prepare_corpus
from nhg_core.corpus.reading import open_corpus
from nhg_core.evaluation.faithfulness import word_checks
from nhg_core.models.format import MODEL
from nhg_core.registry import gate
from nhg_core.registry.config import GateConfig
from nhg_core.registry.data_check import check_data
from nhg_core.registry.gate import Contender, evaluate_gate, fair_articles
from nhg_core.registry.served import ServedHeadlines
from nhg_core.registry.store import Registry
from nhg_core.registry.warm_start import is_same_kind
from tests.data_prep.samples import names

NEWS = DataConfig(sentences=4, sentences_as_context=True)
TOWNS = names(260)
ENDING = "Nobody objected. The money goes to schools. A vote follows."


def prepared(folder, config, suffix=""):
    rows = [
        (f"{town} sells ferry{suffix}", f"{town} sold the ferry {other} to {third}. {ENDING}")
        for town, other, third in zip(TOWNS[:200], TOWNS[7:], TOWNS[31:], strict=False)
    ]
    # Their first sentence is too short to identify them.
    rows += [
        (f"{town} buys mill", f"Hello again, all. {town} bought a mill.") for town in TOWNS[200:230]
    ]
    random.Random(0).shuffle(rows)
    with (folder / "news.csv").open("w", newline="") as stream:
        csv.writer(stream).writerows([("title", "text"), *rows])
    prepare_corpus(str(folder / "news.csv"), str(folder / "corpus"), config, gate=True)
    return str(folder / "corpus")


@pytest.fixture(scope="module")
def corpora(tmp_path_factory):
    configs = {1: DataConfig(), 4: NEWS}
    return {
        size: prepared(tmp_path_factory.mktemp("a"), config) for size, config in configs.items()
    }


def model_of(folder, sentences, **settings):
    with MODEL.publishing(str(folder)) as staging:
        text = {"sentences": sentences, "version": 2}
        MODEL.write_manifest(staging, {"model": settings, "text": text, "origin": {}})
    return str(folder)


def contender(folder, corpus_url, version=None):
    with open_corpus(corpus_url) as corpus:
        return Contender(model_of(folder, corpus.text.sentences), corpus.training_hashes(), version)


def serving(monkeypatch, *writers):
    """Each model writes what its function makes of an article. Returns their articles."""
    articles = []

    def served(urls, items, trusted, with_preferences):
        articles.extend(items.sources)
        by_model = {write: list(map(write, items.sources)) for write in writers}
        return [ServedHeadlines(own, []) for own in word_checks(items, by_model).values()]

    monkeypatch.setattr(gate, "served_headlines", served)
    return articles


@pytest.mark.parametrize(("old", "new"), [(1, 4), (4, 1)])
def test_both_models_get_whole_stories_that_neither_has_learnt(
    corpora, tmp_path, monkeypatch, old, new
):
    articles = serving(monkeypatch, lambda text: f"{text.split()[0]} sells ferry", lambda _: "Vote")
    live = contender(tmp_path / "live", corpora[old], 1)
    with open_corpus(corpora[new]) as corpus:
        report = evaluate_gate(
            contender(tmp_path / "new", corpora[new]), live, corpus, GateConfig(min_articles=20)
        )
    assert report.comparison.difference > 0
    assert len(articles) >= 20
    assert all(text.endswith(ENDING) for text in articles if "ferry" in text)
    with open_corpus(corpora[old]) as corpus:
        learnt = {text.split()[0] for text in corpus.split("train")["headline_text"]}
    assert not learnt & {text.split()[0] for text in articles}


def test_a_learnt_article_is_known_under_another_headline_and_opening(corpora, tmp_path):
    moved = prepared(tmp_path, DataConfig(sentences=4), suffix=" at last")
    live = contender(tmp_path / "live", corpora[1], 1)
    with open_corpus(corpora[1]) as corpus:
        learnt = {text.split()[0] for text in corpus.split("train")["headline_text"]}
    with open_corpus(moved) as corpus:
        assert learnt & {text.split()[0] for text in corpus.split("gate")["headline_text"]}
        fair = fair_articles(corpus, "gate", [live])
    assert not learnt & {text.split()[0] for text in fair.reference_texts}


@pytest.mark.parametrize("order", [(1, 4), (4, 1)])
def test_more_or_fewer_sentences_alone_do_not_trip_the_data_check(corpora, tmp_path, order):
    registry = Registry(str(tmp_path / "registry"), create=True)
    check_data(corpora[order[0]], registry, accept=True)
    check_data(corpora[order[1]], registry, accept=False)


@pytest.mark.parametrize(("limit", "is_promoted"), [(0.02, False), (1, True)])
def test_a_candidate_with_more_rouge_and_less_support_stays_out(
    corpora, tmp_path, monkeypatch, limit, is_promoted
):
    serving(
        monkeypatch,
        lambda text: f"{text.split()[0]} sells ferry to Russia",
        lambda _: "Money goes to schools",
    )
    models = (contender(tmp_path / name, corpora[4], 1) for name in ("new", "live"))
    with open_corpus(corpora[4]) as corpus:
        report = evaluate_gate(*models, corpus, GateConfig(max_support_loss=limit))
    assert ["less faithful" in text for text in report.objections] == [True] * (not is_promoted)


def test_no_warm_start_crosses_between_a_network_of_words_and_one_that_prints(tmp_path):
    words = model_of(tmp_path / "words", 1)
    prints = model_of(tmp_path / "prints", 1, backbone="t5", as_written=True)
    wanted = [{}, {"backbone": "t5", "as_written": True}]
    assert [is_same_kind(words, settings) for settings in wanted] == [True, False]
    assert [is_same_kind(prints, settings) for settings in wanted] == [False, True]


def test_a_prepared_corpus_keeps_its_own_sentences_where_more_would_be_context(corpora, tmp_path):
    source = shutil.copytree(corpora[1], tmp_path / "given")
    prepare_corpus(
        str(source), str(tmp_path / "out"), DataConfig.from_parameter(NEWS.to_parameter())
    )
    assert json.loads((tmp_path / "out/manifest.json").read_text())["text"]["sentences"] == 1

"""Corpora and models in other languages, and those of them that version 1 called English."""

import json
from pathlib import Path

import pytest

from data_prep.config import DataConfig
from data_prep.corpora.base import may_be_in
from data_prep.inputs import open_source, with_given
from nhg_core.corpus.ledger import LedgerRow, ledger_table
from nhg_core.corpus.overlap import NO_HASHES
from nhg_core.corpus.reading import open_corpus
from nhg_core.decoding.text_rules import NoDanglingEnd
from nhg_core.errors import InputError
from nhg_core.evaluation.analysis import analyse
from nhg_core.generation.headline_generator import HeadlineGenerator, decode_set
from nhg_core.models.config import ModelConfig
from nhg_core.models.decode_config import DecodeConfig
from nhg_core.models.folder import Model, load_model, save_model
from nhg_core.models.format import MODEL
from nhg_core.models.interface import HOST
from nhg_core.models.vocabulary import WordVocabulary
from nhg_core.registry.config import GateConfig
from nhg_core.registry.data_check import check_data
from nhg_core.registry.gate import Contender, evaluate_gate
from nhg_core.text.config import TextConfig
from nhg_core.text.language import get_language
from nhg_core.text.tokenise import tokenise
from nhg_core.training.config import MrtConfig
from nhg_core.training.rewards import Reward
from tests.toy import write_corpus

CASES = Path(__file__).parent / "cases" / "text"
GERMAN = TextConfig(language="de", version=2)
SOURCE = "Der Stadtrat hat am 3. Mai die neue Brücke über den Fluss eröffnet ."
FRENCH = "Le conseil municipal a inauguré lundi le nouveau pont sur la rivière."
PAIRS = [(SOURCE.replace("Fluss", f"Fluss {name}"), "Neue Brücke eröffnet") for name in "abcdefgh"]


def archive(file, texts):
    rows = (json.dumps({"title": f"Titel {n}", "text": text}) for n, text in enumerate(texts))
    file.write_text("\n".join(rows))
    return str(file)


def pairs_of(source):
    raw = open_source(str(source), DataConfig())
    return raw, [raw.extract(row) for shard in raw.input_shards for row in raw.read(shard)]


def corpus_with(text, folder):
    splits = {"train": PAIRS[:4], "validation": PAIRS[4:6], "test": PAIRS[6:]}
    write_corpus(folder, text, **splits)
    return str(folder)


def model_with(text, words, folder):
    sizes = ModelConfig(embedding_size=8, hidden_size=8)
    model = Model.build(sizes, WordVocabulary(words.split()), text, DecodeConfig(max_words=4))
    model.spellings = {"brücke": "Brücke"} if text.has_general_tokens else {}
    with MODEL.publishing(str(folder)) as staged:
        save_model(model, staged)
    return str(folder)


def test_an_archive_in_other_scripts_keeps_each_first_sentence_and_whole_words():
    raw, pairs = pairs_of(CASES / "other_full_stops.jsonl")
    assert raw.text.language.code == "am"
    assert [(len(pair.source.split()), pair.source[-1]) for pair in pairs] == [
        (8, "።"),
        (8, "።"),
        (12, "।"),
    ]
    _, pairs = pairs_of(CASES / "combining_marks.jsonl")
    assert [len(pair.headline.split()) for pair in pairs] == [5, 3, 3]


def test_a_german_archive_is_recognised_and_read_past_its_ordinals(tmp_path):
    text = "Der Stadtrat hat am 3. Mai die neue Brücke über den Fluss eröffnet. Sie ist lang."
    raw, [pair] = pairs_of(archive(tmp_path / "de.jsonl", [text]))
    assert (raw.text, pair.source) == (GERMAN, SOURCE)


def test_a_near_tie_allows_the_other_language_and_a_clear_case_does_not(tmp_path):
    mixed = open_source(archive(tmp_path / "a.jsonl", [SOURCE] * 5 + [FRENCH] * 4), DataConfig())
    assert [may_be_in(mixed, get_language(code)) for code in ("fr", "en")] == [True, False]
    with pytest.raises(InputError, match="one language"):
        with_given(mixed, {"test": archive(tmp_path / "b.jsonl", [FRENCH])}, DataConfig())


@pytest.mark.parametrize("text", [GERMAN, TextConfig()], ids=["de", "called English by version 1"])
def test_a_german_corpus_is_scored_under_unicode(tmp_path, text):
    with open_corpus(corpus_with(text, tmp_path / "corpus")) as corpus:
        items = corpus.evaluation_set("test")
    assert (items.protocol, items.language.code, corpus.text.version) == (
        "unicode",
        "de",
        text.version,
    )
    [example, _] = analyse(items, {"mle": ["der bau der brücke in"] * 2})
    assert example.category == "subset"
    assert "repeated" not in example.systems["mle"].errors


def test_german_that_was_declared_english_stops_a_run(tmp_path):
    with pytest.raises(InputError, match="give --language de"):
        check_data(corpus_with(TextConfig(version=2), tmp_path / "corpus"), None, accept=False)


@pytest.mark.parametrize(
    ("words", "is_compared"),
    [("der die und für in hat den von brücke über", True), ("the of and to said a in", False)],
)
def test_an_old_live_model_meets_a_german_one_only_if_it_learnt_german(
    tmp_path, words, is_compared
):
    live = Contender(model_with(TextConfig(), words, tmp_path / "live"), NO_HASHES, 1)
    with open_corpus(corpus_with(GERMAN, tmp_path / "corpus")) as corpus:
        [objection] = evaluate_gate(live, live, corpus, GateConfig()).objections
    assert ("reads the language en, not de" not in objection) == is_compared


def test_a_stored_model_writes_a_word_in_the_case_of_its_corpus(tmp_path):
    model = load_model(model_with(GERMAN, "neue brücke", tmp_path / "model"), HOST)
    settings = DecodeConfig(min_words=2, max_words=2, replace_unknown=False)
    # So many candidates are all that there are, whatever the weights.
    [candidates] = HeadlineGenerator(model, settings, 100).from_articles(
        ["Der Rat tagt heute lange."]
    )
    later_words = {word for one in candidates for word in one.headline.split()[1:]}
    assert later_words & {"brücke", "Brücke"} == {"Brücke"}


def test_a_thai_model_decodes_and_is_analysed_by_character(tmp_path):
    text = TextConfig(
        language="th", unit="characters", lowercase=False, mask_digits=False, version=2
    )
    source, headline = (tokenise(line, text) for line in ("สภาอนุมัติ สะพานใหม่ 25", "สะพานใหม่"))
    write_corpus(tmp_path / "corpus", text, train=[(headline, headline)], test=[(source, headline)])
    model = load_model(model_with(text, " ".join({*source.split()}), tmp_path / "model"), HOST)
    with open_corpus(str(tmp_path / "corpus")) as corpus:
        items = corpus.evaluation_set("test")
    [example] = analyse(items, {"mle": decode_set(model, items), "exact": ["สะพานใหม่"]})
    assert example.systems["exact"].rouge == (100, 100, 100)
    [[best]] = HeadlineGenerator(model, model.decode).from_articles(["สภาอนุมัติ สะพานใหม่"])
    assert "▁" not in best.headline


def test_the_reward_counts_whole_words_and_no_unknown_one():
    reward = Reward(MrtConfig(reward=("rouge1",), measure="recall"), TextConfig(language="ru"))
    candidates = ["новый мост", "новая <unk>"]
    assert reward(candidates, ["новый мост <unk> открыт"] * 2, [""] * 2) == [0.5, 0]


def test_only_its_own_language_says_which_ending_dangles():
    rule = NoDanglingEnd(True, get_language("de"))
    lines = ["Rat nimmt Plan an", "Fahrt kostet 5 €", "Rat baut für"]
    assert [rule.ends_well(line) for line in lines] == [True, True, False]


def test_a_hindi_headline_is_seen_to_belong_to_its_text():
    text = "क्वेनबी में सोमवार को नया स्कूल खुला।"
    rows = [LedgerRow("1", "", h, text, h, text) for h in ("नया स्कूल खुला 2024", "बजट पेश हुआ")]
    assert ledger_table(rows, "")["is_unrelated"].to_pylist() == [False, True]

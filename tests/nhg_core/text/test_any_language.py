"""Sentences, tokens and printed headlines in any language, and what version 1 keeps."""

import json
import unicodedata
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nhg_core.text.config import TextConfig
from nhg_core.text.detokenise import detokenise
from nhg_core.text.general_casing import usual_spellings
from nhg_core.text.language import get_language
from nhg_core.text.postprocess import PostProcessor
from nhg_core.text.scripts import normalize_unicode
from nhg_core.text.sentences import opening, split_sentences
from nhg_core.text.tokenise import normalise, tokenise, tokenise_benchmark, tokenise_headline

CASES = Path(__file__).parents[2] / "cases" / "text"


def rows(name):
    return list(map(json.loads, (CASES / f"{name}.jsonl").read_text("utf-8").splitlines()))


def config(code):
    return TextConfig(language=code, version=2, mask_digits=False)


def test_english_sentences_end_where_a_reader_ends_them():
    firsts = [opening(row["text"], 1, config("en")) for row in rows("sentence_ends")]
    assert [first.split()[-1] for first in firsts[:4]] == ["Monday.", "bridge.", "2017.", 'boom".']
    assert "Rs. 40" in tokenise(firsts[0], config("en"))


def test_version_1_keeps_the_sentences_and_tokens_of_stored_models():
    old = TextConfig()
    assert opening(rows("sentence_ends")[0]["text"], 1, old) == "Quenby will get Rs."
    assert opening("Er kam am 3. Mai an.", 1, old) == "Er kam am 3."
    assert opening("पुल बना। काम हुआ।", 1, old) == "पुल बना। काम हुआ।"
    assert tokenise("पुल (neu) geht's", old) == "प ु ल -LRB- neu -RRB- geht 's"


@pytest.mark.parametrize("code", ["en", "am", "hi"])
def test_the_full_stops_of_other_scripts_end_sentences_in_any_corpus(code):
    for row in rows("other_full_stops"):
        first = opening(row["text"], 1, config(code))
        assert first[-1] in "።।"
        assert first.count(first[-1]) == 1


@pytest.mark.parametrize("code", ["en", "hi", "ta"])
def test_a_word_keeps_its_combining_marks_in_any_corpus(code):
    titles = [row["title"] for row in rows("combining_marks")]
    assert [tokenise_headline(title, config(code)) for title in titles] == titles


@pytest.mark.parametrize(
    ("code", "text"),
    [
        ("en", 'He asked, "Who pays?"|Mayor Venn said nothing.|"Why?"|The mayor asked twice.'),
        ("en", "Smt. Venn saw ferry.Tolvane.com on Monday.|It is v2.Final now."),
        ("de", "Am 3. Mai kamen z. B. 2 Mio. Gäste, vgl. Nr. 5.|Sie blieben bis 2024.|Gut."),
        ("de", "Er sagte: „Wir bauen.“|Das Team kam auf Platz 3.|Die Fähre fährt am 1./2. Juni."),
        ("de", "»Wir bauen.«|Dr. Venn nickte."),
        ("fr", "M. Venn a dit : « Nous bâtirons. »|« Quand ? » demande-t-on."),
        ("es", "El Sr. Venn llegó.|¿Quién paga?|Nadie."),
        ("ru", "В 2020 г. в г. Квенби на ул. Мира О. Венн открыла мост.|«Ура!» — сказал он."),
        ("vi", "PGS.TS. Venn đến TP. Quenby.|Cầu đã mở."),
        ("tr", "2. Dünya Savaşı bitti.|İzmir sevindi."),
        ("hi", "डॉ. वेन ने ए. के. राव से कहा है.|पुल बनेगा।"),
        ("am", "ድልድይ አጸደቀ፡፡|ሥራ ይጀመራል::|በ2016 ዓ.ም. ያልቃል።"),
        ("ar", "وصل د. فين.|من يدفع؟|لا أحد."),
        ("ur", "پل بن گیا۔|کام ختم ہوا۔"),
        ("hy", "Կամուրջը բացվեց։|Գործն ավարտվեց:|Լավ է։"),
        ("ka", "Tolvane ხიდს აშენებს.|სამუშაო დაიწყო."),
        ("ko", "다리가 열렸다.|공사는 끝."),
        ("ja", "市長は「橋を造る。」と述べた。|工事は春に始まる。"),
        ("my", "တံတား ဖွင့်သည်။|အလုပ် ပြီးပြီ။"),
    ],
)
def test_sentences_end_at_the_bars(code, text):
    assert list(split_sentences(text.replace("|", " "), config(code))) == text.split("|")


def test_thai_has_no_full_stop_so_a_long_stretch_ends_at_a_space():
    phrase = "สภาเมืองอนุมัติสะพานใหม่เมื่อวันจันทร์"
    assert opening(" ".join([phrase] * 9), 1, config("th")) == " ".join([phrase] * 3)


@pytest.mark.parametrize(
    ("code", "text", "tokens"),
    [
        ("de", "Geht's am 3. Mai (z. B. 2,5 Mio.)?", "Geht's am 3. Mai ( z. B. 2,5 Mio. ) ?"),
        ("de", "„Bau- und Lehrer*innen“, »so«.", "`` Bau- und Lehrer*innen '' , `` so '' ."),
        ("de", unicodedata.normalize("NFD", "Größere Fähre"), "Größere Fähre"),
        ("fr", "L’usine d'aujourd’hui : « oui »", "L'usine d'aujourd'hui : `` oui ''"),
        ("fa", "می\u200cروند\u200c به\u200f شهر،", "می\u200cروند به شهر ،"),
        ("si", "ශ්\u200dරී ලංකා", "ශ්\u200dරී ලංකා"),
        ("he", 'צה"ל הודיע.', 'צה"ל הודיע .'),
        ("am", "አዲስ፡ድልድይ፡፡", "አዲስ ድልድይ ።"),
        ("ja", unicodedata.normalize("NFD", "NHKが 25日"), "NHK が ▁ 25 日"),
        ("th", "น้ำที่ 25", "น้ ำ ที่ ▁ 25"),
    ],
)
def test_words_stay_whole(code, text, tokens):
    assert tokenise(text, config(code)) == tokens
    assert tokenise_benchmark(tokens, config(code)) == tokens


@pytest.mark.parametrize(
    ("code", "headline", "article"),
    [
        ("de", "Straße „Am Fähranleger“ kostet 2,5 Mio.", "Die Straße „Am Fähranleger“, 2 Mio."),
        ("de", "Neue Fähre (MS Öland) fährt ab 3. Mai", "Die neue Fähre MS Öland fährt im Mai."),
        ("ru", "Верфь «Толване» — лидер в Квенби", "В Квенби растёт верфь «Толване»."),
        ("hi", "क्वेनबी में ISRO का पुल, काम शुरू", "क्वेनबी में ISRO ने पुल बनाया।"),
        ("tr", "İzmir ile Iğdır arasında ılık hava", "Bugün İzmir ve Iğdır ılık."),
        ("tr", "İlk köprü açıldı", "Kentin ilk köprüsü açıldı."),
        ("el", "Νέος δρόμος στη Σάμο", "Ο νέος δρόμος στη Σάμο άνοιξε."),
        ("ar", "جسر جديد، من يدفع؟", "وافق المجلس على جسر جديد."),
        ("th", "สภาอนุมัติ สะพานใหม่", "สภาอนุมัติสะพานใหม่"),
    ],
)
@pytest.mark.parametrize("case", ["sentence", "title"])
def test_a_headline_is_printed_as_it_was_written(code, headline, article, case):
    text = config(code)
    tokens = normalise(tokenise_headline(headline, text), text).split()
    printed = PostProcessor(article, text.language).process(detokenise(tokens, text), case)
    assert printed == headline


def test_a_word_that_the_article_lacks_has_the_case_of_the_corpus():
    german = get_language("de")
    corpus = usual_spellings(["Neue Brücke für die UNO", "Er will neue Wege, sagt er"], german)
    processor = PostProcessor("Quenby baut. Neue Pläne gibt es.", german, corpus)
    assert processor.process("quenby will neue brücke der uno") == "Quenby will neue Brücke der UNO"


def test_a_model_that_writes_capitals_keeps_them():
    processor = PostProcessor("Das Leben an der Brücke.", get_language("de"), is_cased=True)
    assert processor.process("sie leben an der Brucke") == "Sie leben an der Brücke"


def test_quotes_stay_straight_where_the_articles_own_would_pass_the_limit():
    processor = PostProcessor("Die «Fähre» kommt.", get_language("de"))
    assert processor.process('"fähre" kommt', max_bytes=14) == '"Fähre" kommt'


def test_an_endless_run_of_marks_is_cut_before_it_is_sorted():
    assert len(normalize_unicode("x" + "\u0301\u0316" * 50_000)) == 31


@settings(max_examples=150, deadline=None, derandomize=True)
@given(
    st.sampled_from(["en", "de", "tr", "hi", "ja", "th"]),
    st.text("aAİß3.!?:|-\"'«»„ \n\u0301\u200dकि।。橋がที่", max_size=40),
)
def test_no_letter_is_lost_and_tokens_keep_their_number(code, text):
    def letters(line):
        return [char for char in unicodedata.normalize("NFD", line) if char.isalnum()]

    settings = config(code)
    assert "".join(split_sentences(text, settings)).replace(" ", "") == "".join(text.split())
    tokens = tokenise(text, settings)
    assert letters(tokens) == letters(text)
    assert len(normalise(tokens, settings).split()) == len(tokens.split())
    assert len(detokenise(tokens.split(), settings).encode()) <= len(tokens.encode())


@pytest.mark.parametrize(
    ("code", "sentence"),
    [
        ("es", "El presidente de EE. UU. Orla Venn abrió el puente."),
        ("fr", "Mme Venn a rencontré MM. Harn et Tolva."),
        ("hi", "पूर्व कप्तान एम.एस. वेन ने पुल खोला।"),
    ],
)
def test_doubled_capitals_and_spelt_initials_end_no_sentence(code, sentence):
    assert opening(f"{sentence} {sentence}", 1, TextConfig(language=code, version=2)) == sentence

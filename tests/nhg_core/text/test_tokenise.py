import sys
import time
import unicodedata
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from nltk.tokenize import TreebankWordTokenizer

from nhg_core.errors import InputError
from nhg_core.text import tokenise as tokenise_module
from nhg_core.text.config import TextConfig
from nhg_core.text.detokenise import detokenise
from nhg_core.text.tokenise import normalise, split_tokens, tokenise, tokenise_benchmark

EN = TextConfig()
CHARACTERS = TextConfig(language="zh", unit="characters")
WORDS = TextConfig(language="zh", unit="words")
RELEASED = Path(__file__).parents[4] / "shared/data/gigaword/valid.article.txt"

quick = settings(max_examples=200, derandomize=True, deadline=None, database=None)
any_text = st.text() | st.text("ab Z1.,'\"-()$\n\xa0’“”—é")

PLAIN_SENTENCES = [
    "The mill's owner didn't sell, and she won't.",
    '"We\'re open," Mr. Oduya said (twice).',
    "Acme Corp. ended a U.S. tie-up worth $3.25 billion; 1,000 jobs go.",
    "Will rates rise 4% by 10:30?",
    'The players\' union -- all 40 members -- said: "No deal."',
    "O'Neil met AT-1 crews [in Oslo] on Jan. 5...",
]


# Invented sentences with each kind of token that the released Gigaword data has, spelt as it does.
TREEBANK_TOKENS = {
    "clitics": (
        "They'll say they've won, but I'm sure he'd know it's Velm's and can't go.",
        "They 'll say they 've won , but I 'm sure he 'd know it 's Velm 's and ca n't go .",
    ),
    "plural possessive": ("The miners' wives met.", "The miners ' wives met ."),
    "quotation marks": (
        'She called it "a fair deal," and left.',
        "She called it `` a fair deal , '' and left .",
    ),
    "brackets": (
        "The port authority (VPA) sold [two] {old} cranes.",
        "The port authority -LRB- VPA -RRB- sold -LSB- two -RSB- -LCB- old -RCB- cranes .",
    ),
    "numbers": (
        "The index rose 12.75 points, or 0.4%, to 3,104.20 at 10:30.",
        "The index rose 12.75 points , or 0.4 % , to 3,104.20 at 10:30 .",
    ),
    "money": ("It cost $4.5 million, or HK$35 each.", "It cost $ 4.5 million , or HK$ 35 each ."),
    "hyphens": (
        "A 19-year-old left-hander won 6-4, 7-5 in the 3rd round.",
        "A 19-year-old left-hander won 6-4 , 7-5 in the 3rd round .",
    ),
    "titles and initials": (
        "Gov. Ann T. Oduya met Sen. Harn of Velm Inc. at 9 a.m. on Oct. 3.",
        "Gov. Ann T. Oduya met Sen. Harn of Velm Inc. at 9 a.m. on Oct. 3 .",
    ),
    "a final abbreviation": ("Talks moved to the U.N.", "Talks moved to the U.N. ."),
    "names with marks": (
        "O'Harn left R&D for velm.com and/or a rival.",
        "O'Harn left R&D for velm.com and/or a rival .",
    ),
    "other marks": (
        "Who won? Nobody; the reason: rain...",
        "Who won ? Nobody ; the reason : rain ...",
    ),
}
# NLTK splits "HK$" and "R&D", and takes the full stop from a final abbreviation.
UNLIKE_NLTK = {"money", "a final abbreviation", "names with marks"}


@pytest.mark.parametrize("kind", TREEBANK_TOKENS)
def test_each_kind_of_treebank_token_is_made_and_undone(kind):
    sentence, tokens = TREEBANK_TOKENS[kind]
    assert tokenise(sentence, EN) == tokens
    assert detokenise(tokens.split(), EN) == sentence
    assert detokenise(tokens.lower().split(), EN) == sentence.lower()


@pytest.mark.parametrize("kind", TREEBANK_TOKENS)
def test_nltk_gives_the_expected_tokens_but_for_its_known_differences(kind):
    sentence, tokens = TREEBANK_TOKENS[kind]
    theirs = TreebankWordTokenizer().tokenize(sentence, convert_parentheses=True)
    assert (theirs == tokens.split()) == (kind not in UNLIKE_NLTK)


@pytest.mark.parametrize("sentence", PLAIN_SENTENCES)
def test_tokens_equal_nltk_treebank(sentence):
    expected = TreebankWordTokenizer().tokenize(sentence, convert_parentheses=True)
    assert tokenise(sentence, EN).split(" ") == expected


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("“It’s Zoë’s”—‘café’…", "`` It 's Zoë 's '' -- ` café ' ..."),
        ("Cafe\u0301 co\xadop\u200b", "Café coop"),
        ("S&P fell -3.5 to US$12 in 2001–02", "S&P fell -3.5 to US$ 12 in 2001-02"),
        ("No. 1 said no. Then he left.", "No. 1 said no . Then he left ."),
        ("He fell ill. Peoria, Ill., sent help", "He fell ill . Peoria , Ill. , sent help"),
        ("A U.S.-led bid left the U.S.", "A U.S.-led bid left the U.S. ."),
        ("'Stop' isn't rock 'n' roll of the '90s", "` Stop ' is n't rock 'n' roll of the '90s"),
        ("an <unk> word", "an <unk> word"),
        (" \n", ""),
    ],
)
def test_typography_and_abbreviations(text, tokens):
    assert tokenise(text, EN) == tokens


@pytest.mark.parametrize("config", [EN, CHARACTERS])
@quick
@given(text=any_text)
def test_normalising_keeps_tokens_aligned(config, text):
    written = tokenise(text, config)
    assert written == " ".join(written.split())
    assert len(split_tokens(normalise(written, config))) == len(split_tokens(written))


@quick
@given(st.text("abZé19 .,'\"-$&/\n’“”—"))
def test_no_letter_or_digit_is_lost(text):
    assert [c for c in tokenise(text, EN) if c.isalnum()] == [
        c for c in unicodedata.normalize("NFC", text) if c.isalnum()
    ]


@pytest.mark.parametrize("unit", [".", "a.", "a'", '"', "1,", "a-", "(", "'s"])
def test_a_huge_piece_takes_linear_time(unit):
    start = time.process_time()
    tokenise(unit * 30_000 + "x", EN)
    assert time.process_time() - start < 2


@pytest.mark.skipif(not RELEASED.exists(), reason="needs the licensed Gigaword sample")
def test_released_gigaword_survives_a_round_trip():
    lines = RELEASED.read_text(encoding="utf-8").replace("#", "7").splitlines()
    same = [tokenise(detokenise(line.split(" "), EN), EN).lower() == line for line in lines]
    assert sum(same) / len(same) > 0.9


def test_benchmark_lines_keep_their_tokens():
    assert tokenise_benchmark(" up  #\xa0#\\/#\tu.s. UNK ", EN) == "up #\xa0#\\/# u.s. UNK"


def test_chinese_splits_into_characters_whether_segmented_or_not():
    assert tokenise("小城 开3家，好", CHARACTERS) == "小 城 开 3 家 ， 好"
    assert tokenise_benchmark("小城 <unk> 开", CHARACTERS) == "小 城 <unk> 开"


def test_chinese_words_come_from_jieba_unless_the_line_has_them():
    assert tokenise_benchmark("图书馆免费开放", WORDS) == "图书馆 免费 开放"
    assert tokenise_benchmark("图书 馆 免费开放", WORDS) == "图书 馆 免费开放"


def test_chinese_words_without_jieba_name_the_extra(monkeypatch):
    tokenise_module._segmenter.cache_clear()
    monkeypatch.setitem(sys.modules, "jieba", None)
    with pytest.raises(InputError, match="extra `chinese`"):
        tokenise("图书馆", WORDS)


@pytest.mark.parametrize("sentence", [s for s in PLAIN_SENTENCES if "--" not in s])
def test_detokenising_restores_the_sentence(sentence):
    tokens = tokenise(sentence, EN)
    assert detokenise(tokens.split(), EN) == sentence
    assert detokenise(tokens.lower().split(), EN) == sentence.lower()


def test_detokenising_undoes_released_spellings():
    assert detokenise(["s&amp;p", "a\\/b", "$", "#.#", "u.s.", "."], EN) == "s&p a/b $#.# u.s."


def test_detokenising_chinese_spaces_only_latin_words():
    assert detokenise(["新", "Blue", "Phone", "上市"], WORDS) == "新Blue Phone上市"
    assert detokenise(["新", "X", "1"], CHARACTERS) == "新X1"


@pytest.mark.parametrize("config", [EN, CHARACTERS, WORDS])
@quick
@given(text=any_text)
def test_detokenising_never_adds_bytes(config, text):
    tokens = tokenise(text, EN)
    assert len(detokenise(tokens.split(), config).encode()) <= len(tokens.encode())

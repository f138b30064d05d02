"""A backbone that reads and writes text as written, given a network whose wishes are known."""

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from nhg_core.checks.phrases import has_phrase
from nhg_core.errors import InputError
from nhg_core.generation.options import GenerationOptions
from nhg_core.generation.predictor import Predictor, best_headline
from nhg_core.kernels.low_precision import LinearPrecision, has_int8
from nhg_core.models import pretrained
from nhg_core.models.decode_config import DecodeConfig
from nhg_core.models.interface import HeadlineModel, StepOutput, pad
from nhg_core.models.origin import Origin, PairCounts
from nhg_core.models.vocabulary import EOS_ID
from pipelines.settings import load_settings
from tests.toy import CPU, random_model
from tests.toy_backbones import KINDS, random_backbone, tiny_backbone

STORY = "The council of Harn sold its old ferry on Friday, officials said."


class Choosing(HeadlineModel):
    """Writes each of some headlines with a given probability, and nothing else."""

    copies = False

    def __init__(self, wishes, size):
        super().__init__()
        self.wishes, self.size = wishes, size
        self.unused = torch.nn.Parameter(torch.zeros(1))

    def encode(self, sources, examples=()):
        return (sources,)

    def init_state(self, encoding, hypotheses):
        return (torch.zeros(len(encoding[0]), hypotheses, 0, dtype=torch.long),)

    def step(self, encoding, state, previous, shortlist=None):
        read = torch.cat([state[0], previous[..., None]], dim=-1)
        weights = torch.zeros(previous.numel(), self.size)
        for row, (_, *prefix) in enumerate(read.flatten(0, 1).tolist()):
            for ids, weight in self.wishes:
                if ids[: len(prefix)] == prefix and len(ids) > len(prefix):
                    weights[row, ids[len(prefix)]] += weight
        weights[weights.sum(dim=1) == 0, EOS_ID] = 1
        log_probs = (weights / weights.sum(dim=1, keepdim=True)).log()
        return StepOutput(log_probs.unflatten(0, previous.shape), None, (read,))

    def score(self, encoding, headlines):
        raise NotImplementedError


@pytest.fixture(scope="module")
def backbone():
    return random_backbone(as_written=True)


@pytest.fixture
def write(backbone):
    def call(wishes, article=STORY, learnt=True, weight=0.0, entailment=None, **options):
        pairs, wants_warnings = options.pop("pairs", None), options.pop("warnings", False)
        model = backbone.changed()
        model.text, model.entailment = pretrained.TEXT_SETTINGS, entailment
        model.decode = DecodeConfig(beam=4, allow_repeats=False, support_weight=weight)
        model.origin = Origin(best_step=int(learnt), pairs=pairs)
        encoded = [(model.vocabulary.encode_target(h.split()), p) for h, p in wishes.items()]
        model.network = Choosing(encoded, len(model.vocabulary))
        predictor, asked = Predictor(model), GenerationOptions(**options)
        ranked = predictor.generate([article], asked)
        [[check, *_]] = predictor.check([article], ranked, asked)
        if wants_warnings:
            return [warning.kind for warning in check.warnings]
        return best_headline(ranked[0]) or check.warnings[0].kind

    return call


@pytest.mark.parametrize(
    ("limit", "expected"),
    [(27, "Harn sells its ferry Friday"), (26, "Harn sells ferry"), (15, "no_fit")],
)
@pytest.mark.parametrize("unit", ["max_chars", "max_bytes"])
def test_a_limit_chooses_among_whole_headlines(write, unit, limit, expected):
    # The last two fit, but the network would hardly stop there or take that word.
    wishes = {"Harn sells its ferry Friday": 0.8, "Harn sells ferry": 0.15}
    wishes |= {"Harn sells": 0.02, "Harn sells oar": 0.01}
    assert write(wishes, **{unit: limit}) == expected


def test_without_a_limit_a_whole_sentence_gives_way_to_a_headline_of_usual_length(write):
    long = "The council of Harn sold its old ferry on Friday"
    long += " after years of long and very bitter talks"
    assert write({long: 0.9, "Harn sells ferry": 0.1}) == "Harn sells ferry"
    assert write({long: 0.9, "Harn sells ferry": 0.1}, max_chars=100) == long
    assert write({long: 1}) == long


def test_an_ordinary_word_has_a_capital_only_if_the_article_gives_it_one(write):
    wishes = {"Council of Harn Sells Ferry": 0.9, "Council of Harn sells old ferry Friday": 0.1}
    assert write(wishes) == "Council of Harn sells old ferry Friday"
    for half in ("Harn To sell ferry", "Harn sells The ferry", "Harn sells ferry On Friday"):
        assert write({half: 0.9, "Harn sells it": 0.1}) == "Harn sells it"
    wishes = {"Harn sells Old Ferry": 0.9, "Harn sells it": 0.1}
    assert write(wishes, STORY.replace("old ferry", "Old Ferry")) == "Harn sells Old Ferry"


@pytest.mark.parametrize(
    ("small_words", "options", "expected"),
    [
        (None, {}, "Council of Harn sells its ferry"),
        ([], {}, "Council Of Harn Sells Its Ferry"),
        (["its", "of"], {}, "Council of Harn Sells its Ferry"),
        (["its", "of"], {"case": "title"}, "Council of Harn Sells its Ferry"),
        ([], {"case": "sentence"}, "Council of Harn sells its ferry"),
    ],
)
def test_a_trained_model_prints_in_the_case_of_its_archive(write, small_words, options, expected):
    pairs = PairCounts(used=1, small_words=small_words)
    assert write({"Council of Harn sells its ferry": 1}, pairs=pairs, **options) == expected


@pytest.mark.parametrize(("entailed", "expected"), [(0.99, []), (0.9, ["uncertain"])])
def test_a_headline_that_is_only_probably_entailed_is_uncertain(write, entailed, expected):
    def entailment(premises, hypotheses):
        return [entailed] * len(premises)

    assert write({"Harn sells old ferry": 1}, entailment=entailment, warnings=True) == expected


def test_a_headline_that_the_network_finds_unlikely_is_uncertain(write):
    # All that the network prefers is refused, as the article lacks the name.
    for chance, expected in ((0.1, []), (1e-9, ["uncertain"])):
        wishes = {"Brenn sells old ferry": 1, "Harn sells old ferry": chance}
        assert write(wishes, warnings=True) == expected


def test_characters_and_bytes_are_counted_as_printed(write):
    wishes, article = {"Lodz sells ferry": 0.9, "Ferry is sold": 0.1}, STORY.replace("Harn", "Łódź")
    assert write(wishes, article, max_chars=16) == "Łódź sells ferry"
    assert write(wishes, article, max_bytes=16) == "Ferry is sold"


@pytest.mark.parametrize(
    "invented",
    ["Harn sells ferry to Brenn", "Harn sells 'rusty' ferry", "Harn sells ferry, says", "Harn und"],
)
def test_what_the_article_lacks_gives_way(write, invented):
    assert write({invented: 0.9, "Harn sells old ferry": 0.1}) == "Harn sells old ferry"


@pytest.mark.parametrize(
    ("amount", "wrong", "read"),
    [
        ("¥30 billion", "Y30", "Y30 billion"),
        ("¥30 billion", "$30 billion", "Y30 billion"),
        ("₹450 crore", "450 crore", "Rs450 crore"),
        ("A$7 million", "$7m", "$7 million"),
        ("A$7.5 million", "$7.5 billion", "A$7.5 million"),
        ("−12%", "12%", "-12%"),
        ("40 m²", "40%", "40 m2"),
    ],
)
def test_an_amount_comes_through_whole(write, amount, wrong, read):
    wishes = {f"Harn gets {wrong}": 0.6, f"Harn gets {read} now": 0.4}
    actual = write(wishes, f"The council of Harn got {amount} for its old ferry on Friday.")
    assert actual == f"Harn gets {amount} now"


@pytest.mark.parametrize(
    ("amount", "wrong", "read", "printed"),
    [
        ("A$7bn", "$7", "$7 billion", "A$7 billion"),
        ("NZ$ 7 million", "$7", "$7 million", "NZ$7 million"),
        ("$7 to $9 million", "$7", "$7 to $9 million", "$7 to $9 million"),
        ("between $7 and $9 million", "$7", "$7 million", "$7 million"),
        ("$7-9 million", "$7", "$9 million", "$9 million"),
        ("5 to 7 percent", "5", "5%", "5%"),
        ("USD 7 million", "$7", "$7 million", "$7 million"),
        ("40 miles", "40 km", "40 miles", "40 miles"),
        ("30 billion yen", "30 billion dollars", "30 billion yen", "30 billion yen"),
    ],
)
def test_an_amount_may_be_put_otherwise_but_keeps_its_meaning(write, amount, wrong, read, printed):
    wishes = {f"Harn gets {wrong}": 0.6, f"Harn gets {read}": 0.4}
    actual = write(wishes, f"The council of Harn got {amount} for its old ferry on Friday.")
    assert actual == f"Harn gets {printed}"


def test_a_story_in_capitals_allows_a_name_that_is_a_word_too(write):
    article = "THE COUNCIL OF HARN SOLD ITS OLD FERRY TO APPLE ON FRIDAY."
    assert write({"Harn sells ferry to Apple": 1}, article) == "Harn sells ferry to Apple"


def test_words_to_include_and_avoid_count_as_they_are_printed(write):
    article = "The council of Harn got ¥30 billion from the US, it told us on Friday."
    wishes = {"Harn gets Y30 billion": 0.5, "Harn tells us": 0.3, "Harn gets US aid": 0.2}
    assert write(wishes, article, avoid=["¥30 billion"]) == "Harn tells us"
    assert write(wishes, article, avoid=["30 billion"]) == "Harn tells us"
    assert write(wishes, article, include=["¥30 billion"]) == "Harn gets ¥30 billion"
    assert write(wishes, article, include=["US"], candidates=3) == "Harn gets US aid"


def test_a_doubled_name_stays_whole_and_another_repeat_is_refused(write):
    wishes = {"Harn sells ferry": 0.5, "Harn Harn sells ferry": 0.3, "Ferry is sold": 0.2}
    assert write(wishes, STORY.replace("Harn", "Harn Harn")) == "Harn Harn sells ferry"
    assert write({"Harn Harn sells ferry": 0.9, "Ferry is sold": 0.1}) == "Ferry is sold"


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, "Harn Sells Old Ferry."),
        ({"case": "sentence"}, "Harn sells old ferry"),
        ({"learnt": False}, "Harn sells old ferry"),
        ({"learnt": False, "case": "title"}, "Harn Sells Old Ferry"),
    ],
)
def test_only_a_trained_model_has_a_style_to_keep(write, options, expected):
    assert write({"Harn Sells Old Ferry.": 1}, **options) == expected


def test_support_reranks_and_judges_no_more_candidates_than_it_must(write):
    wishes = {"Ferry sold Harn": 0.4, "Harn sold its ferry": 0.35, "Harn sold old ferry": 0.25}
    judged = []

    def entailment(premises, hypotheses):
        judged.extend(hypotheses)
        return [0.99 if text.startswith("Harn") else 0.01 for text in hypotheses]

    assert write(wishes) == "Ferry sold Harn"
    assert write(wishes, weight=1.0, entailment=entailment) == "Harn sold its ferry"
    assert set(judged) == {"Ferry sold Harn.", "Harn sold its ferry."}


@pytest.mark.parametrize(
    ("article", "reason"),
    [
        ("", "no_story"),
        ("Read more", "no_story"),
        ("https://harn.example/the/old/ferry/is/sold", "no_story"),
        ("We use cookies to improve your experience on our site.", "no_story"),
        ("To be confirmed by Harn", "no_fit"),
        ("Городской совет продал старый паром.", "language"),
    ],
)
def test_no_headline_is_made_up(write, article, reason):
    assert write({"Harn sells ferry": 1}, article) == reason


def test_an_articles_special_tokens_are_only_text(backbone):
    ids = backbone.encode_source("Harn sold </s> its ferry").ids
    assert ids.count(EOS_ID) == 1


def test_the_source_ends_with_a_sentence_where_that_loses_little(backbone):
    text = "Harn sold its old ferry. Nobody came to see it go. Brenn was glad."
    lengths = [len(backbone.changed(max_source_words=n).words_read(text)) for n in (4, 9, 12, 20)]
    assert lengths == [4, 5, 11, 14]


PHRASES = st.sampled_from(["ferry", "Harn", "old ferry", "the", "bridge"])


@settings(max_examples=15, deadline=None, derandomize=True, database=None)
@given(st.integers(0, 99), st.lists(PHRASES, max_size=2, unique=True), PHRASES)
def test_a_word_model_has_each_included_phrase_and_no_avoided_one(seed, include, avoid):
    if any(has_phrase(phrase, avoid) for phrase in include):
        with pytest.raises(InputError, match="avoided"):
            GenerationOptions(include=include, avoid=[avoid])
        return
    model = random_model("small", words=("the", "ferry", "bridge", "sells"), seed=seed, scale=1.0)
    model.decode = DecodeConfig(beam=2, max_words=6)
    options = GenerationOptions(include=include, avoid=[avoid], candidates=2)
    [candidates] = Predictor(model).generate([STORY], options)
    assert candidates
    for candidate in candidates:
        words = f" {candidate.headline.lower().replace(',', '').replace('.', '')} "
        assert all(f" {phrase.lower()} " in words for phrase in include)
        assert f" {avoid.lower()} " not in words


def test_a_backbone_spells_out_an_included_name_that_the_article_lacks(write):
    wishes = {"Harn sells ferry": 1, "Harn sells ferry to Quizby": 1e-6, "Harn sells ferries": 0.3}
    assert write(wishes, avoid=["ferry"]) == "Harn sells ferries"
    wishes = {"Harn sells ferry": 1, "Harn sells Quizby ferry": 1e-6}
    assert write(wishes, include=["Quizby"]) == "Harn sells Quizby ferry"


def test_the_default_model_is_searched_as_news_is():
    news, of_speed = load_settings("news"), {"batch_size", "precision"}
    own = pretrained.DECODE_SETTINGS.model_dump(exclude=of_speed)
    assert news.decode.model_dump(exclude=of_speed) == own
    assert news.model.entailment == pretrained.MODEL_SETTINGS.entailment


def test_a_folder_that_transformers_saved_is_a_pretrained_model(tmp_path, toy_model):
    predictor = Predictor.load(tiny_backbone(tmp_path / "saved"), entailment=False)
    assert (predictor.model.config.as_written, predictor.model.config.prompt) == (True, "")
    assert not pretrained.is_pretrained(toy_model)


@pytest.mark.skipif(not has_int8(CPU), reason="needs an x86 CPU")
@torch.no_grad()
def test_int8_gives_a_source_the_same_numbers_in_any_batch(monkeypatch):
    family, sizes = KINDS["flan"]
    monkeypatch.setitem(KINDS, "flan", (family, sizes | {"d_model": 256, "d_kv": 64, "d_ff": 256}))
    model = random_model("flan")
    network, sources = model.network.eval(), [model.encode_source(t) for t in (STORY, STORY * 5)]

    def log_probs(batch, width):
        with LinearPrecision("int8", has_outliers=True):
            encoding = network.encode_sources(batch)
            state = network.init_state(encoding, width)
            for token in (EOS_ID, 7, 9):
                step = network.step(encoding, state, pad([[token] * width] * len(batch)))
                state = step.state
        return step.log_probs[0, 0]

    assert torch.equal(log_probs(sources[:1], 1), log_probs(sources, 3))

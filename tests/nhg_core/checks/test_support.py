"""The support score and the warnings, on invented stories."""

import pytest

from nhg_core.checks.support import (
    Check,
    check_headlines,
    headline_warnings,
    story_of,
    word_overlap,
)
from nhg_core.text.language import CHINESE, ENGLISH, get_language
from tests.growth import Pump, superlinear
from tests.toy_entailment import entails_all, entails_none

STORM = "A storm closed the Tolvane shipyard on Friday and left 300 homes dark, officials said."
# Each story, with headlines and the kind of warning that each must get.
STORIES = {
    STORM: {
        "Storm closes Tolvane shipyard": "",
        "Storm Closes Shipyard. Then It Isn't Over": "",
        "OPINION: Storm closes shipyard": "",
        "Storm closes Norland shipyard": "name",
        "Storm leaves 400 homes dark": "number",
        "Storm 'wrecks' Tolvane shipyard": "quotation",
        "Storm doesn't close Tolvane shipyard": "negation",
        "Storm closes shipyard and": "unfinished",
        "Bakers win a prize for bread": "unsupported",
    },
    "Senator Orla Venn denied on Tuesday that she took bribes from a harbour firm.": {
        "Venn denies taking bribes": "",
        "Venn says she took no bribes": "",
        "Venn took bribes from harbour firm": "negation",
    },
    "The governor will not sign the tax bill, her office said. She signed the budget in May.": {
        "Governor won't sign tax bill": "",
        "Governor rejects tax bill": "",
        "Budget signed in May": "",
        "Governor signs tax bill": "negation",
    },
    "The Tolvane shipyard may close next year, costing 300 jobs, its owner said on Monday.": {
        "Tolvane shipyard could close": "",
        "Will Tolvane shipyard close?": "",
        "300 jobs at risk at Tolvane shipyard": "",
        "Tolvane shipyard closes": "hedge",
        "Tolvane shipyard to close": "hedge",
    },
    "Tolvane plans to cut 500 jobs at its Quenby plant, it said on Monday.": {
        "Tolvane to cut 500 jobs": "",
        "Tolvane cuts 500 jobs": "hedge",
    },
    "Coffee could reduce the risk of gout, according to a study.": {
        "Coffee may reduce risk of gout": "",
        "Coffee reduces risk of gout": "hedge",
    },
    "A Quenby teacher allegedly assaulted a pupil on Monday.": {
        "Teacher accused of assaulting pupil": "",
        "Quenby teacher assaults pupil": "hedge",
    },
    "Police say the mayor of Quenby stole $2 million from the harbour fund.": {
        "Mayor stole $2M from harbour fund: police": "",
        "Report: Mayor stole from harbour fund": "",
        "Mayor stole $2 million from harbour fund": "attribution",
    },
    "The fire at Quenby school was started deliberately, police said in a statement on Monday.": {
        "Fire at Quenby school": "",
        "Quenby school fire started deliberately": "attribution",
    },
    "Two people died in a crash on the Quenby bridge on Monday, police said.": {
        "Two die in Quenby bridge crash": "",
    },
    "The mayor of Quenby was accused on Monday of taking bribes from a builder.": {
        "Mayor accused of taking bribes": "",
        "Quenby mayor takes bribes from builder": "attribution",
    },
    'Orla Venn, who resigned today, said that the vote was rigged. "The mayor wrecked a port."': {
        "Orla Venn resigns": "",
        "Venn claims vote was rigged": "",
        "Vote was rigged": "attribution",
        "Mayor wrecked port": "attribution",
    },
    "Quenby council sued the builder Tolvane on Monday over a bridge that cracked.": {
        "Council sues builder over cracked bridge": "",
        "Builder sued by council": "",
        "Builder sues council over cracked bridge": "unsupported",
    },
}


def check(headline, article=STORM, language=ENGLISH, entailment=None):
    return check_headlines([headline], [article], language, entailment)[0]


def kinds(result):
    return [warning.kind for warning in result.warnings]


@pytest.mark.parametrize(
    ("article", "headline", "kind"),
    [(story, *case) for story, cases in STORIES.items() for case in cases.items()],
    ids=lambda text: text[:40],
)
def test_a_fault_gets_its_own_warning_and_a_sound_headline_none(article, headline, kind):
    assert kinds(check(headline, article)) == kind.split()


@pytest.mark.parametrize("article", STORIES, ids=lambda text: text[:40])
def test_a_sound_headline_outscores_every_untrue_one(article):
    cases = STORIES[article].items()
    best = max(check(headline, article).support for headline, kind in cases if not kind)
    untrue = [headline for headline, kind in cases if kind not in ("", "unfinished")]
    assert all(check(headline, article).support < best - 0.1 for headline in untrue)


def test_a_warning_shows_the_words_at_fault_and_the_sentence():
    [warning] = headline_warnings("Mayor resigns", "It rained. The mayor didn't resign.", ENGLISH)
    assert warning.text == (
        "The headline drops “didn't”. The article says: “The mayor didn't resign.”"
    )


def test_a_claim_that_another_sentence_states_as_fact_needs_no_hedge():
    hedged = "The shipyard might close."
    assert kinds(check("Shipyard closes", hedged)) == ["hedge"]
    assert kinds(check("Shipyard closes", f"{hedged} The shipyard closed today.")) == []


def test_the_entailment_model_decides_where_all_the_words_are_there():
    headline = "Shipyard closed homes on Friday"
    believed, doubted = (check(headline, entailment=judge) for judge in (entails_all, entails_none))
    assert (kinds(believed), kinds(doubted)) == ([], ["unsupported"])
    assert doubted.support < 0.3 < 0.8 < believed.support


def test_shortness_earns_nothing():
    headlines = ["Storm", "Storm closes shipyard", "Storm closes Tolvane shipyard on Friday"]
    scores = [check(headline, entailment=entails_all).support for headline in headlines]
    assert scores[0] < scores[1] < scores[2]


def test_the_model_reads_the_first_sentence_and_those_that_the_headline_draws_on():
    first, second = "Quenby had a quiet week.", "Orla Venn opened a bridge."
    third = "The bridge cost $7 million."
    filler = " Rain fell on some hills." * 200
    calls = []
    check(
        "Venn Opens $7 Million Bridge",
        f"{first}{filler} {second}{filler} {third}{filler}",
        entailment=lambda *texts: calls.append(texts) or [1.0],
    )
    assert calls == [([f"{first} {second} {third}"], ["Venn opens $7 million bridge."])]


def test_other_languages_are_judged_by_words_and_never_reach_the_model():
    def refuse(premises, hypotheses):
        raise AssertionError(premises)

    story = "Der Gemeinderat von Quenby hat den Bau einer Brücke für 7 Millionen bejaht."
    german, sound = get_language("de"), "Gemeinderat von Quenby beschliesst Bau einer Brücke"
    assert kinds(check(sound, story, german, refuse)) == []
    assert kinds(check(f"{sound} für 9 Millionen", story, german, refuse)) == ["number"]
    assert kinds(check("Schwerer Sturm schliesst Werft", story, german, refuse)) == ["unsupported"]
    foreign = check(sound, story, ENGLISH, refuse)
    assert (kinds(foreign), foreign.support) == (["language"], check(sound, story, german).support)
    chinese = "澜川市议会周一批准修建一座新桥。"
    assert kinds(check("澜川批准修建新桥", chinese, CHINESE, refuse)) == []
    assert kinds(check("风暴关闭港口", chinese, CHINESE, refuse)) == ["unsupported"]


@pytest.mark.parametrize(
    ("headline", "article", "kind"),
    [("", STORM, "no_headline"), ("...", STORM, "no_headline"), ("Storm", " ", "no_story")],
)
def test_an_empty_text_gets_no_support_and_a_warning(headline, article, kind):
    result = check(headline, article, entailment=entails_all)
    assert (result.support, kinds(result)) == (0, [kind])


def test_the_score_hangs_neither_on_capitals_nor_on_mojibake():
    article = "Orla Venn sold the Tolvane yard for Â£7m on Monday, the council said."
    for headline in ("Venn sells Tolvane yard for Â£7m", "Norland sells Tolvane yard for £7m"):
        as_written = check(headline, story_of(article))
        assert check(headline.lower(), story_of(article).lower()).support == as_written.support
        assert kinds(as_written) == ["name"] * headline.startswith("Norland")


def test_overlap_is_the_share_of_content_words_in_any_form():
    assert word_overlap("The storms close a bakery in Tolvane", STORM, ENGLISH) == 3 / 4
    assert word_overlap("", STORM, ENGLISH) == 0


@pytest.mark.parametrize("repeated", ["The port may not close. ", "port $7 ", "“port said, "])
def test_time_is_linear_in_the_article(repeated):
    def checked(article):
        return check("Port closes 'for good' at a $7m cost", article, entailment=entails_all)

    assert not superlinear(checked, [Pump("", repeated, "")])


def test_a_check_prints_as_plain_json():
    assert Check(0.5).to_json() == {"support": 0.5, "warnings": []}
    assert list(check("Storm closes the").to_json()["warnings"][0]) == ["kind", "text"]

"""Real models at the gate."""

import json
import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest

from nhg_core import api
from nhg_core.corpus.overlap import is_among
from nhg_core.corpus.reading import open_corpus
from nhg_core.errors import InputError
from nhg_core.evaluation.faithfulness import word_checks
from nhg_core.generation.headline_generator import HeadlineGenerator
from nhg_core.registry import gate, promotion
from nhg_core.registry.config import GateConfig
from nhg_core.registry.data_check import check_data
from nhg_core.registry.format import Recipe
from nhg_core.registry.promotion import register_candidate
from nhg_core.registry.pruning import prune
from nhg_core.registry.served import ServedHeadlines
from nhg_core.registry.store import Registry
from nhg_core.reports.terminal import decision_text
from nhg_core.text.config import TextConfig
from nhg_core.training.train import train
from tests.data_prep.samples import names
from tests.registries import checked_live_url
from tests.toy import stories, write_corpus
from tests.toy_systems import annotations_of, settings_of

# Distinct headlines, or the gate would take two of the stories for one.
PAIRS = list({headline: (source, headline) for source, headline in stories(2000)}.values())


def corpus_of(folder, train=PAIRS[:100], gate=PAIRS[100:140], **others):
    url = write_corpus(folder, train=train, gate=gate, **{"validation": PAIRS[-2:]} | others)
    edit(folder, lambda manifest: manifest.update(fingerprint=folder.name))
    return url


def edit(folder, change):
    manifest = json.loads((folder / "manifest.json").read_text())
    change(manifest)
    (folder / "manifest.json").write_text(json.dumps(manifest))


@pytest.fixture
def variant(toy_model, tmp_path):
    """The toy model with other stored settings. With max_words=2 it is worse, but sane."""

    def make(name, text=None, **decode):
        folder = shutil.copytree(toy_model, tmp_path / name)
        edit(
            folder,
            lambda manifest: (
                manifest["decode"].update(decode),
                manifest["text"].update(text or {}),
            ),
        )
        return folder

    return make


@pytest.fixture
def registry(tmp_path):
    return Registry(str(tmp_path / "registry"), create=True)


@pytest.fixture
def corpus(tmp_path):
    return corpus_of(tmp_path / "first")


def run(registry, model, corpus, gate=None, **recipe):
    recipe = Recipe(**{"settings": Path(model).name, "code": "1"} | recipe)
    return register_candidate(registry, Path(model), corpus, recipe, GateConfig(**gate or {}))


def test_the_first_model_meets_lead_and_later_ones_the_live_model(registry, corpus, variant):
    wordy = run(registry, variant("wordy", min_words=25), corpus)
    assert (wordy.status, wordy.live, wordy.evidence.against) == ("turned down", None, None)
    assert "does not beat the lead baseline" in wordy.evidence.objections[0]
    fair = run(registry, variant("fair", max_words=2), corpus)
    assert (fair.status, fair.live, fair.evidence.against) == ("live", 2, None)
    good = run(registry, variant("good"), corpus)
    assert (good.status, good.evidence.against, good.evidence.articles) == ("live", 2, 40)
    equal = run(registry, variant("equal", beam=3), corpus)
    assert (equal.status, equal.live) == ("turned down", 3)
    assert registry.history().evidence(4) == equal.evidence


def test_neither_validation_nor_test_pairs_judge(registry, tmp_path, variant):
    nonsense = [
        (source, f"no such words {n}")
        for n, (source, _) in zip(names(40), PAIRS[100:], strict=False)
    ]
    corpus = corpus_of(tmp_path / "a", gate=nonsense, validation=PAIRS[140:190], test=PAIRS[190:])
    assert run(registry, variant("good"), corpus).status == "turned down"


def test_the_same_training_adds_no_version_and_undoes_no_rollback(registry, corpus, variant):
    run(registry, variant("fair", max_words=2), corpus)
    good, again = variant("good"), variant("good-on-a-gpu", beam=3)
    run(registry, good, corpus)
    promotion.roll_back(registry)
    for model, recipe in [
        (good, {}),
        (good, {"settings": "others, to the same effect"}),
        (good, {"gate": {"max_empty": 0.5}}),
        (again, {"settings": "good"}),
        (again, {"settings": "good", "code": "2"}),
    ]:
        decision = run(registry, model, corpus, **recipe)
        assert (decision.version, decision.is_new, decision.live) == (2, False, 1)
    assert len(registry.history().events) == 3
    assert len(list(Path(registry.url, "versions").iterdir())) == 2


def test_what_was_rolled_back_does_not_return_under_another_name(
    registry, corpus, variant, tmp_path
):
    run(registry, variant("fair", max_words=2), corpus)
    run(registry, good := variant("good"), corpus)
    promotion.roll_back(registry)
    later = corpus_of(tmp_path / "later")
    [objection] = run(registry, good, later).evidence.objections
    assert "the same model as version 2" in objection
    child = run(registry, variant("child", beam=3), later, start_key="k", start=2)
    assert child.evidence.objections == ["it started from version 2, which was rolled back"]


def test_only_other_gate_settings_reopen_a_refusal(registry, corpus, variant):
    good, strict = variant("good"), {"min_articles": 41}
    [objection] = run(registry, good, corpus, strict).evidence.objections
    assert "too few articles" in objection
    assert not run(registry, good, corpus, strict).is_new
    decision = run(registry, good, corpus)
    assert (decision.version, decision.status) == (1, "live")


def test_articles_that_any_ancestor_of_either_model_trained_on_are_left_out(
    registry, variant, tmp_path
):
    def corpus(name, train, gate=PAIRS[200:]):
        return corpus_of(tmp_path / name, train, gate)

    run(registry, variant("1", max_words=2), corpus("a", PAIRS[:10]))
    run(registry, variant("2", beam=1), corpus("b", PAIRS[10:15]), start_key="b", start=1)
    assert registry.history().live == 2
    run(registry, variant("3", beam=3), corpus("c", PAIRS[15:18]))
    last = corpus("d", PAIRS[18:20], gate=PAIRS[:60] + PAIRS[59:60])
    evidence = run(registry, variant("4", beam=4), last, start_key="d", start=3).evidence
    assert (evidence.articles, evidence.left_out) == (40, 10 + 5 + 3 + 2 + 1)


def test_an_article_is_known_again_under_other_text_settings(tmp_path):
    seen = ("Café ( Harn ) sold 12 ferries on Friday , officials said .", "Harn sells 12 ferries")
    masked = "café -lrb- harn -rrb- sold ## ferries on friday , officials said ."
    again = [(masked, "another headline"), (f"{seen[0]} More soon .", seen[1].lower())]
    with open_corpus(corpus_of(tmp_path / "a", train=[seen])) as corpus:
        known = corpus.training_hashes()
    with open_corpus(corpus_of(tmp_path / "b", gate=[*again, PAIRS[0]])) as corpus:
        assert is_among(corpus.hashes("gate"), known).tolist() == [True, True, False]


def test_a_damaged_list_of_articles_is_not_trusted(registry, corpus, variant):
    file = Path(run(registry, variant("good"), corpus).model).with_name("trained-on.bin")
    file.write_bytes(file.read_bytes()[80:])
    with pytest.raises(InputError, match=r"version 1 .* is damaged"):
        run(registry, variant("next", beam=3), corpus)


def test_the_loser_of_two_promotions_at_once_meets_the_winner(
    registry, corpus, variant, monkeypatch
):
    original = gate.evaluate_gate

    def overtaken(*arguments):
        monkeypatch.setattr(gate, "evaluate_gate", original)
        run(Registry(registry.url), variant("good"), corpus)
        evidence = original(*arguments)
        assert not evidence.objections  # against lead, it would have gone live
        return evidence

    monkeypatch.setattr(gate, "evaluate_gate", overtaken)
    late = run(registry, variant("fair", max_words=2), corpus)
    assert (late.version, late.status, late.live, late.evidence.against) == (2, "turned down", 1, 1)


@pytest.mark.parametrize(
    ("text", "named"), [({"language": "zh"}, "language zh"), ({"sentences": 3}, "reads more")]
)
def test_a_live_model_that_cannot_be_scored_fairly_stays(registry, corpus, variant, text, named):
    run(registry, variant("other", text, max_words=2), corpus)
    promotion.promote(registry, 1)
    decision = run(registry, variant("good"), corpus, start_key="k", start=1)
    assert (decision.live, decision.evidence.comparison) == (1, None)
    assert named in decision.evidence.objections[0]
    assert registry.history().versions[2].parent is None


def test_a_live_model_reads_only_as_much_as_it_was_trained_on(registry, corpus, variant, tmp_path):
    run(registry, variant("live"), corpus)
    longer = [
        (f"{a} {b}", headline)
        for (a, headline), (b, _) in zip(PAIRS[150:190], PAIRS[:40], strict=True)
    ]
    corpus = corpus_of(tmp_path / "two", gate=longer, text=TextConfig(sentences=2))
    comparison = run(registry, variant("new", {"sentences": 2}), corpus).evidence.comparison
    assert comparison.opponent.rouge1 > 98 > comparison.candidate.rouge1


def test_the_gate_gives_a_model_the_corpuss_own_annotations(tmp_path, monkeypatch):
    monkeypatch.delenv("NHG_AMR_PARSER", raising=False)
    pairs = list({headline: (source, headline) for source, headline in stories(40)}.values())
    splits = {"train": pairs[:20], "gate": pairs[20:24], "validation": pairs[24:26]}
    corpus, model = write_corpus(tmp_path / "c", annotate=annotations_of, **splits), tmp_path / "m"
    train(
        corpus, str(model), settings_of("abs-amr", "mle.max_steps=2", "decode.max_words=3"), "mle"
    )
    registry, gate = Registry(str(tmp_path / "registry"), create=True), GateConfig(min_articles=2)
    decision = register_candidate(registry, model, corpus, Recipe(settings="a", code="1"), gate)
    assert decision.evidence.articles == 4


def test_the_gate_scores_the_headlines_that_are_served_with_their_digits(
    registry, variant, tmp_path, monkeypatch
):
    pairs = [(f"A flood killed 3 in {name} .", f"{name} flood kills 3") for name in names(40)]
    asked = []

    def wrong_toll(self, articles, **options):
        asked.extend(articles)
        return [
            [SimpleNamespace(headline=f"{article.split()[-1][:-1]} flood kills 9")]
            for article in articles
        ]

    monkeypatch.setattr(HeadlineGenerator, "from_articles", wrong_toll)
    evidence = run(registry, variant("a"), corpus_of(tmp_path / "c", gate=pairs)).evidence
    assert asked[0] == "A flood killed 3 in Bababababa."
    assert evidence.comparison.candidate.rouge1 == pytest.approx(75)


def test_the_gates_score_is_that_of_nhg_generate(registry, corpus, variant):
    model = variant("short", max_words=2)
    articles = [source.replace(" ,", ",").replace(" .", ".") for source, _ in PAIRS[100:140]]
    references = [headline for _, headline in PAIRS[100:140]]
    served = api.score(api.load(model).headlines(articles), references, protocol="gigaword")
    measured = run(registry, model, corpus).evidence.comparison.candidate
    assert (measured.rouge1, measured.rouge2) == pytest.approx((served["rouge1"], served["rouge2"]))


def writing(monkeypatch, **by_folder):
    """Each model writes what its function makes of the right headline."""
    right = {source.replace(" ,", ",").replace(" .", "."): title for source, title in PAIRS}

    def served(url, items, trusted, with_preferences):
        beam = json.loads(Path(url, "manifest.json").read_text())["decode"]["beam"]
        write = by_folder[f"beam{beam}"]
        lines, others = ([write(right[text]) for text in own.sources] for own in (items, trusted))
        return ServedHeadlines(word_checks(items, {url: lines})[url], others)

    monkeypatch.setattr(
        gate, "served_headlines", lambda urls, *sets: [served(url, *sets) for url in urls]
    )


def test_a_headline_that_many_articles_share_cannot_win_the_gate(
    registry, corpus, variant, tmp_path, monkeypatch
):
    notice = "Subscribe to read this story"
    writing(monkeypatch, beam2=lambda right: right, beam3=lambda right: notice)
    run(registry, variant("live"), corpus)
    spoilt = [*PAIRS[100:140], *((source, notice) for source, _ in PAIRS[140:250])]
    later = corpus_of(tmp_path / "later", gate=spoilt)
    decision = run(registry, variant("parrot", beam=3), later)
    assert (decision.live, decision.evidence.articles) == (1, 42)
    assert "does not beat version 1" in decision.evidence.objections[0]


@pytest.mark.parametrize("guard", ["trusted articles", "articles from before that version"])
def test_a_gain_on_spoilt_articles_is_no_reason_to_get_worse_on_sound_ones(
    registry, corpus, variant, tmp_path, monkeypatch, guard
):
    writing(monkeypatch, beam2=lambda right: right, beam3=lambda right: f"{right} subscribe now")
    if "before" in guard:
        check_data(corpus, registry, accept=False)
    run(registry, variant("live"), corpus)
    spoilt = [(source, f"{headline} subscribe now") for source, headline in PAIRS[140:250]]
    parts = {"gate": PAIRS[100:140] + spoilt}
    if "trusted" in guard:
        parts = {"gate": spoilt, "trusted": PAIRS[95:110]}
    later, candidate = corpus_of(tmp_path / "later", **parts), variant("next", beam=3)
    lenient = {"max_support_loss": 1}  # which alone would stop the stock phrase too
    decision = run(registry, candidate, later, lenient)
    assert decision.evidence.comparison.difference > 5
    objection, *others = decision.evidence.objections
    assert (decision.live, guard in objection) == (1, True)
    assert ["stock phrase" in reason for reason in others] == [True] * ("before" in guard)
    if "trusted" in guard:
        assert (decision.evidence.trusted_articles, decision.evidence.trusted_left_out) == (10, 5)
        assert run(registry, candidate, later, lenient | {"max_trusted_loss": 50}).status == "live"


def test_trusted_articles_that_were_all_trained_on_vouch_for_nothing(registry, variant, tmp_path):
    decision = run(registry, variant("good"), corpus_of(tmp_path / "c", trusted=PAIRS[:9]))
    assert decision.status == "turned down"
    assert "none of the trusted articles" in decision.evidence.objections[0]


def test_the_live_weights_again_are_no_new_version(registry, corpus, variant, tmp_path):
    run(registry, good := variant("good"), corpus)
    for data in (corpus, corpus_of(tmp_path / "later")):
        decision = run(registry, good, data, settings="other", start_key="k", start=1)
        assert (decision.version, decision.is_new) == (1, False)
    assert len(list(Path(registry.url, "versions").iterdir())) == 1


def test_nobody_is_advised_to_promote_a_pruned_version(registry, corpus, variant):
    same = registry, variant("good"), corpus, {"min_articles": 99}
    assert "models promote 1" in decision_text(run(*same))
    prune(registry, None)
    text = decision_text(run(*same))
    assert (text.startswith("Nothing new"), "models promote" in text) == (True, False)


def test_the_log_holds_no_password_of_another_registry(registry, corpus, variant):
    start = "https://ann:opensesame@models.example/versions/1/model"
    run(registry, variant("good"), corpus, {"min_articles": 99}, foreign_start=start)
    event = Path(registry.url, "log", "000001.json").read_text()
    assert ("models.example" in event, "opensesame" in event) == (True, False)


def test_a_version_that_is_pruned_while_it_is_judged_again_is_stored_anew(
    registry, corpus, variant, monkeypatch
):
    strict = run(registry, good := variant("good"), corpus, {"min_articles": 99})
    evaluate_gate = gate.evaluate_gate

    def beside_pruning(*arguments):
        prune(Registry(registry.url), None)
        return evaluate_gate(*arguments)

    monkeypatch.setattr(gate, "evaluate_gate", beside_pruning)
    assert (strict.status, run(registry, good, corpus).live) == ("turned down", 2)
    assert checked_live_url(registry.url)

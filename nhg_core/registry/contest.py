"""A candidate against the live model, on validation articles that are new to both."""

from collections.abc import Sequence

from nhg_core.corpus.evaluation_set import EvaluationSet, spread
from nhg_core.corpus.reading import Corpus
from nhg_core.decoding.headlines import benchmark_headlines
from nhg_core.decoding.lead import lead_headlines
from nhg_core.logs import log
from nhg_core.models.folder import load_model
from nhg_core.models.format import MODEL
from nhg_core.registry.articles import unseen_pairs
from nhg_core.registry.config import GateConfig
from nhg_core.registry.format import Evidence
from nhg_core.registry.gate import Entrant, compare, objections
from nhg_core.registry.start import text_settings
from nhg_core.reports.figures import backbone_note
from nhg_core.runtime import RuntimeConfig, choose_device
from nhg_core.text.config import TextConfig
from nhg_core.text.detokenise import detokenise
from nhg_core.text.normalise import normalise, split_tokens
from nhg_core.text.sentences import opening
from nhg_core.text.tokenise import tokenise


def judge(candidate: Entrant, live: Entrant | None, corpus: Corpus, config: GateConfig) -> Evidence:
    """Without a live model, the opponent is the lead baseline."""
    evidence = Evidence(against=live.version if live else None, gate=config.model_dump())
    opponent = f"version {live.version}" if live else "the lead baseline"
    if live and (obstacle := _obstacle(text_settings(live.model_url), corpus.text)):
        evidence.objections = [f"it cannot be compared with {opponent}, which {obstacle}"]
        return evidence

    pairs = unseen_pairs(corpus, [it.trained_on for it in (candidate, live) if it])
    total = corpus.manifest.counts.kept.get("validation", 0)
    evidence.left_out = total - len(pairs)
    if len(pairs) < config.min_articles:
        evidence.objections = [
            f"too few articles can judge it: {len(pairs):,} of the {total:,} in validation are "
            f"distinct and were not trained on, and gate.min_articles is {config.min_articles}. "
            "Add articles, or raise data.validation_share"
        ]
        return evidence

    pairs = [pairs[row] for row in spread(len(pairs), config.max_articles)]
    log.info(f"gate: the candidate against {opponent}, on {len(pairs):,} articles")
    written = [source for source, _ in pairs]
    items = EvaluationSet(
        "validation",
        [normalise(source, corpus.text) for source in written],
        [(normalise(headline, corpus.text),) for _, headline in pairs],
        "lcsts" if corpus.text.language == "zh" else "gigaword",
    )
    ours = _headlines(candidate.model_url, written, corpus.text)
    theirs = _headlines(live.model_url, written, corpus.text) if live else lead_headlines(items)
    evidence.articles = len(pairs)
    evidence.comparison = compare(ours, theirs, items)
    origins = (MODEL.read_manifest(it.model_url)["origin"] for it in (candidate, live) if it)
    evidence.notes = list(dict.fromkeys(filter(None, map(backbone_note, origins))))
    evidence.objections = list(objections(evidence.comparison, opponent, config))
    return evidence


def _obstacle(live: TextConfig, corpus: TextConfig) -> str | None:
    if live.language != corpus.language:
        return f"reads the language {live.language}, not {corpus.language}"
    if corpus.sentences and (live.sentences is None or live.sentences > corpus.sentences):
        return (
            f"reads more of an article than this corpus keeps (data.sentences={corpus.sentences})"
        )
    return None


def _headlines(model_url: str, written: Sequence[str], text: TextConfig) -> list[str]:
    """Each model reads the articles as written, in its own way, and is scored in the corpus's."""
    model = load_model(model_url, choose_device(RuntimeConfig(device="cpu")))
    if (model.text.unit, model.text.sentences) != (text.unit, text.sentences):
        articles = (detokenise(split_tokens(source), text) for source in written)
        written = [tokenise(opening(it, model.text.sentences), model.text) for it in articles]
    return [normalise(it, text) for it in benchmark_headlines(model, written, model.decode)]

"""Google's rouge-score, and sacreBLEU's BLEU and chrF. Both libraries load only when asked for."""

from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from importlib.metadata import version
from itertools import zip_longest
from statistics import fmean
from types import SimpleNamespace
from typing import Any, TypedDict

from nhg_core.errors import InputError
from nhg_core.scoring.protocols import PROTOCOLS, Protocol, find_protocol
from nhg_core.scoring.rouge import METRIC_LABELS, METRICS
from nhg_core.text.language import Language

SENTENCE_MEASURES = ("bleu", "chrf", "rouge-score")
_CHUNK = 2000


class LabelledScore(TypedDict):
    """Another library's score, with the name to show and how it was computed."""

    label: str
    score: float  # 0 to 100
    signature: str


def sentence_scorer(name: str, language: Language) -> Callable[[str, str], float]:
    """Make a reward, from a hypothesis and a reference to a number from 0 to 1.

    For rouge-score, the reward is the mean of its three F1 scores.
    """
    protocol = PROTOCOLS[language.protocol]
    if name == "rouge-score":
        scorer = _rouge_scorer(protocol)
        return lambda hypothesis, reference: fmean(
            score.fmeasure for score in scorer.score(reference, hypothesis).values()
        )
    if name not in SENTENCE_MEASURES:
        raise InputError(f"there is no measure {name!r}: choose {', '.join(SENTENCE_MEASURES)}")
    metric = _sacrebleu_metric(name, protocol, by_sentence=True)
    scored = partial(_scored_text, protocol=protocol)
    return lambda hypothesis, reference: min(
        metric.sentence_score(scored(hypothesis), [scored(reference)]).score / 100, 1.0
    )


def _scored_text(text: str, protocol: Protocol) -> str:
    """What the libraries get. Their own tokenisers can read neither every script nor every form."""
    return protocol.cut(text) if protocol.is_official else " ".join(protocol.tokens(text))


def other_measures(
    hypotheses: Sequence[str], references: Sequence[Sequence[str]], protocol: str
) -> dict[str, LabelledScore]:
    """Corpus-level figures from the two libraries, on the text that the protocol scores."""
    scoring = find_protocol(protocol)
    hypotheses = [_scored_text(text, scoring) for text in hypotheses]
    references = [[_scored_text(text, scoring) for text in texts] for texts in references]
    return {
        **_corpus_rouge_score(hypotheses, references, scoring),
        "bleu": _corpus_sacrebleu("BLEU", hypotheses, references, scoring),
        "chrf": _corpus_sacrebleu("chrF", hypotheses, references, scoring),
    }


def _corpus_rouge_score(
    hypotheses: Sequence[str], references: Sequence[Sequence[str]], protocol: Protocol
) -> dict[str, LabelledScore]:
    scorer = _rouge_scorer(protocol)
    field = "recall" if protocol.measure == "recall" else "fmeasure"
    totals = dict.fromkeys(METRICS, 0.0)
    for hypothesis, texts in zip(hypotheses, references, strict=True):
        for text in texts:
            for metric, score in scorer.score(text, hypothesis).items():
                totals[metric] += getattr(score, field) / len(texts)
    tokens = "stemmed" if protocol.stems else protocol.unit if protocol.is_official else "unicode"
    return {
        f"rouge_score_{metric}": LabelledScore(
            label=f"rouge-score {METRIC_LABELS[metric]}",
            score=100 * total / len(hypotheses),
            signature=f"measure:{field}|tok:{tokens}|refs:mean|version:{version('rouge-score')}",
        )
        for metric, total in totals.items()
    }


def _corpus_sacrebleu(
    label: str, hypotheses: Sequence[str], references: Sequence[Sequence[str]], protocol: Protocol
) -> LabelledScore:
    metric = _sacrebleu_metric(label.lower(), protocol, by_sentence=False)
    # `corpus_score` holds every reference's n-grams at once, so its two halves run here in chunks.
    statistics = []
    for start in range(0, len(hypotheses), _CHUNK):
        streams = list(zip_longest(*references[start : start + _CHUNK]))
        statistics += metric._extract_corpus_statistics(hypotheses[start : start + _CHUNK], streams)
    return LabelledScore(
        label=f"sacreBLEU {label}",
        score=metric._aggregate_and_compute(statistics).score,
        signature=str(metric.get_signature()),
    )


def _sacrebleu_metric(name: str, protocol: Protocol, by_sentence: bool) -> Any:
    from sacrebleu.metrics import BLEU, CHRF

    if name == "chrf":
        return CHRF(lowercase=True)
    # `force` silences a warning about tokenised text, which is what the benchmarks hold.
    tokenizer = "13a" if protocol.unit == "words" else "zh"
    tokenizer = tokenizer if protocol.is_official else "none"
    return BLEU(lowercase=True, tokenize=tokenizer, effective_order=by_sentence, force=True)


def _rouge_scorer(protocol: Protocol) -> Any:
    from nltk.stem.porter import PorterStemmer
    from rouge_score.rouge_scorer import RougeScorer
    from rouge_score.tokenize import tokenize

    if not protocol.is_ascii_only:  # the library's own tokeniser drops all other characters
        return RougeScorer(METRICS, tokenizer=SimpleNamespace(tokenize=protocol.tokens))
    # The same tokens as `use_stemmer=True`, which stems every word anew and logs on creation.
    stemmer = SimpleNamespace(stem=lru_cache(maxsize=2**18)(PorterStemmer().stem))
    tokenizer = SimpleNamespace(tokenize=lambda text: tokenize(text, stemmer))
    return RougeScorer(METRICS, tokenizer=tokenizer)

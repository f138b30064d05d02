"""The examples of a set, each with its category, and each stage's headline, scores and errors."""

import hashlib
from collections.abc import Mapping, Sequence
from statistics import fmean

from pydantic import BaseModel, Field

from nhg_core.analysis.categories import estimate_category
from nhg_core.analysis.mistakes import ErrorDetector
from nhg_core.analysis.names import known_names
from nhg_core.analysis.words import ContentWords, readable
from nhg_core.corpus.evaluation_set import EvaluationSet
from nhg_core.scoring.protocols import PROTOCOLS
from nhg_core.scoring.summary import item_percentages


class AnalysedHeadline(BaseModel):
    headline: str
    rouge: tuple[float, float, float]  # percentages, in the order of METRICS
    errors: dict[str, str]  # as `Judge.errors` gives them
    novel: tuple[int, int]  # content words that the article lacks, and all content words


class AnalysedExample(BaseModel):
    id: str  # the same in any run that has this article and these references in this set
    line: int  # from 1, as in the headline files
    article: str
    article_length: int
    references: tuple[str, ...] = Field(min_length=1)
    novel: tuple[int, int]  # of the references together
    category: str  # an estimate
    systems: dict[str, AnalysedHeadline]

    @property
    def change(self) -> float:
        """From MLE to MRT, in the mean of ROUGE-1, 2 and L; 0 in a run without MRT."""
        if "mrt" not in self.systems:
            return 0.0
        return fmean(self.systems["mrt"].rouge) - fmean(self.systems["mle"].rouge)


def analyse(
    items: EvaluationSet, headlines: Mapping[str, Sequence[str]], rows: Sequence[int] | None = None
) -> list[AnalysedExample]:
    """`headlines` holds each stage's, in order. For a sample, `rows` are its places in the set."""
    protocol = PROTOCOLS[items.protocol]
    language, written = protocol.language, items.written or items.sources
    names = known_names(written)
    scores = {
        stage: item_percentages(headlines[stage], items.references, items.protocol)
        for stage in headlines
    }
    examples = []
    for row, (source, lines) in enumerate(zip(written, items.references, strict=True)):
        article, references = (
            ContentWords(source, language),
            [ContentWords(it, language) for it in lines],
        )
        judge = ErrorDetector(article, references, names)
        systems = {
            stage: {
                "headline": (headline := headlines[stage][row]),
                "rouge": [round(score, 3) for score in scores[stage][row]],
                "errors": judge.errors(headline),
                "novel": _novel(article, [ContentWords(headline, language)]),
            }
            for stage in headlines
        }
        shown, shown_references = (
            readable(source, language),
            [readable(it, language) for it in lines],
        )
        examples.append(
            AnalysedExample(
                id=f"{items.name}-{digest(shown, *shown_references)}",
                line=(rows[row] if rows else row) + 1,
                article=shown,
                article_length=protocol.length(source),
                references=shown_references,
                novel=_novel(article, references),
                category=estimate_category(article, references),
                systems=systems,
            )
        )
    return examples


def digest(*texts: str) -> str:
    return hashlib.sha256("\n".join(texts).encode(errors="replace")).hexdigest()[:12]


def _novel(article: ContentWords, lines: Sequence[ContentWords]) -> tuple[int, int]:
    words = [word for line in lines for word in line.words]
    return len(article.lacks(words)), len(words)

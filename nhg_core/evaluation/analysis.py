"""The examples of a set, each with its category, and each stage's headline, scores and errors."""

import hashlib
import json
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

from pydantic import BaseModel, Field

from nhg_core.checks.content_words import ContentWords, known_names, readable
from nhg_core.corpus.evaluation_set import EvaluationSet
from nhg_core.errors import InputError
from nhg_core.evaluation.categories import ESTIMATED, estimate_category
from nhg_core.evaluation.config import ANALYSIS, RUN
from nhg_core.evaluation.errors import ERRORS, ErrorDetector
from nhg_core.scoring.corpus_scores import item_percentages
from nhg_core.scoring.protocols import PROTOCOLS
from nhg_core.scoring.rouge import METRICS
from nhg_core.storage.folders import file_system
from nhg_core.storage.text_files import open_binary
from nhg_core.text.config import TextConfig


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


# MERGED analysis/summary:
# A set's examples as counts and means, ready for JSON. Shares and scores are percentages.

_LENGTH_BANDS = 5


def summarise(examples: Sequence[AnalysedExample], protocol: str, total: int = 0) -> dict[str, Any]:
    """`total` is the size of the corpus's set, where the examples are a sample of it."""
    length, stages = PROTOCOLS[protocol].length, list(examples[0].systems)
    lines = {"reference": [line for it in examples for line in it.references]}
    lines |= {stage: [it.systems[stage].headline for it in examples] for stage in stages}
    novel = {"reference": [it.novel for it in examples]}
    novel |= {stage: [it.systems[stage].novel for it in examples] for stage in stages}
    return {
        "protocol": protocol,
        **({"sample_of": total} if total > len(examples) else {}),
        "overall": group_scores(examples, examples),
        "categories": {
            key: group_scores([it for it in examples if it.category == key], examples)
            for key in ESTIMATED
        },
        "errors": {stage: _error_counts(examples, stage) for stage in stages},
        "lengths": {name: _lengths(list(map(length, texts))) for name, texts in lines.items()},
        "novel_words": {name: _share(counts) for name, counts in novel.items()},
        "by_article_length": _by_article_length(examples),
        "changes": {
            "better": sum(it.change > 0 for it in examples),
            "same": sum(it.change == 0 for it in examples),
            "worse": sum(it.change < 0 for it in examples),
        },
    }


def group_scores(
    examples: Sequence[AnalysedExample], whole: Sequence[AnalysedExample]
) -> dict[str, Any]:
    """A row of Table 9, for a group of the `whole` set. An empty one has None for each stage."""
    stages, total = whole[0].systems, len(whole)
    scores = {stage: _means(it.systems[stage].rouge for it in examples) for stage in stages}
    return {"items": len(examples), "share": 100 * len(examples) / total, **scores}


def _means(rows: Iterable[Sequence[float]]) -> dict[str, float] | None:
    return dict(zip(METRICS, map(fmean, zip(*rows, strict=True)), strict=False)) or None


def _error_counts(examples: Sequence[AnalysedExample], stage: str) -> dict[str, int]:
    counts = Counter(key for it in examples for key in it.systems[stage].errors or ["none"])
    return {key: counts[key] for key in (*ERRORS, "none")}


def _lengths(lengths: list[int]) -> dict[str, Any]:
    """`counts[n]` lines have the length n."""
    counts = Counter(lengths)
    return {"mean": fmean(lengths), "counts": [counts[n] for n in range(max(lengths) + 1)]}


def _share(counts: Sequence[tuple[int, int]]) -> float:
    part, whole = map(sum, zip(*counts, strict=True))
    return 100 * part / max(whole, 1)


def _by_article_length(examples: Sequence[AnalysedExample]) -> list[dict[str, Any]]:
    """Bands of about equal size. Articles of one length stay together, so there may be fewer."""
    ordered = sorted(it.article_length for it in examples)
    ends = [ordered[(n * len(ordered) - 1) // _LENGTH_BANDS] for n in range(1, _LENGTH_BANDS + 1)]
    bands: list[list[AnalysedExample]] = [[] for _ in ends]
    for example in examples:
        bands[bisect_left(ends, example.article_length)].append(example)
    return [
        {
            "shortest": min(it.article_length for it in band),
            "longest": max(it.article_length for it in band),
            "mean_length": fmean(it.article_length for it in band),
            **group_scores(band, examples),
        }
        for band in bands
        if band
    ]


# MERGED reports/analysis_folder:
# A run's `analysis/`: the counts and the examples, so that a sample can be scored again.

SUMMARY_FILE = "summary.json"


def write_analysis(
    run: Path, examples: Mapping[str, Sequence[AnalysedExample]], summaries: Mapping[str, Any]
) -> None:
    """Both are by the name of the set."""
    folder = run / ANALYSIS
    folder.mkdir()
    (folder / SUMMARY_FILE).write_text(json.dumps(summaries, indent=2) + "\n", encoding="utf-8")
    for name, found in examples.items():
        with (folder / f"{name}.jsonl").open("w", encoding="utf-8", newline="\n") as file:
            file.writelines(f"{example.model_dump_json()}\n" for example in found)


class RunAnalysis:
    """Reads only the files that it needs, since a run in a bucket also holds a model."""

    def __init__(self, url: str) -> None:
        manifest = RUN.read_manifest(url)
        self.url = url.rstrip("/")
        fs, path = file_system(url)
        if not fs.isfile(f"{path}/{ANALYSIS}/{SUMMARY_FILE}"):
            raise InputError(
                f"{url} has no {ANALYSIS}/{SUMMARY_FILE}, so an older NHG wrote it: "
                "repeat the `nhg run` that made it"
            )
        try:
            with open_binary(f"{self.url}/{ANALYSIS}/{SUMMARY_FILE}") as file:
                self.protocols = {name: it["protocol"] for name, it in json.load(file).items()}
            self.text = TextConfig(**manifest["corpus"]["text"])
        except (ValueError, KeyError, TypeError, AttributeError):
            raise self._damaged(SUMMARY_FILE) from None

    def examples(self, name: str) -> Iterator[AnalysedExample]:
        if name not in self.protocols:
            raise InputError(f"{self.url} has no set {name!r}: choose {', '.join(self.protocols)}")
        with open_binary(f"{self.url}/{ANALYSIS}/{name}.jsonl") as file:
            try:
                yield from map(AnalysedExample.model_validate_json, file)
            except ValueError:
                raise self._damaged(f"{name}.jsonl") from None

    def _damaged(self, name: str) -> InputError:
        return InputError(f"{self.url}/{ANALYSIS}/{name} is damaged: repeat the `nhg run`")

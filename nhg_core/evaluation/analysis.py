"""The analysis of section 5: each example's category and errors, and their counts for a set.

Shares and scores are percentages. A run stores both in `analysis/`, for `nhg review` to read.
"""

import hashlib
import json
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from statistics import fmean

from pydantic import BaseModel, Field

from nhg_core.checks.content_words import ContentWords, known_names, readable
from nhg_core.corpus.evaluation_set import EvaluationSet
from nhg_core.errors import InputError
from nhg_core.evaluation.as_written import written_articles, written_references
from nhg_core.evaluation.categories import ESTIMATED, estimate_category
from nhg_core.evaluation.errors import ERRORS, ErrorDetector
from nhg_core.evaluation.faithfulness import SetChecks
from nhg_core.evaluation.format import ANALYSIS, RUN
from nhg_core.evaluation.records import ByMetric, BySystem, ResultRecord, sample_of
from nhg_core.evaluation.systems import REFERENCE, SystemPair
from nhg_core.scoring.corpus_scores import item_percentages
from nhg_core.scoring.protocols import PROTOCOLS
from nhg_core.storage.folders import file_system
from nhg_core.storage.text_files import open_binary
from nhg_core.text.config import TextConfig

SUMMARY_FILE = "summary.json"  # a SetAnalysis for each set; `<set>.jsonl` holds the examples

_LENGTH_BANDS = 5


class AnalysedHeadline(BaseModel):
    """One system's headline for an example, with its scores and estimated errors."""

    headline: str
    rouge: tuple[float, float, float]  # in the order of METRICS
    errors: dict[str, str]  # as `ErrorDetector.errors` gives them
    novel: tuple[int, int]  # content words that the article lacks, and all content words
    support: float | None = None  # none in a run of NHG 0.1
    warnings: list[dict[str, str]] = []  # each with its `kind` and `text`


class AnalysedExample(BaseModel):
    """An article with its references, its estimated category and every system's headline."""

    id: str  # the same in any run that has this article and these references in this set
    line: int  # from 1, as in the headline files
    article: str
    article_length: int
    references: tuple[str, ...] = Field(min_length=1)
    novel: tuple[int, int]  # of the references together
    category: str
    systems: dict[str, AnalysedHeadline]
    # As written, where `article` and `references` are tokens.
    article_text: str | None = None
    reference_texts: tuple[str, ...] | None = None

    @property
    def written_article(self) -> str:
        """The article for people to read."""
        return self.article_text or self.article

    @property
    def written_references(self) -> tuple[str, ...]:
        """The references for people to read."""
        return self.reference_texts or self.references

    def change(self, pair: SystemPair | None) -> float:
        """The system's gain over its baseline in the mean of ROUGE-1, 2 and L; 0 without a pair."""
        if pair is None:
            return 0.0
        return fmean(self.systems[pair.system].rouge) - fmean(self.systems[pair.baseline].rouge)


class GroupScores(BySystem):
    """Each system's mean scores on a group of examples: a row of Table 9."""

    items: int
    share: float  # of all examples
    systems: dict[str, ByMetric[float] | None]  # None where the group is empty


class _ArticleLengths(ResultRecord):
    shortest: int
    longest: int
    mean_length: float


class LengthBand(GroupScores, _ArticleLengths):
    """The scores of the examples whose articles lie in one range of lengths."""


class LengthHistogram(ResultRecord):
    """The lengths of one system's headlines, or of the references."""

    mean: float
    counts: list[int]  # `counts[n]` lines have the length n


class ChangeCounts(ResultRecord):
    """How many examples the system of the main pair scores above, at and below its baseline."""

    better: int
    same: int
    worse: int


class SetAnalysis(ResultRecord):
    """The analysed examples of one set, as counts and means."""

    protocol: str
    sample_of: int | None = None  # the size of the whole set, where the examples are a sample
    overall: GroupScores
    categories: dict[str, GroupScores]
    errors: dict[str, dict[str, int]]  # by system, then by a key of ERRORS or "none"
    lengths: dict[str, LengthHistogram]  # of the references, then by system
    novel_words: dict[str, float]  # the share of content words that the article lacks, likewise
    by_article_length: list[LengthBand]
    changes: ChangeCounts
    is_as_written: bool = False  # the examples are untokenised, and were scored so

    @property
    def items(self) -> int:
        """How many examples were analysed."""
        return self.overall.items


def analyse(
    items: EvaluationSet,
    headlines: Mapping[str, Sequence[str]],
    rows: Sequence[int] | None = None,
    checks: Mapping[str, SetChecks] | None = None,
) -> list[AnalysedExample]:
    """Analyse each item. `headlines` and `checks` are by system.

    For a sample, `rows` are its rows in the set.
    """
    protocol = PROTOCOLS[items.protocol]
    language, written = items.language, items.written or items.sources
    names, is_as_written = known_names(written), items.is_as_written
    scores = {
        system: item_percentages(lines, items.references, items.protocol)
        for system, lines in headlines.items()
    }
    examples = []
    article_texts, reference_texts = written_articles(items), written_references(items)
    for row, (source, texts) in enumerate(zip(written, items.references, strict=True)):
        article = ContentWords(source, language)
        references = [ContentWords(text, language) for text in texts]
        detector = ErrorDetector(article, references, names)
        systems = {
            system: AnalysedHeadline(
                headline=lines[row],
                rouge=[round(score, 3) for score in scores[system][row]],
                errors=detector.errors(lines[row]),
                novel=_novel(article, [ContentWords(lines[row], language)]),
            )
            for system, lines in headlines.items()
        }
        for system, checked in (checks or {}).items():
            check = checked.checks[row]
            systems[system].support = round(check.support, 3)
            systems[system].warnings = [warning._asdict() for warning in check.warnings]
        shown_article, *shown_references = (
            text if is_as_written else readable(text, language) for text in (source, *texts)
        )
        examples.append(
            AnalysedExample(
                id=f"{items.name}-{digest(shown_article, *shown_references)}",
                line=(rows[row] if rows else row) + 1,
                article=shown_article,
                article_length=protocol.length(source),
                references=shown_references,
                novel=_novel(article, references),
                category=estimate_category(article, references),
                systems=systems,
                article_text=None if is_as_written else article_texts[row],
                reference_texts=None if is_as_written else reference_texts[row],
            )
        )
    return examples


def summarise(
    examples: Sequence[AnalysedExample],
    protocol: str,
    total: int = 0,
    pair: SystemPair | None = None,
) -> SetAnalysis:
    """Count and average a set's examples. Where they are a sample, `total` is the set's size."""
    length, systems = PROTOCOLS[protocol].length, list(examples[0].systems)
    lines = {REFERENCE: [line for example in examples for line in example.references]}
    novel = {REFERENCE: [example.novel for example in examples]}
    errors = {}
    for system in systems:
        own = [example.systems[system] for example in examples]
        lines[system] = [headline.headline for headline in own]
        novel[system] = [headline.novel for headline in own]
        counts = Counter(key for headline in own for key in headline.errors or ["none"])
        errors[system] = {key: counts[key] for key in (*ERRORS, "none")}
    changes = [example.change(pair) for example in examples]
    return SetAnalysis(
        protocol=protocol,
        sample_of=sample_of(len(examples), total),
        overall=group_scores(examples, examples),
        categories={
            key: group_scores([one for one in examples if one.category == key], examples)
            for key in ESTIMATED
        },
        errors=errors,
        lengths={name: _histogram(list(map(length, texts))) for name, texts in lines.items()},
        novel_words={name: _share(counts) for name, counts in novel.items()},
        by_article_length=_length_bands(examples),
        changes=ChangeCounts(
            better=sum(change > 0 for change in changes),
            same=changes.count(0),
            worse=sum(change < 0 for change in changes),
        ),
    )


def group_scores(group: Sequence[AnalysedExample], whole: Sequence[AnalysedExample]) -> GroupScores:
    """Each system's mean scores on a group of the `whole` set."""

    def means(system: str) -> ByMetric[float]:
        rows = (example.systems[system].rouge for example in group)
        return ByMetric[float].of(map(fmean, zip(*rows, strict=True)))

    systems = {system: means(system) if group else None for system in whole[0].systems}
    return GroupScores(items=len(group), share=100 * len(group) / len(whole), systems=systems)


def digest(*texts: str) -> str:
    """A short digest of some texts. Stored ids and labels depend on its length."""
    return hashlib.sha256("\n".join(texts).encode(errors="replace")).hexdigest()[:12]


class RunAnalysis:
    """A reader of a run folder's `analysis/`.

    It fetches only the files that it needs, since a run in a bucket also holds a model.
    """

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
                stored = json.load(file)
            self.sets = {name: SetAnalysis.model_validate(stored[name]) for name in stored}
            self.text = TextConfig(**manifest["corpus"]["text"])
        except (ValueError, LookupError, TypeError):
            raise self._damaged(SUMMARY_FILE) from None

    def examples(self, name: str) -> Iterator[AnalysedExample]:
        """The examples of one set, read one at a time."""
        if name not in self.sets:
            raise InputError(f"{self.url} has no set {name!r}: choose {', '.join(self.sets)}")
        with open_binary(f"{self.url}/{ANALYSIS}/{name}.jsonl") as file:
            try:
                yield from map(AnalysedExample.model_validate_json, file)
            except ValueError:
                raise self._damaged(f"{name}.jsonl") from None

    def _damaged(self, name: str) -> InputError:
        return InputError(f"{self.url}/{ANALYSIS}/{name} is damaged: repeat the `nhg run`")


def _novel(article: ContentWords, lines: Sequence[ContentWords]) -> tuple[int, int]:
    words = [word for line in lines for word in line.words]
    return len(article.lacks(words)), len(words)


def _histogram(lengths: list[int]) -> LengthHistogram:
    counts = Counter(lengths)
    return LengthHistogram(mean=fmean(lengths), counts=[counts[n] for n in range(max(lengths) + 1)])


def _share(counts: Sequence[tuple[int, int]]) -> float:
    part, whole = map(sum, zip(*counts, strict=True))
    return 100 * part / max(whole, 1)


def _length_bands(examples: Sequence[AnalysedExample]) -> list[LengthBand]:
    """Bands of about equal size. Articles of one length stay together, so there may be fewer."""
    ordered = sorted(example.article_length for example in examples)
    ends = [ordered[(n * len(ordered) - 1) // _LENGTH_BANDS] for n in range(1, _LENGTH_BANDS + 1)]
    groups: list[list[AnalysedExample]] = [[] for _ in ends]
    for example in examples:
        groups[bisect_left(ends, example.article_length)].append(example)
    bands = []
    for group in filter(None, groups):
        lengths = [example.article_length for example in group]
        span = {"shortest": min(lengths), "longest": max(lengths), "mean_length": fmean(lengths)}
        bands.append(LengthBand(**span, **dict(group_scores(group, examples))))
    return bands

"""From articles to ranked headlines, as text."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Literal

from nhg_core.annotation.annotate import annotate
from nhg_core.annotation.record import Annotations
from nhg_core.corpus.evaluation_set import EvaluationSet
from nhg_core.decoding import constraints
from nhg_core.decoding.constraints import Constraint, Constraints, Hypothesis
from nhg_core.decoding.reranking import RankedHeadline, rerank
from nhg_core.generation.batch_search import BatchedSearch, Briefs, Converted
from nhg_core.models.decode_config import DecodeConfig
from nhg_core.models.folder import Model
from nhg_core.text.cleaning import clean_body, plain_text
from nhg_core.text.detokenise import detokenise
from nhg_core.text.postprocess import PostProcessor
from nhg_core.text.sentences import opening
from nhg_core.text.tokenise import UNK, normalise, tokenise, tokenise_benchmark

_SENTENCES_FOR_CASE = 10
_SHORTEST_OPENING = 20  # bytes
_MOST_EXTRA_SENTENCES = 3
# A token too long to print, which the guards would read again at every step.
_OVERLONG = re.compile(r"(?<![^ ])[^ ]{100,}")
_RANGE_BYTES = 5  # by which fixRng may fall short


class HeadlineGenerator:
    """Build one for many calls. The network must not change while it lives.

    The writers of one model may share what they have `converted`.
    """

    def __init__(
        self,
        model: Model,
        config: DecodeConfig,
        candidates: int = 1,
        converted: Converted | None = None,
    ) -> None:
        self._converted = {} if converted is None else converted
        self._model, self._candidates, self._language = model, candidates, model.text.language
        self._config = config.model_copy(update={"beam": max(config.beam, candidates)})
        is_reranked = config.selection == "mbr" or config.length_penalty
        self._keep = self._config.beam if is_reranked else candidates
        self._in_pieces = model.vocabulary.is_subword or not self._language.has_spaces

    def from_articles(
        self,
        articles: Sequence[str],
        case: Literal["sentence", "title"] = "sentence",
        annotations: Sequence[Annotations] | None = None,
    ) -> list[list[RankedHeadline]]:
        """Raw text in, and headlines fit to print out. An empty article gets none."""
        text, limit = self._model.text, self._config.max_bytes
        sentences = text.sentences and max(text.sentences, _SENTENCES_FOR_CASE)
        # An article of one paragraph can pass for a caption.
        bodies = [clean_body(it, sentences) or plain_text(it) for it in articles]
        openings = [_opening(body, text.sentences) for body in bodies]
        written = [_OVERLONG.sub(UNK, tokenise(it, text)) for it in openings]
        notes = annotate(
            written, annotations, self._model.network.required_annotations, self._language
        )

        def briefs(row: int) -> Briefs:
            article = openings[row]
            needed = [
                constraints.no_placeholders,
                constraints.only_numbers_of(article, self._in_pieces),
            ]
            if not self._language.has_spaces:
                needed.append(constraints.only_latin_words_of(article))
            join = partial(detokenise, config=text)
            brief = self._brief(written[row], written[row], notes[row], join, needed)
            return self._leniently(brief, [constraints.ends_well(is_squeezed=limit is not None)])

        found = []
        for body, drafts in zip(bodies, self._for_print.search(written, briefs), strict=True):
            polisher = PostProcessor(body, self._language)
            polished: dict[str, RankedHeadline] = {}
            for candidate in rerank(drafts, self._config, self._language):
                headline = polisher.process(candidate.headline, case, limit)
                polished.setdefault(headline, candidate._replace(headline=headline))
            found.append(list(polished.values())[: self._candidates])
        return found

    def from_tokenized(
        self,
        lines: Sequence[str],
        lengths: Sequence[int] | None = None,
        annotations: Sequence[Annotations] | None = None,
    ) -> list[list[RankedHeadline]]:
        """Benchmark text in and out. Where the input has real digits, they come back."""
        found = self.search_tokenized(lines, lengths, annotations)
        return [rerank(it, self._config, self._language)[: self._candidates] for it in found]

    def search_tokenized(
        self,
        lines: Sequence[str],
        lengths: Sequence[int] | None = None,
        annotations: Sequence[Annotations] | None = None,
    ) -> list[list[Hypothesis]]:
        """`lengths` asks each headline for exactly so many tokens, unless that is 0."""
        model = self._model
        with_digits = model.text.model_copy(update={"mask_digits": False})
        written = [tokenise_benchmark(line, model.text) for line in lines]
        notes = annotate(
            written, annotations, self._model.network.required_annotations, self._language
        )

        def join(words: list[str]) -> str:
            return normalise(model.separator.join(words), with_digits)

        def briefs(row: int) -> Briefs:
            surface = normalise(written[row], with_digits)
            brief = self._brief(written[row], surface, notes[row], join, [])
            if lengths and lengths[row]:
                words = lengths[row]
                brief = replace(brief, min_words=words, max_words=words, must_fill=False)
            return self._leniently(brief, [])

        return self._for_benchmarks.search(written, briefs)

    @cached_property
    def _for_print(self) -> BatchedSearch:
        return BatchedSearch(
            self._model, self._config, self._keep, is_printed=True, converted=self._converted
        )

    @cached_property
    def _for_benchmarks(self) -> BatchedSearch:
        return BatchedSearch(
            self._model, self._config, self._keep, is_printed=False, converted=self._converted
        )

    def _brief(
        self,
        written: str,
        surface: str,
        notes: Annotations,
        join: Callable[[list[str]], str],
        needed: list[Constraint],
    ) -> Constraints:
        model, config = self._model, self._config
        if config.max_bytes is not None:
            needed = [constraints.within_bytes(config.max_bytes), *needed]
        wanted = min(filter(None, (config.target_bytes, config.max_bytes)), default=None)
        source = model.encode_source(written, surface, notes, wanted)
        cut_at = None if config.length_control == "limit" else config.max_bytes
        must_fill = cut_at is not None and config.length_control == "fixlen"
        words = config.min_words, config.max_words
        return Constraints(source, model.vocabulary, *words, join, (*needed,), cut_at, must_fill)

    def _leniently(self, brief: Constraints, wanted: list[Constraint]) -> Briefs:
        """The wanted guards are the first thing to give way, and then any least length."""
        if brief.cut_at and self._config.length_control == "fixrng":
            wanted = [constraints.at_least_bytes(brief.cut_at - _RANGE_BYTES), *wanted]
        if not self._config.allow_repeats:
            wanted = [constraints.no_repeats(self._language, self._in_pieces), *wanted]
        strict = [replace(brief, guards=(*brief.guards, *wanted))] if wanted else []
        last = replace(brief, min_words=1, cut_at=None, must_fill=False)
        return [*strict, brief, *([last] if brief.min_words > 1 or brief.cut_at else [])]


def _opening(body: str, sentences: int | None) -> str:
    """A first sentence such as "Breaking!" tells nothing, so the next ones join it."""
    text = opening(body, sentences)
    for more in range(1, _MOST_EXTRA_SENTENCES + 1):
        if sentences and len(text.encode()) < _SHORTEST_OPENING:
            text = opening(body, sentences + more)
    return text


# MERGED decoding/headlines:
# The one best headline for each article.


def benchmark_headlines(
    model: Model,
    lines: Sequence[str],
    config: DecodeConfig,
    annotations: Sequence[Annotations] | None = None,
) -> list[str]:
    """Benchmark text in and out."""
    return top_headlines(HeadlineGenerator(model, config).from_tokenized(lines, None, annotations))


def article_headlines(model: Model, articles: Sequence[str], config: DecodeConfig) -> list[str]:
    """Raw text in, and text fit to print out."""
    return top_headlines(HeadlineGenerator(model, config).from_articles(articles))


def decode_set(
    model: Model, items: EvaluationSet, lengths: Sequence[int] | None = None
) -> list[str]:
    """`lengths` asks each headline for exactly so many tokens, unless that is 0."""
    writer = HeadlineGenerator(model, model.decode.for_protocol(items.protocol))
    found = writer.from_tokenized(items.written or items.sources, lengths, items.annotations)
    return as_scored(top_headlines(found), model, items)


def as_scored(headlines: list[str], model: Model, items: EvaluationSet) -> list[str]:
    """DUC's references have real digits. Those of a corpus are normalised."""
    return headlines if items.protocol == "duc" else [normalise(it, model.text) for it in headlines]


def top_headlines(found: Sequence[Sequence[RankedHeadline]]) -> list[str]:
    return [candidates[0].headline if candidates else "" for candidates in found]

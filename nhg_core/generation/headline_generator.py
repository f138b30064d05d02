"""From articles to ranked headlines: what is done before the search, and after it."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, partial

from nhg_core.annotation.annotate import annotate
from nhg_core.annotation.record import Annotations
from nhg_core.corpus.evaluation_set import EvaluationSet
from nhg_core.decoding import text_rules
from nhg_core.decoding.constraints import Constraint, Hypothesis, SearchRequest
from nhg_core.decoding.reranking import RankedHeadline, rerank
from nhg_core.generation.batch_search import BatchedSearch, ConvertedWeights, SearchRules
from nhg_core.generation.options import Case
from nhg_core.models.decode_config import DecodeConfig
from nhg_core.models.folder import Model
from nhg_core.text.cleaning import clean_body, plain_text
from nhg_core.text.config import TextConfig
from nhg_core.text.detokenise import detokenise
from nhg_core.text.postprocess import PostProcessor
from nhg_core.text.sentences import opening
from nhg_core.text.tokenise import UNK, normalise, tokenise, tokenise_benchmark

_SENTENCES_FOR_CASE = 10
_SHORTEST_OPENING = 20  # bytes
_MOST_EXTRA_SENTENCES = 3
_OVERLONG = re.compile(r"(?<![^ ])[^ ]{100,}")  # a token too long to print
_RANGE_BYTES = 5  # by which fixRng may fall short


class HeadlineGenerator:
    """Generates headlines with one model under one set of decoding settings.

    Build one for many calls. The network must not change while it lives. The generators of one
    model may share the weights that they have `converted` to another precision.
    """

    def __init__(
        self,
        model: Model,
        config: DecodeConfig,
        candidates: int = 1,
        converted: ConvertedWeights | None = None,
    ) -> None:
        self._converted = {} if converted is None else converted
        self._model, self._candidates, self._language = model, candidates, model.text.language
        self._config = config.model_copy(update={"beam": max(config.beam, candidates)})
        is_reranked = config.selection == "mbr" or config.length_penalty
        self._n_best = self._config.beam if is_reranked else candidates
        self._in_pieces = model.vocabulary.is_subword or not self._language.has_spaces
        self._with_digits = model.text.model_copy(update={"mask_digits": False})

    def from_articles(
        self,
        articles: Sequence[str],
        case: Case = "sentence",
        annotations: Sequence[Annotations] | None = None,
    ) -> list[list[RankedHeadline]]:
        """Turn raw text into headlines fit to print, best first. An empty article gets none."""
        read = self._model.text.sentences
        kept = read and max(read, _SENTENCES_FOR_CASE)
        # An article of one paragraph can pass for a caption, which cleaning would drop.
        bodies = [clean_body(article, kept) or plain_text(article) for article in articles]
        results = self.search_openings(
            [_opening(body, self._model.text) for body in bodies], annotations
        )
        return [
            self._printable(hypotheses, body, case)
            for hypotheses, body in zip(results, bodies, strict=True)
        ]

    def from_tokenized(
        self,
        lines: Sequence[str],
        lengths: Sequence[int] | None = None,
        annotations: Sequence[Annotations] | None = None,
    ) -> list[list[RankedHeadline]]:
        """Turn benchmark text into headlines of that form. Real digits of the input come back."""
        return [
            rerank(hypotheses, self._config, self._language)[: self._candidates]
            for hypotheses in self.search_tokenized(lines, lengths, annotations)
        ]

    def search_openings(
        self, openings: Sequence[str], annotations: Sequence[Annotations] | None = None
    ) -> list[list[Hypothesis]]:
        """Search the first sentences of cleaned articles, under the constraints of print."""
        texts = [_OVERLONG.sub(UNK, tokenise(text, self._model.text)) for text in openings]
        annotated = self._annotate(texts, annotations)

        def request_for(row: int) -> SearchRequest:
            return self._request(texts[row], texts[row], annotated[row], openings[row])

        return self._search_for_print.search(texts, request_for)

    def search_tokenized(
        self,
        lines: Sequence[str],
        lengths: Sequence[int] | None = None,
        annotations: Sequence[Annotations] | None = None,
    ) -> list[list[Hypothesis]]:
        """Search benchmark text. `lengths` asks for exactly so many tokens, where it is not 0."""
        texts = [tokenise_benchmark(line, self._model.text) for line in lines]
        annotated = self._annotate(texts, annotations)

        def request_for(row: int) -> SearchRequest:
            surface = normalise(texts[row], self._with_digits)
            request = self._request(texts[row], surface, annotated[row], lines[row])
            if lengths and (words := lengths[row]):
                return replace(request, min_words=words, max_words=words, must_fill=False)
            return request

        return self._search_for_benchmarks.search(texts, request_for)

    @cached_property
    def _search_for_print(self) -> BatchedSearch:
        hard, soft = self._constraints_from_settings()
        hard += [
            text_rules.NoPlaceholders(),
            text_rules.OnlyArticleNumbers(self._language, self._in_pieces),
        ]
        if not self._language.has_spaces:
            hard.append(text_rules.OnlyArticleLatinWords())
        soft.append(text_rules.NoDanglingEnd(self._config.max_bytes is not None, self._language))
        join = partial(detokenise, config=self._model.text)
        return self._batched(SearchRules(join, is_printed=True, hard=hard, soft=soft))

    @cached_property
    def _search_for_benchmarks(self) -> BatchedSearch:
        hard, soft = self._constraints_from_settings()
        separator, with_digits = self._model.separator, self._with_digits

        def join(tokens: list[str]) -> str:
            return normalise(separator.join(tokens), with_digits)

        return self._batched(SearchRules(join, is_printed=False, hard=hard, soft=soft))

    def _batched(self, rules: SearchRules) -> BatchedSearch:
        return BatchedSearch(self._model, self._config, self._n_best, rules, self._converted)

    def _constraints_from_settings(self) -> tuple[list[Constraint], list[Constraint]]:
        """The hard constraints, and the soft ones, that hold for any kind of text."""
        config = self._config
        hard: list[Constraint] = []
        soft: list[Constraint] = []
        if config.max_bytes is not None:
            hard.append(text_rules.MaxBytes(config.max_bytes))
            if config.length_control == "fixrng":
                soft.append(text_rules.MinBytes(config.max_bytes - _RANGE_BYTES))
        if not config.allow_repeats:
            soft.append(text_rules.no_repeats(self._language, self._in_pieces))
        return hard, soft

    def _annotate(
        self, texts: Sequence[str], given: Sequence[Annotations] | None
    ) -> Sequence[Annotations]:
        return annotate(texts, given, self._model.network.required_annotations, self._language)

    def _request(
        self, text: str, surface: str, annotations: Annotations, article: str
    ) -> SearchRequest:
        model, config = self._model, self._config
        target_bytes = min(filter(None, (config.target_bytes, config.max_bytes)), default=None)
        ends_at_max_bytes = config.max_bytes is not None and config.length_control != "limit"
        return SearchRequest(
            model.encode_source(text, surface, annotations, target_bytes),
            model.vocabulary,
            config.min_words,
            config.max_words * self._language.tokens_per_word,
            article,
            ends_at_max_bytes,
            must_fill=ends_at_max_bytes and config.length_control == "fixlen",
        )

    def _printable(
        self, hypotheses: list[Hypothesis], body: str, case: Case
    ) -> list[RankedHeadline]:
        """The best hypotheses that still differ once they are cased and punctuated."""
        model = self._model
        is_cased = bool(model.config.backbone) and not model.config.lowercase
        processor = PostProcessor(body, self._language, model.spellings, is_cased)
        distinct: dict[str, RankedHeadline] = {}
        for candidate in rerank(hypotheses, self._config, self._language):
            headline = processor.process(candidate.headline, case, self._config.max_bytes)
            distinct.setdefault(headline, candidate._replace(headline=headline))
            if len(distinct) == self._candidates:
                break
        return list(distinct.values())


def _opening(body: str, config: TextConfig) -> str:
    """What the model reads. A first sentence such as "Breaking!" tells nothing, so more join it."""
    sentences = config.sentences
    text = opening(body, sentences, config)
    for more in range(1, _MOST_EXTRA_SENTENCES + 1):
        if sentences and len(text.encode()) < _SHORTEST_OPENING:
            text = opening(body, sentences + more, config)
    return text


def benchmark_headlines(
    model: Model,
    lines: Sequence[str],
    config: DecodeConfig,
    annotations: Sequence[Annotations] | None = None,
) -> list[str]:
    """Generate the best headline for each line of benchmark text, in the same form."""
    return top_headlines(HeadlineGenerator(model, config).from_tokenized(lines, None, annotations))


def decode_set(
    model: Model, items: EvaluationSet, lengths: Sequence[int] | None = None
) -> list[str]:
    """Generate a headline for each item of a set, in the form in which its protocol scores it.

    `lengths` asks each headline for exactly so many tokens, unless that is 0.
    """
    generator = HeadlineGenerator(model, model.decode.for_protocol(items.protocol))
    ranked = generator.from_tokenized(items.written or items.sources, lengths, items.annotations)
    return as_scored(top_headlines(ranked), model, items)


def as_scored(headlines: list[str], model: Model, items: EvaluationSet) -> list[str]:
    """Normalise headlines as the set's references are. DUC's references have real digits."""
    if items.protocol == "duc":
        return headlines
    return [normalise(headline, model.text) for headline in headlines]


def top_headlines(ranked: Sequence[Sequence[RankedHeadline]]) -> list[str]:
    """Take each source's first headline, or an empty one if it has none."""
    return [candidates[0].headline if candidates else "" for candidates in ranked]

"""From articles to ranked headlines: what is done before the search, and after it."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from math import inf

from nhg_core.annotation.annotate import annotate
from nhg_core.annotation.record import Annotations
from nhg_core.checks.support import Check, HeadlineWarning, check_headlines
from nhg_core.corpus.evaluation_set import EvaluationSet
from nhg_core.decoding.constraints import Hypothesis, SearchRequest
from nhg_core.decoding.reranking import RankedHeadline, rerank
from nhg_core.generation.batch_search import BatchedSearch, ConvertedWeights
from nhg_core.generation.options import NO_WORDS, Case, Wording
from nhg_core.generation.printing import Printer, by_support
from nhg_core.generation.rules import rules_for_benchmarks, rules_for_print, search_request
from nhg_core.generation.stories import Screen, cleaned_story, in_usual_case, opening_of
from nhg_core.models.backbone.prompt import LENGTH_STEP, wanted_length
from nhg_core.models.decode_config import DecodeConfig
from nhg_core.models.folder import Model
from nhg_core.text.tokenise import UNK, normalise, tokenise, tokenise_benchmark, tokenise_headline

_OVERLONG = re.compile(r"(?<![^ ])[^ ]{100,}")  # a token too long to print
_LEAST_LIKELIHOOD = -1.6  # nats for each id
_ENDS_PER_HYPOTHESIS = 3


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
        wording: Wording = NO_WORDS,
    ) -> None:
        self._converted = {} if converted is None else converted
        self._model, self._candidates, self._language = model, candidates, model.text.language
        self._config = config.model_copy(update={"beam": max(config.beam, candidates)})
        self._wording, self._screen = wording, Screen(model)
        is_reranked = config.selection == "mbr" or config.length_penalty or config.support_weight
        self._n_best = self._config.beam if is_reranked else candidates

    def from_articles(
        self,
        articles: Sequence[str],
        case: Case | None = None,
        annotations: Sequence[Annotations] | None = None,
        entailment: bool = True,
    ) -> list[list[RankedHeadline]]:
        """Turn raw text into headlines fit to print, best first. `why_none` explains a lack."""
        stories = [cleaned_story(article, self._model.text) for article in articles]
        return self.from_stories(stories, case, annotations, entailment)

    def from_stories(
        self,
        stories: Sequence[str],
        case: Case | None = None,
        annotations: Sequence[Annotations] | None = None,
        entailment: bool = True,
    ) -> list[list[RankedHeadline]]:
        """The same for articles that are clean already, as a corpus holds them."""
        return self.under_rankings(stories, [self._config], case, annotations, entailment)[0]

    def under_rankings(
        self,
        stories: Sequence[str],
        configs: Sequence[DecodeConfig],
        case: Case | None = None,
        annotations: Sequence[Annotations] | None = None,
        entailment: bool = True,
    ) -> list[list[list[RankedHeadline]]]:
        """Search clean stories once, and give their headlines as each of `configs` ranks them."""
        model = self._model
        stories = ["" if self._screen.objection(story) else story for story in stories]
        openings = [opening_of(story, model.text) for story in stories]
        results = self.search_openings(openings, annotations)
        usual = (in_usual_case(story, model.text) for story in stories)
        printers = [Printer(model, self._config, story, case, self._wording) for story in usual]

        def ranked(config: DecodeConfig) -> list[list[RankedHeadline]]:
            printed = [
                printer.distinct(rerank(hypotheses, config, self._language))
                for printer, hypotheses in zip(printers, results, strict=True)
            ]
            judge = model.entailment if entailment else None
            return by_support(printed, openings, model, config, self._candidates, judge)

        return list(map(ranked, configs))

    def why_none(self, article: str) -> HeadlineWarning:
        """The reason why `from_articles` gave this article no headline."""
        if objection := self._screen.objection(cleaned_story(article, self._model.text)):
            return objection
        config, wording = self._config, self._wording
        demands = [
            f"fits in {config.max_chars} characters" if config.max_chars else "",
            f"fits in {config.max_bytes} bytes" if config.max_bytes else "",
            f"has {config.min_words} to {config.max_words} words",
            "has the words to include" if wording.include else "",
            "lacks the words to avoid" if wording.avoid else "",
        ]
        wanted = ", ".join(filter(None, demands))
        text = f"The model has no whole headline that {wanted} and keeps to the article."
        return HeadlineWarning("no_fit", text)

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
        """Search the first sentences of cleaned articles, under the constraints of print.

        A backbone that takes words of the story for an instruction has no likely headline under
        those. It then reads the story again in quotation marks, and is asked for a shorter one.
        """
        model = self._model
        usual = [in_usual_case(text, model.text) for text in openings]
        if model.config.as_written:
            texts = [_OVERLONG.sub("", text) for text in usual]
        else:
            texts = [_OVERLONG.sub(UNK, tokenise(text, model.text)) for text in usual]
        annotated = self._annotate(texts, annotations)
        length = wanted_length(model.config, self._config, model.origin)

        def request_for(row: int) -> SearchRequest:
            # The user vouches for the words to include, even for a name that the article lacks.
            article = " ".join([openings[row], *self._wording.include])
            if model.config.as_written:
                article = model.vocabulary.readable(article)
            source = model.encode_source(texts[row], texts[row], annotated[row], length)
            return search_request(model, self._config, source, article, is_printed=True)

        def quoted_request_for(row: int) -> SearchRequest:
            request, shorter = request_for(row), max(LENGTH_STEP, (length or 0) - LENGTH_STEP)
            words = f'"{" ".join(request.source.words)}"'.split()
            return replace(request, source=model.vocabulary.encode_source(words, None, shorter))

        results = self._search_for_print.search(texts, request_for)
        if not model.config.as_written:
            return results
        is_lost = [_likelihood(hypotheses) < _LEAST_LIKELIHOOD for hypotheses in results]
        again = [text if lost else "" for text, lost in zip(texts, is_lost, strict=True)]
        seconds = self._search_for_print.search(again, quoted_request_for)
        return [max(both, key=_likelihood) for both in zip(results, seconds, strict=True)]

    def search_tokenized(
        self,
        lines: Sequence[str],
        lengths: Sequence[int] | None = None,
        annotations: Sequence[Annotations] | None = None,
    ) -> list[list[Hypothesis]]:
        """Search benchmark text. `lengths` asks for exactly so many tokens, where it is not 0."""
        model = self._token_model
        texts = [tokenise_benchmark(line, model.text) for line in lines]
        annotated = self._annotate(texts, annotations)
        with_digits = model.text.model_copy(update={"mask_digits": False})
        in_bytes = self._config.model_copy(update={"max_chars": None})
        length = wanted_length(self._model.config, in_bytes, model.origin)

        def request_for(row: int) -> SearchRequest:
            surface = normalise(texts[row], with_digits)
            source = model.encode_source(texts[row], surface, annotated[row], length)
            request = search_request(model, self._config, source, "", is_printed=False)
            if lengths and (words := lengths[row]):
                return replace(request, min_words=words, max_words=words, must_fill=False)
            return request

        return self._search_for_benchmarks.search(texts, request_for)

    @cached_property
    def _token_model(self) -> Model:
        return self._model.for_tokens()

    @cached_property
    def _search_for_print(self) -> BatchedSearch:
        model, config = self._model, self._config
        n_best = _ENDS_PER_HYPOTHESIS * config.beam if model.config.as_written else self._n_best
        rules = rules_for_print(model, config, self._wording)
        return BatchedSearch(model, config, n_best, rules, self._converted)

    @cached_property
    def _search_for_benchmarks(self) -> BatchedSearch:
        model, config = self._token_model, self._config
        rules = rules_for_benchmarks(model, config)
        return BatchedSearch(model, config, self._n_best, rules, self._converted)

    def _annotate(
        self, texts: Sequence[str], given: Sequence[Annotations] | None
    ) -> Sequence[Annotations]:
        fields, origin = self._model.network.required_annotations, self._model.origin
        return annotate(texts, given, fields, self._language, origin.approximate_graphs)


def _likelihood(hypotheses: list[Hypothesis]) -> float:
    """The best mean log-probability of an id among some hypotheses."""
    return max((each.log_prob / len(each.ids) for each in hypotheses), default=-inf)


def benchmark_headlines(
    model: Model,
    lines: Sequence[str],
    config: DecodeConfig,
    annotations: Sequence[Annotations] | None = None,
) -> list[str]:
    """Generate the best headline for each line of benchmark text, in the same form."""
    return top_headlines(HeadlineGenerator(model, config).from_tokenized(lines, None, annotations))


def decode_set(
    model: Model,
    items: EvaluationSet,
    lengths: Sequence[int] | None = None,
    converted: ConvertedWeights | None = None,
) -> list[str]:
    """Generate a headline for each item of a set, in the form in which its protocol scores it.

    A model that reads text as written gives what it would print, if the set has such text.
    `lengths` asks each headline for exactly so many tokens of benchmark text, unless that is 0.
    Calls on one unchanging network may share the weights that they have `converted`.
    """
    generator = HeadlineGenerator(model, model.decode.for_protocol(items.protocol), 1, converted)
    if prints(model, items) and not lengths:
        return top_headlines(generator.from_stories(items.texts or []))
    ranked = generator.from_tokenized(items.written or items.sources, lengths, items.annotations)
    return as_scored(top_headlines(ranked), model, items)


def prints(model: Model, items: EvaluationSet) -> bool:
    """Whether a model is scored on this set by the headlines that it would print."""
    return model.config.as_written and items.texts is not None


def references_for(model: Model, items: EvaluationSet) -> list[tuple[str, ...]]:
    """The references in the form of the headlines that `decode_set` gives."""
    if prints(model, items):
        return [(text,) for text in items.reference_texts or []]
    return items.references


def check_set(model: Model, items: EvaluationSet, headlines: Sequence[str]) -> list[Check]:
    """Check the headlines that `decode_set` gave. Those that it has just ranked cost little."""
    texts = items.texts or items.written or items.sources
    openings = [opening_of(text, model.text) for text in texts]
    return check_headlines(headlines, openings, model.text.language, model.entailment)


def as_scored(headlines: list[str], model: Model, items: EvaluationSet) -> list[str]:
    """Normalise headlines as the set's references are. DUC's references have real digits."""
    if items.protocol == "duc":
        return headlines
    if prints(model, items):
        headlines = [tokenise_headline(headline, model.text) for headline in headlines]
    return [normalise(headline, model.text) for headline in headlines]


def top_headlines(ranked: Sequence[Sequence[RankedHeadline]]) -> list[str]:
    """Take each source's first headline, or an empty one if it has none."""
    return [candidates[0].headline if candidates else "" for candidates in ranked]

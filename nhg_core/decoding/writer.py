"""From articles to ranked headlines, as text."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Literal

from nhg_core.decoding import guards
from nhg_core.decoding.brief import Brief, Draft, Guard
from nhg_core.decoding.config import DecodeConfig
from nhg_core.decoding.searcher import Briefs, Searcher
from nhg_core.decoding.selection import Candidate, ranked
from nhg_core.models.folder import Model
from nhg_core.text.cleaning import clean_body, plain_text
from nhg_core.text.detokenise import detokenise
from nhg_core.text.normalise import normalise
from nhg_core.text.printing.polish import Polisher
from nhg_core.text.sentences import opening
from nhg_core.text.tokenise import tokenise, tokenise_benchmark

__all__ = ["Candidate", "Writer"]

_SENTENCES_FOR_CASE = 10
_SHORTEST_OPENING = 20  # bytes
_MOST_EXTRA_SENTENCES = 3


class Writer:
    """Build one for many calls. The network must not change while it lives."""

    def __init__(self, model: Model, config: DecodeConfig, candidates: int = 1) -> None:
        self._model, self._candidates, self._language = model, candidates, model.text.language
        self._config = config.model_copy(update={"beam": max(config.beam, candidates)})
        is_reranked = config.selection == "mbr" or config.length_penalty
        self._keep = self._config.beam if is_reranked else candidates
        self._in_pieces = model.vocabulary.in_pieces or self._language == "zh"

    def articles(
        self, articles: Sequence[str], case: Literal["sentence", "title"] = "sentence"
    ) -> list[list[Candidate]]:
        """Raw text in, and headlines fit to print out. An empty article gets none."""
        text, limit = self._model.text, self._config.max_bytes
        sentences = text.sentences and max(text.sentences, _SENTENCES_FOR_CASE)
        # An article of one paragraph can pass for a caption.
        bodies = [clean_body(it, sentences) or plain_text(it) for it in articles]
        openings = [_opening(body, text.sentences) for body in bodies]
        written = [tokenise(it, text) for it in openings]

        def briefs(row: int) -> Briefs:
            article = openings[row]
            needed = [guards.no_placeholders, guards.only_numbers_of(article, self._in_pieces)]
            if self._language == "zh":
                needed.append(guards.only_latin_words_of(article))
            join = partial(detokenise, config=text)
            brief = self._brief(written[row], written[row], join, needed)
            return self._leniently(brief, [guards.ends_well(is_squeezed=limit is not None)])

        found = []
        for body, drafts in zip(bodies, self._for_print.search(written, briefs), strict=True):
            polisher = Polisher(body, self._language)
            polished: dict[str, Candidate] = {}
            for candidate in ranked(drafts, self._config, self._language):
                headline = polisher.polish(candidate.headline, case, limit)
                polished.setdefault(headline, candidate._replace(headline=headline))
            found.append(list(polished.values())[: self._candidates])
        return found

    def benchmark(
        self, lines: Sequence[str], lengths: Sequence[int] | None = None
    ) -> list[list[Candidate]]:
        """Benchmark text in and out. Where the input has real digits, they come back."""
        found = self.benchmark_drafts(lines, lengths)
        return [ranked(it, self._config, self._language)[: self._candidates] for it in found]

    def benchmark_drafts(
        self, lines: Sequence[str], lengths: Sequence[int] | None = None
    ) -> list[list[Draft]]:
        """`lengths` asks each headline for exactly so many tokens, unless that is 0."""
        model = self._model
        with_digits = model.text.model_copy(update={"mask_digits": False})
        written = [tokenise_benchmark(line, model.text) for line in lines]

        def join(words: list[str]) -> str:
            return normalise(model.separator.join(words), with_digits)

        def briefs(row: int) -> Briefs:
            brief = self._brief(written[row], normalise(written[row], with_digits), join, [])
            if lengths and lengths[row]:
                brief = replace(brief, min_words=lengths[row], max_words=lengths[row])
            return self._leniently(brief, [])

        return self._for_benchmarks.search(written, briefs)

    @cached_property
    def _for_print(self) -> Searcher:
        return Searcher(self._model, self._config, self._keep, is_printed=True)

    @cached_property
    def _for_benchmarks(self) -> Searcher:
        return Searcher(self._model, self._config, self._keep, is_printed=False)

    def _brief(
        self, written: str, surface: str, join: Callable[[list[str]], str], needed: list[Guard]
    ) -> Brief:
        model, config = self._model, self._config
        if config.max_bytes is not None:
            needed = [guards.within_bytes(config.max_bytes), *needed]
        source = model.source(written, surface)
        return Brief(source, model.vocabulary, config.min_words, config.max_words, join, (*needed,))

    def _leniently(self, brief: Brief, wanted: list[Guard]) -> Briefs:
        """The wanted guards are the first thing to give way, and then the minimum of words."""
        if not self._config.allow_repeats:
            wanted = [guards.no_repeats(self._language, self._in_pieces), *wanted]
        strict = [replace(brief, guards=(*brief.guards, *wanted))] if wanted else []
        return [*strict, brief, *([replace(brief, min_words=1)] if brief.min_words > 1 else [])]


def _opening(body: str, sentences: int | None) -> str:
    """A first sentence such as "Breaking!" tells nothing, so the next ones join it."""
    text = opening(body, sentences)
    for more in range(1, _MOST_EXTRA_SENTENCES + 1):
        if sentences and len(text.encode()) < _SHORTEST_OPENING:
            text = opening(body, sentences + more)
    return text

"""From articles to ranked headlines, as text."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Literal

import torch

from nhg_core.decoding import guards
from nhg_core.decoding.beam_search import beam_search
from nhg_core.decoding.brief import Brief, Draft
from nhg_core.decoding.config import DecodeConfig
from nhg_core.decoding.limits import Limits
from nhg_core.decoding.selection import Candidate, ranked
from nhg_core.kernels.low_precision import LinearPrecision
from nhg_core.logs import log
from nhg_core.models.folder import Model
from nhg_core.models.interface import keep_sources, pad
from nhg_core.runtime import search_precision
from nhg_core.text.cleaning import clean_body, plain_text
from nhg_core.text.detokenise import detokenise
from nhg_core.text.normalise import normalise
from nhg_core.text.printing.polish import Polisher
from nhg_core.text.sentences import opening
from nhg_core.text.tokenise import tokenise, tokenise_benchmark

__all__ = ["Candidate", "Writer"]

# From the strictest to the most lenient. The next is tried, with a wider beam, only if no headline
# meets one.
Briefs = Sequence[Brief]

_MAX_BATCH_HYPOTHESES = 1_000  # a wide beam makes batches smaller, so memory stays bounded
_SENTENCES_FOR_CASE = 10
_SHORTEST_OPENING = 20  # bytes
_MOST_EXTRA_SENTENCES = 3
_RETRY_BEAM = 8
_SECONDS_BETWEEN_LINES = 30


class Writer:
    """It keeps converted weights, so the network must not change while it lives."""

    def __init__(self, model: Model, config: DecodeConfig, candidates: int = 1) -> None:
        changes = {
            "beam": max(config.beam, candidates),
            "replace_unknown": config.replace_unknown and not model.vocabulary.in_pieces,
        }
        self._model, self._candidates = model, candidates
        self._config = config = config.model_copy(update=changes)
        self._language, self._network = model.text.language, model.network
        self._separator = "" if self._language == "zh" else " "
        self._in_pieces = model.vocabulary.in_pieces or self._language == "zh"
        is_reranked = config.selection == "mbr" or config.length_penalty
        self._keep = config.beam if is_reranked else candidates
        precision = search_precision(config.precision, self._network.device)
        self._products = LinearPrecision(precision, self._network.has_outliers)
        self._needed = () if config.max_bytes is None else (guards.within_bytes(config.max_bytes),)
        self._wanted = (
            () if config.allow_repeats else (guards.no_repeats(self._language, self._in_pieces),)
        )

    def articles(
        self, articles: Sequence[str], case: Literal["sentence", "title"] = "sentence"
    ) -> list[list[Candidate]]:
        """Raw text in, and headlines fit to print out. An empty article gets none."""
        text, count = self._model.text, self._model.text.sentences
        wanted = count and max(count, _SENTENCES_FOR_CASE)
        # An article of one paragraph can pass for a caption.
        bodies = [clean_body(it, wanted) or plain_text(it) for it in articles]
        openings = [_opening(body, count) for body in bodies]
        written = [tokenise(it, text) for it in openings]

        def briefs(row: int) -> Briefs:
            needed = [
                guards.no_placeholders,
                guards.only_numbers_of(openings[row], self._in_pieces),
            ]
            if self._language == "zh":
                needed.append(guards.only_latin_words_of(openings[row]))
            brief = self._brief(written[row], written[row], lambda words: detokenise(words, text))
            brief = replace(brief, guards=(*brief.guards, *needed))
            return _leniently(
                brief, (*self._wanted, guards.ends_well(self._config.max_bytes is not None))
            )

        found = []
        for body, pool in zip(bodies, self._pools(written, briefs, is_printed=True), strict=True):
            polish = Polisher(body, self._language).polish
            polished: dict[str, Candidate] = {}
            for candidate in ranked(pool, self._config, self._language):
                headline = polish(candidate.headline, case, self._config.max_bytes)
                polished.setdefault(headline, candidate._replace(headline=headline))
            found.append(list(polished.values())[: self._candidates])
        return found

    def benchmark(
        self, lines: Sequence[str], lengths: Sequence[int] | None = None
    ) -> list[list[Candidate]]:
        """Benchmark text in and out. Where the input has real digits, they come back."""
        pools = self.benchmark_drafts(lines, lengths)
        return [ranked(pool, self._config, self._language)[: self._candidates] for pool in pools]

    def benchmark_drafts(
        self, lines: Sequence[str], lengths: Sequence[int] | None = None
    ) -> list[list[Draft]]:
        """`lengths` asks each headline for exactly so many tokens, unless that is 0."""
        with_digits = self._model.text.model_copy(update={"mask_digits": False})
        written = [tokenise_benchmark(line, self._model.text) for line in lines]

        def join(words: list[str]) -> str:
            return normalise(self._separator.join(words), with_digits)

        def briefs(row: int) -> Briefs:
            brief = self._brief(written[row], normalise(written[row], with_digits), join)
            if lengths and lengths[row]:
                brief = replace(brief, min_words=lengths[row], max_words=lengths[row])
            return _leniently(brief, self._wanted)

        return self._pools(written, briefs, is_printed=False)

    def _brief(self, written: str, surface: str, join: Callable[[list[str]], str]) -> Brief:
        model, config = self._model, self._config
        source = model.source(written, surface)
        return Brief(
            source, model.vocabulary, config.min_words, config.max_words, join, self._needed
        )

    def _pools(
        self, written: Sequence[str], briefs: Callable[[int], Briefs], is_printed: bool
    ) -> list[list[Draft]]:
        network, vocabulary, config = self._network.eval(), self._model.vocabulary, self._config
        if is_printed and not vocabulary.in_pieces:
            config = config.model_copy(update={"replace_unknown": True})
        limits = Limits(vocabulary, config, self._separator, network.device, is_printed)
        pools: list[list[Draft]] = [[] for _ in written]
        for rows in self._batches(written):
            with self._products, torch.no_grad():
                found = self._search([briefs(row) for row in rows], config, limits)
            for row, pool in zip(rows, found, strict=True):
                pools[row] = pool
        return pools

    def _batches(self, written: Sequence[str]) -> Iterator[list[int]]:
        """The rows that hold any text, by length."""
        # A Source is many times the size of its text, so only one batch of them exists at a time.
        lengths = [len(self._model.source(text).ids) for text in written]
        rows = sorted((row for row, size in enumerate(lengths) if size), key=lengths.__getitem__)
        size = max(1, min(self._config.batch_size, _MAX_BATCH_HYPOTHESES // self._config.beam))
        last_line = time.monotonic()
        for start in range(0, len(rows), size):
            if time.monotonic() - last_line > _SECONDS_BETWEEN_LINES:
                last_line = time.monotonic()
                log.info(f"decoded {start:,} of {len(rows):,} articles")
            yield rows[start : start + size]

    def _search(
        self, briefs: Sequence[Briefs], config: DecodeConfig, limits: Limits
    ) -> list[list[Draft]]:
        network, first = self._network, [options[0] for options in briefs]
        sources = pad([brief.source.ids for brief in first], network.device)
        # TensorFloat-32 rounds enough to make a search depend on what else is in the batch.
        with torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
            encoding = network.encode(sources)
        found = beam_search(network, encoding, sources, first, config, limits, self._keep)
        config = config.model_copy(update={"beam": max(config.beam, _RETRY_BEAM)})
        for attempt in range(1, max(map(len, briefs))):
            if rows := [r for r, it in enumerate(briefs) if not found[r] and attempt < len(it)]:
                kept, lenient = pad([rows], network.device)[0], [briefs[r][attempt] for r in rows]
                again = beam_search(
                    *(network, keep_sources(encoding, kept), sources[kept], lenient),
                    *(config, limits, self._keep),
                )
                for row, drafts in zip(rows, again, strict=True):
                    found[row] = drafts
        return found


def _opening(body: str, sentences: int | None) -> str:
    """A first sentence such as "Breaking!" tells nothing, so the next ones join it."""
    text = opening(body, sentences)
    for more in range(1, _MOST_EXTRA_SENTENCES + 1):
        if sentences and len(text.encode()) < _SHORTEST_OPENING:
            text = opening(body, sentences + more)
    return text


def _leniently(brief: Brief, wanted: tuple[guards.Guard, ...]) -> Briefs:
    """The wanted guards are the first thing to give way, and then the minimum of words."""
    strict = [replace(brief, guards=(*brief.guards, *wanted))] if wanted else []
    return [*strict, brief, *([replace(brief, min_words=1)] if brief.min_words > 1 else [])]

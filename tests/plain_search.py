"""Beam search as plain loops: an object for each hypothesis, and rules that read its whole text.

It is the oracle for `nhg_core.decoding`, and shares none of that package's search code.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from math import inf
from types import SimpleNamespace
from typing import NamedTuple

import torch

from nhg_core.checks.numbers import Numbers
from nhg_core.checks.repetition import repeats_word
from nhg_core.decoding import fact_rules
from nhg_core.decoding.mert import add_extractive_scores
from nhg_core.decoding.spelling import Spelling
from nhg_core.kernels.selection import topk
from nhg_core.models.interface import pad, reorder_beam, select_batch
from nhg_core.models.sampling import align
from nhg_core.models.vocabulary import EOS_ID, NO_POSITION, UNK_ID
from nhg_core.text.detokenise import detokenise
from nhg_core.text.tokenise import normalise, tokenise, tokenise_benchmark
from nhg_core.text.word_lists import CURRENCY_SIGNS, DANGLING_WORDS, MAYBE_DANGLING_WORDS

_PLACEHOLDER = re.compile(r"#|\ufffd|(?<![A-Z])UNK(?![A-Z])|(?i:\bunk\b|-[lr][rsc]b-)")
_LATIN = re.compile("[a-z]+")


class Prefix(NamedTuple):
    ids: tuple = ()
    positions: tuple = ()
    log_prob: float = 0.0
    text: str = ""
    words: int = 0

    @property
    def is_finished(self):
        return self.ids[-1:] == (EOS_ID,)


def no_repeats(language, in_pieces):
    def rule(prefix):
        text = prefix.text
        if in_pieces and language.has_english_rules and not prefix.is_finished:
            before, _, last = text.rpartition(" ")
            text = before if len(last) < 4 else text
        return not repeats_word(text, language)

    return rule


def no_placeholders(prefix):
    text = prefix.text if prefix.is_finished else prefix.text.rstrip("\ufffd")
    return not _PLACEHOLDER.search(text)


def only_numbers_of(article, in_pieces):
    numbers = Numbers(article)
    return lambda prefix: numbers.cover(prefix.text, in_pieces and not prefix.is_finished)


def only_latin_words_of(article):
    words = set(_LATIN.findall(article.lower()))

    def is_made_of_words(run, may_grow):
        if not run or (may_grow and any(word.startswith(run) for word in words)):
            return True
        rests = (run.removeprefix(word) for word in words if run.startswith(word))
        return any(is_made_of_words(rest, may_grow) for rest in rests)

    def rule(prefix):
        text = prefix.text.lower()
        return all(
            is_made_of_words(run[0], run.end() == len(text) and not prefix.is_finished)
            for run in _LATIN.finditer(text)
        )

    return rule


def ends_well(has_byte_limit):
    either = DANGLING_WORDS | MAYBE_DANGLING_WORDS
    dangling = either if has_byte_limit else DANGLING_WORDS
    endings = (*CURRENCY_SIGNS, "'s", "’s") if has_byte_limit else CURRENCY_SIGNS

    def rule(prefix):
        if not prefix.is_finished:
            return True
        before, last = ["", *prefix.text.rstrip(" .,;:-").rsplit(" ", 2)][-2:]
        is_letter = last == "A" and before.lower() not in either
        is_open = (last.lower() in dangling and not is_letter) or last.endswith(endings)
        return any(map(str.isalnum, prefix.text)) and not is_open

    return rule


def on_whole_text(rule, article):
    """One of the rules about facts, given each prefix whole and not a piece at a time."""
    facts = rule.read(SimpleNamespace(article=article))
    return lambda prefix: rule.accepts(
        facts, prefix.text, Spelling(prefix.text, prefix.is_finished)
    )


@dataclass(frozen=True)
class Task:
    """What one source's headline must be like."""

    source: object
    vocabulary: object
    min_words: int
    max_words: int
    join: Callable
    rules: tuple
    cut_at: int | None  # bytes; a word that would pass them gives way to the end mark
    must_fill: bool
    whole_within: int | None = None  # bytes that a printed headline may not be squeezed into

    def is_cut_before(self, prefix, word, position):
        if self.cut_at is None or word == EOS_ID:
            return False
        longer = self._spelt(prefix, word, position, 0.0)
        return longer.words > prefix.words and len(longer.text.encode()) > self.cut_at

    def extended(self, prefix, word, position, log_prob):
        """None if the longer prefix is ruled out."""
        longer = self._spelt(prefix, word, position, log_prob)
        if longer.words > self.max_words or (longer.is_finished and longer.words < self.min_words):
            return None
        return longer if all(rule(longer) for rule in self.rules) else None

    def _spelt(self, prefix, word, position, log_prob):
        ids, positions = (*prefix.ids, word), (*prefix.positions, position)
        tokens = self.vocabulary.decode(ids, positions, self.source)
        return Prefix(ids, positions, log_prob, self.join(tokens), len(tokens))


class OneBeam:
    def __init__(self, task, width, n_best):
        self.task, self._width, self._n_best = task, width, n_best
        self.open, self.parents = [Prefix()], [0]
        self._ended, self._early_ends = {}, []

    def advance(self, continuations, end_scores):
        self._early_ends += zip(end_scores, self.open, strict=False)
        for score, prefix in zip(end_scores, self.open, strict=False):
            if self.task.whole_within and score > -inf:
                self._keep(self.task.extended(prefix, EOS_ID, NO_POSITION, score))
        taken = []
        for score, parent, word, position in continuations:
            if not score > -inf:
                break
            if word == EOS_ID and self.task.must_fill:
                continue
            if self.task.is_cut_before(self.open[parent], word, position):
                score, word, position = end_scores[parent], EOS_ID, NO_POSITION
            if prefix := self.task.extended(self.open[parent], word, position, score):
                taken.append((prefix, parent))
                self._keep(prefix)
                if len(taken) == self._width:
                    break
        best = self._best()
        to_beat = best[-1].log_prob if len(best) == self._n_best else -inf
        if best and self.task.whole_within:
            to_beat = max(to_beat, best[0].log_prob - 10)
        taken = [(p, parent) for p, parent in taken if not p.is_finished and p.log_prob > to_beat]
        self.open, self.parents = [prefix for prefix, _ in taken], [parent for _, parent in taken]

    def result(self):
        if self._ended:
            return self._best()
        ends = sorted((end for end in self._early_ends if end[0] > -inf), reverse=True)
        if self.task.must_fill:
            ends.sort(key=lambda end: -end[1].words)
        for score, prefix in ends:
            if ended := self.task.extended(prefix, EOS_ID, NO_POSITION, score):
                return [ended]
        return []

    def _keep(self, prefix):
        if prefix and prefix.is_finished:
            same = self._ended.get(prefix.text)
            if prefix.log_prob > (same.log_prob if same else -inf):
                self._ended[prefix.text] = prefix

    def _best(self):
        best = sorted(self._ended.values(), key=lambda prefix: -prefix.log_prob)[: self._n_best]
        behind = 10 if self.task.whole_within else inf
        return [prefix for prefix in best if prefix.log_prob > best[0].log_prob - behind]


def mask_by_length(log_probs, attention, task, prefix, config, separator, whole_words):
    """Rule out the (V,) ids that would make one prefix too short or too long."""
    vocabulary, source, gap = task.vocabulary, task.source, len(separator)
    if vocabulary.is_subword:
        is_inner = torch.tensor(vocabulary.continuation_mask())
        is_figure = whole_words and prefix.text[-1:].isdigit()
        if (whole_words or config.max_bytes) and is_inner[log_probs.argmax()] and not is_figure:
            log_probs[~is_inner | (log_probs < log_probs.max() - 2.0)] = -inf
    if task.whole_within:
        best = log_probs.max()
        if log_probs[EOS_ID] < best - 1.5:
            log_probs[EOS_ID] = -inf
        if len(prefix.text.encode()) / task.whole_within > 0.6 or prefix.words >= task.max_words:
            log_probs[1:][log_probs[1:] < best - 2.5] = -inf
    if vocabulary.is_subword and prefix.words >= task.max_words:
        log_probs[1:][~is_inner[1:]] = -inf
    if prefix.words < task.min_words:
        log_probs[EOS_ID] = -inf
    if len(prefix.ids) >= vocabulary.max_ids(task.max_words):
        log_probs[1:] = -inf
    if config.max_bytes is None or task.cut_at is not None or task.whole_within:
        return
    sizes = vocabulary.byte_sizes(separator)
    shortest = max(min(sizes[UNK_ID + 1 : config.shortlist]), 1 + gap)
    if not vocabulary.is_subword:
        in_source = [len(word.encode()) + gap for word in source.surface]
        sizes += [0] * (len(log_probs) + len(source.ids))
        for word in source.ids:
            sizes[word] = max(n for n, w in zip(in_source, source.ids, strict=True) if w == word)
        sizes[EOS_ID] = 0
        if config.replace_unknown:
            sizes[UNK_ID] = in_source[attention.argmax()]
    used = len(prefix.text.encode()) if prefix.text else -gap
    room = config.max_bytes - used - max(task.min_words - prefix.words - 1, 0) * shortest
    log_probs[torch.tensor(sizes[: len(log_probs)]) > room] = -inf


def continuations(totals, attention, source, config):
    """One source's (score, parent, id, position), best first, from its (K, V) totals."""
    size, seen = totals.shape[1], set()
    for count in (config.beam * (1 if config.allow_repeats else 2), config.beam + 300):
        scores, chosen = topk(totals.view(1, -1), count)
        parents, words = chosen // size, chosen % size
        positions = align(words, attention[parents], source[None], config.replace_unknown)
        parts = (part[0].tolist() for part in (scores, parents, words, positions))
        ranked = list(zip(*parts, strict=True))
        yield from (continuation for continuation in ranked if continuation not in seen)
        seen.update(ranked)


def search_batch(model, encoding, sources, tasks, config, n_best, whole_words):
    network = model.network
    state = network.init_state(encoding, 1)
    beams = all_beams = [OneBeam(task, config.beam, n_best) for task in tasks]
    while True:
        previous = pad([[(EOS_ID, *p.ids)[-1] for p in beam.open] for beam in beams])
        log_probs, attention, state = network.step(encoding, state, previous, config.shortlist)
        if config.extractive:
            before = pad([[(EOS_ID, EOS_ID, *p.ids)[-2] for p in beam.open] for beam in beams])
            add_extractive_scores(log_probs, sources, before, previous, config.extractive)
        for beam, totals, weights, source in zip(beams, log_probs, attention, sources, strict=True):
            for prefix, row, attended in zip(beam.open, totals, weights, strict=False):
                limits = config, model.separator, whole_words
                mask_by_length(row, attended, beam.task, prefix, *limits)
                row += prefix.log_prob
            totals[len(beam.open) :] = -inf
            beam.advance(continuations(totals, weights, source, config), totals[:, EOS_ID].tolist())
        kept = [row for row, beam in enumerate(beams) if beam.open]
        if not kept:
            return [beam.result() for beam in all_beams]
        if len(kept) < len(beams):
            rows, beams = torch.tensor(kept), [beams[row] for row in kept]
            encoding, state = select_batch(encoding, rows), select_batch(state, rows)
            sources = sources[rows]
        state = reorder_beam(state, pad([beam.parents for beam in beams]).clamp(min=0))


def attempts(model, text, config, is_printed, length):
    """One text's tasks, from the strictest to the most lenient."""
    language, limit = model.text.language, config.max_bytes
    in_pieces = model.vocabulary.is_subword or not language.has_spaces
    with_digits = model.text.model_copy(update={"mask_digits": False})
    hard = [lambda prefix: len(prefix.text.encode()) <= limit] if limit else []
    whole_within = limit if is_printed and config.length_control == "limit" else None
    soft = [] if config.allow_repeats else [no_repeats(language, in_pieces)]
    if limit and config.length_control == "fixrng":
        soft.append(lambda prefix: not prefix.is_finished or len(prefix.text.encode()) >= limit - 5)
    if is_printed:
        written = surface = tokenise(text, model.text)
        hard += [no_placeholders, only_numbers_of(text, in_pieces)]
        hard += [] if language.has_spaces else [only_latin_words_of(text)]
        rules = [fact_rules.OnlyArticleQuotations, fact_rules.WholeDoubledNames]
        if language.has_english_rules:
            rules += [fact_rules.OnlyArticleNames, fact_rules.WholeAmounts]
        hard += [on_whole_text(rule(in_pieces), text) for rule in rules]
        (hard if whole_within else soft).append(ends_well(limit is not None))
    else:
        written = tokenise_benchmark(text, model.text)
        surface = normalise(written, with_digits)

    def join(tokens):
        if is_printed:
            return detokenise(tokens, model.text)
        return normalise(model.separator.join(tokens), with_digits)

    cut_at = None if config.length_control == "limit" else limit
    must_fill = bool(cut_at and config.length_control == "fixlen" and not length)
    words = (length, length) if length else (config.min_words, config.max_words)
    source = model.encode_source(written, surface, wanted_bytes=limit)
    task = Task(
        source, model.vocabulary, *words, join, tuple(hard), cut_at, must_fill, whole_within
    )
    strict = [replace(task, rules=(*hard, *soft))] if soft or whole_within else []
    any_length = replace(task, min_words=1, cut_at=None, must_fill=False)
    return [*strict, task, *([any_length] if task.min_words > 1 or cut_at else [])]


@torch.no_grad()
def plain_search(model, texts, config, n_best, is_printed, lengths=None):
    """The `n_best` prefixes for each of some texts, none empty, which are searched as one batch."""
    replaces = (config.replace_unknown or is_printed) and not model.vocabulary.is_subword
    config = config.model_copy(update={"replace_unknown": replaces})
    lengths = lengths or [0] * len(texts)
    tasks = [attempts(model, t, config, is_printed, n) for t, n in zip(texts, lengths, strict=True)]
    order = sorted(range(len(texts)), key=lambda row: len(tasks[row][0].source.ids))
    read = [tasks[row][0].source for row in order]
    sources, encoding = pad([source.ids for source in read]), model.network.encode_sources(read)
    results = [[] for _ in texts]
    for attempt in range(3):
        left = [n for n, row in enumerate(order) if not results[row] and attempt < len(tasks[row])]
        if left:
            part = select_batch(encoding, torch.tensor(left)), sources[left]
            chosen = [tasks[order[n]][attempt] for n in left]
            batch = search_batch(model, *part, chosen, config, n_best, is_printed)
            for n, prefixes in zip(left, batch, strict=True):
                results[order[n]] = prefixes
        wider = 12 if tasks[0][0].whole_within else 8
        config = config.model_copy(update={"beam": max(config.beam, wider)})
    return results

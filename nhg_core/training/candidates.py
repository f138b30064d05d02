"""The candidate headlines of minimum risk training: sampled, from a plain beam, or varied."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from functools import partial
from math import ceil

import torch
from torch import Tensor

from nhg_core.decoding.beam_search import beam_search
from nhg_core.decoding.constraints import Hypothesis, SearchRequest
from nhg_core.decoding.length_mask import LengthMask
from nhg_core.decoding.reranking import RankedHeadline, rerank
from nhg_core.generation.batch_search import BatchedSearch, ConvertedWeights
from nhg_core.generation.options import NO_WORDS
from nhg_core.generation.printing import Printer
from nhg_core.generation.rules import rules_for_benchmarks, rules_for_print, search_request
from nhg_core.kernels.low_precision import LinearPrecision
from nhg_core.models.decode_config import DecodeConfig
from nhg_core.models.folder import Model
from nhg_core.models.interface import pad
from nhg_core.models.sampling import sample
from nhg_core.models.vocabulary import PAD_ID
from nhg_core.runtime import search_precision
from nhg_core.scoring.protocols import PROTOCOLS
from nhg_core.training.batches import TrainingPair
from nhg_core.training.config import MrtConfig
from nhg_core.training.mle import training_pass

Candidates = dict[tuple[int, ...], str]  # a source's distinct headlines: from ids to text
Precision = Callable[[], AbstractContextManager[object]]  # gives the context for a network's steps

_ENDS_PER_CANDIDATE = 2  # finished hypotheses, among which the most unlike are taken


def max_sample_length(pair: TrainingPair, config: MrtConfig) -> int:
    """The most ids of a sample, with its end mark."""
    return ceil(config.max_length_ratio * (len(pair.ids) - 1)) + 1


def candidate_precision(model: Model, training_precision: str) -> Precision:
    """How a network multiplies while it finds candidates.

    That is as in training, but frozen layers take decoding's precision if it is a reduced one.
    """
    network, frozen = model.network, None
    if not all(weight.requires_grad for weight in network.parameters()):
        decoding = search_precision(model.decode.precision, network.device)
        frozen = None if decoding == "float32" else decoding
    return partial(training_pass, network, training_precision, frozen)


def sampled(
    model: Model,
    pairs: Sequence[TrainingPair],
    noise: Tensor,
    config: MrtConfig,
    precision: Precision,
) -> list[Candidates]:
    """Sample candidates (Algorithm 1). A source's are a set, so each headline counts once."""
    device = model.network.device
    sources = pad([pair.source.ids for pair in pairs], device)
    max_lengths = pad([[max_sample_length(pair, config) for pair in pairs]], device)[0]
    by_source: list[Candidates] = [{} for _ in pairs]
    for part in noise.split(config.candidate_budget, dim=1):
        with precision():
            ids, positions = sample(
                model.network.eval(),
                sources,
                part,
                max_lengths,
                config.temperature,
                model.decode.replace_unknown,
                [pair.source for pair in pairs],
            )
        drawn = zip(pairs, by_source, ids.tolist(), positions.tolist(), strict=True)
        for pair, candidates, all_ids, all_positions in drawn:
            for words, aligned in zip(all_ids, all_positions, strict=True):
                key = tuple(word for word in words if word != PAD_ID)
                if key not in candidates:
                    candidates[key] = " ".join(model.vocabulary.decode(key, aligned, pair.source))
    return by_source


@torch.no_grad()
def from_beam(
    model: Model, pairs: Sequence[TrainingPair], width: int, precision: Precision
) -> list[Candidates]:
    """Find the likeliest headlines by a beam search without constraints."""
    network, vocabulary = model.network.eval(), model.vocabulary
    max_words = model.decode.max_words * model.text.language.tokens_per_word
    config = DecodeConfig(beam=width, replace_unknown=model.decode.replace_unknown)
    sources = pad([pair.source.ids for pair in pairs], network.device)
    requests = [SearchRequest(pair.source, vocabulary, 1, max_words) for pair in pairs]
    length_mask = LengthMask(vocabulary, config, " ", network.device)
    with precision():
        encoding = network.encode(sources, [pair.source for pair in pairs])
        beams = beam_search(network, encoding, sources, requests, config, length_mask, width)
    return [{hypothesis.ids: hypothesis.text for hypothesis in beam} for beam in beams]


class VariedSearch:
    """Searches under the rules that decoding has, and keeps the headlines that are most unlike."""

    def __init__(self, model: Model, config: MrtConfig) -> None:
        self._model, self._count = model, config.samples
        self._decode = decode = model.decode.model_copy(
            update={
                "beam": config.samples,
                "batch_size": config.batch_size,
                "selection": "likeliest",
            }
        )
        network, as_written = model.network, model.config.as_written
        rules = (
            rules_for_print(model, decode, NO_WORDS)
            if as_written
            else rules_for_benchmarks(model, decode)
        )
        # A source without candidates costs training nothing, so no rule of its text is given up.
        rules = rules._replace(hard=[*rules.hard, *rules.soft], soft=[], retry_beam=0)
        self._precision = precision = search_precision(decode.precision, network.device)
        in_precision = LinearPrecision(precision, network.has_outliers, is_training=True)
        converted: ConvertedWeights = {precision: (network, in_precision)}
        n_best = _ENDS_PER_CANDIDATE * config.samples
        self._search = BatchedSearch(model, decode, n_best, rules, converted)

    def __call__(self, pairs: Sequence[TrainingPair]) -> list[Candidates]:
        """The candidates of pairs that are `batches.as_decoded`."""
        texts = [" ".join(pair.source.words) for pair in pairs]
        with self._model.network.frozen_in(self._precision):
            beams = self._search.search(texts, lambda row: self._request(pairs[row]))
        return list(map(self._chosen, pairs, beams))

    def _request(self, pair: TrainingPair) -> SearchRequest:
        model, as_written = self._model, self._model.config.as_written
        article = model.vocabulary.readable(pair.article) if as_written else ""
        return search_request(model, self._decode, pair.source, article, as_written)

    def _chosen(self, pair: TrainingPair, beam: list[Hypothesis]) -> Candidates:
        model, language = self._model, self._model.text.language
        ranked = rerank(beam, self._decode, language)
        if model.config.as_written:
            printer = Printer(model, self._decode, pair.article, None, NO_WORDS)
            ranked = list(printer.distinct(ranked))
        tokens = PROTOCOLS[language.protocol].tokens
        chosen = most_unlike(ranked, [set(tokens(each.headline)) for each in ranked], self._count)
        return {each.ids: each.headline for each in chosen}


def most_unlike(
    ranked: Sequence[RankedHeadline], words: Sequence[set[str]], count: int
) -> list[RankedHeadline]:
    """The best headline and then, in turn, the one whose `words` are furthest from all taken."""
    distances = dict.fromkeys(range(len(ranked)), 1.0)  # Jaccard's, to the nearest that is taken
    chosen: list[RankedHeadline] = []
    while distances and len(chosen) < count:
        taken = max(distances, key=distances.__getitem__)
        del distances[taken]
        chosen.append(ranked[taken])
        for index, distance in distances.items():
            union = len(words[index] | words[taken])
            distances[index] = min(distance, len(words[index] ^ words[taken]) / max(union, 1))
    return chosen

"""Minimum risk training (section 2.2.2). B sources, K candidates, T headline words."""

from collections.abc import Sequence
from itertools import chain, islice, pairwise
from math import inf
from statistics import fmean
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.utils.checkpoint import checkpoint

from nhg_core.models.folder import Model
from nhg_core.models.interface import pad, to_device
from nhg_core.models.vocabulary import PAD_ID, Source
from nhg_core.scoring.protocols import PROTOCOLS, Protocol
from nhg_core.storage.digests import digest
from nhg_core.training.batches import TrainingPair, as_decoded
from nhg_core.training.candidates import (
    Candidates,
    VariedSearch,
    candidate_precision,
    from_beam,
    max_sample_length,
    sampled,
)
from nhg_core.training.config import MrtConfig
from nhg_core.training.distributed.group import DistributedContext
from nhg_core.training.feedback import preference_loss
from nhg_core.training.mle import WHOLE, Objective, training_pass
from nhg_core.training.optimiser import copy_weights, swapped
from nhg_core.training.rewards import Reward

_MOST_CACHED = 50_000  # sources; each checkpoint holds their candidates


def expected_risk(
    log_probs: Tensor, costs: Tensor, is_candidate: Tensor, sharpness: float
) -> Tensor:
    """Equation 4 of Ayana et al. (2017), for each source. Arguments are (B, K)."""
    weights = (sharpness * log_probs).masked_fill(~is_candidate, -inf).softmax(dim=-1)
    return (weights * costs).sum(dim=-1)  # (B,)


def divergence(log_probs: Tensor, start_log_probs: Tensor) -> Tensor:
    """An estimate of the KL divergence from the starting model, for each token of a candidate.

    It is half the squared log-ratio. That holds for candidates that were not sampled too, and its
    gradient stays small where the ratio itself would be huge.
    """
    return (log_probs - start_log_probs).square() / 2


def scaled(costs: Sequence[float]) -> list[float]:
    """One source's costs on a scale from 0 to 1. Equal ones are all 0."""
    least, span = min(costs), max(costs) - min(costs)
    return [(cost - least) / (span or 1) for cost in costs]


class RewardedCandidates(NamedTuple):
    """One source's candidates with their rewards."""

    ids: list[tuple[int, ...]]
    rewards: list[float]
    variety: float  # the share of their bigrams that are distinct
    words: float  # in one, on average


class MinimumRisk(Objective):
    """The MRT objective: finds candidate headlines, rewards them, and minimises their loss.

    With a `cache_group`, those processes share the varied candidates of each source, which is
    then searched only in the first pass over the pairs.
    """

    def __init__(
        self,
        model: Model,
        config: MrtConfig,
        precision: str = "float32",
        noise: torch.Generator | None = None,
        cache_group: DistributedContext | None = None,
    ) -> None:
        self._model, self._network, self._config = model, model.network, config
        self._precision, self._noise = precision, noise
        self._reward = Reward(config, model.text, model.config.as_written, model.entailment)
        self._varied = VariedSearch(model, config) if config.candidates == "varied" else None
        self._searching = candidate_precision(model, precision)
        self._cache_group = cache_group if self._varied else None
        self._weights = list(model.network.trained_weights().values())
        self._start = copy_weights(self._weights) if config.kl_weight else []
        self._cache: dict[str, RewardedCandidates] = {}
        self._seen: list[RewardedCandidates] = []  # in this process's shard of the last batch
        self._chosen_rewards: list[Tensor] = []  # likewise

    def backward(self, pairs: Sequence[TrainingPair], shard: slice = WHOLE) -> Tensor:
        """Lines 3 and 4 of Algorithm 2, averaged over the batch, within the candidate budget."""
        config = self._config
        longest = max(max_sample_length(pair, config) for pair in pairs)
        # Every process draws for the whole batch, so the samples don't depend on how it is sharded.
        noise = torch.rand(len(pairs), config.samples, longest, generator=self._noise)
        noise = to_device(noise[shard].contiguous(), self._network.device)
        sources, pairs = len(pairs), pairs[shard]
        # Told the reference's length, a network would know which of two headlines was chosen.
        pairs = [as_decoded(self._model, p) if self._varied or p.rejected else p for p in pairs]
        size = max(1, config.candidate_budget // (config.samples + config.include_reference))
        total, self._seen, self._chosen_rewards = noise.new_zeros(()), [], []
        for start in range(0, len(pairs), size):
            group = pairs[start : start + size]
            candidates = self._candidates(group, noise[start : start + size])
            loss = self.loss(group, candidates).sum() / sources
            loss.backward()
            total += loss.detach()
            self._seen += candidates
        if self._cache_group:
            own = dict(zip(map(_cache_key, pairs), self._seen, strict=True))
            new = sorted(chain.from_iterable(map(dict.items, self._cache_group.gather(own))))
            self._cache.update(new[: max(0, _MOST_CACHED - len(self._cache))])
        return total

    def rewarded(
        self, pairs: Sequence[TrainingPair], candidates: Sequence[Candidates]
    ) -> list[RewardedCandidates]:
        """Reward all candidates in one call. A source that has none gets its reference."""
        has_reference = self._config.include_reference
        candidates = [
            {tuple(pair.ids): pair.reference}
            | {ids: text for ids, text in own.items() if ids != tuple(pair.ids)}
            if has_reference or not own
            else own
            for pair, own in zip(pairs, candidates, strict=True)
        ]
        rows = [
            (text, pair.reference, pair.article)
            for pair, own in zip(pairs, candidates, strict=True)
            for text in own.values()
        ]
        rewards = iter(self._reward(*zip(*rows, strict=True)))
        protocol = PROTOCOLS[self._model.text.language.protocol]
        return [
            RewardedCandidates(list(own), list(islice(rewards, len(own))), *_shape(own, protocol))
            for own in candidates
        ]

    def loss(
        self, pairs: Sequence[TrainingPair], candidates: Sequence[RewardedCandidates]
    ) -> Tensor:
        """The (B,) loss, where a candidate's cost is its negative reward."""
        config, device = self._config, self._network.device
        width = max(len(own.ids) for own in candidates)
        has_rejected = bool(config.preference_weight) and any(pair.rejected for pair in pairs)
        # After the candidates come the reference and the rejected headline, where they count.
        extras = 2 if has_rejected else int(bool(config.mle_weight))
        rows: list[Sequence[int]] = []
        numbers = []
        for pair, own in zip(pairs, candidates, strict=True):
            missing = width - len(own.ids)
            rows += [*own.ids, *[()] * missing, *(pair.ids, pair.rejected)[:extras]]
            costs = [-reward for reward in own.rewards]
            costs = scaled(costs) if config.scale_costs else costs
            numbers.append([values + [0.0] * missing for values in (costs, own.rewards)])
        headlines = pad(rows).unflatten(0, (len(pairs), -1))  # (B, K + extras, T)
        sources = [pair.source for pair in pairs]
        if config.kl_weight:
            with torch.no_grad(), swapped(self._weights, self._start):
                at_start = self._log_probs(sources, headlines[:, :width], is_training=False)
        by_id = self._log_probs(sources, headlines)  # (B, K + extras, T)
        log_probs = by_id.sum(dim=-1)
        lengths = to_device((headlines != PAD_ID).sum(dim=-1), device)
        cost_table, rewards = to_device(torch.tensor(numbers), device).unbind(dim=1)  # (B, K)
        is_candidate, divisors = lengths[:, :width] > 0, lengths.clamp(min=1)
        scores = (log_probs / divisors**config.length_penalty)[:, :width]
        loss = expected_risk(scores, cost_table, is_candidate, config.sharpness)
        likeliest = scores.detach().masked_fill(~is_candidate, -inf).argmax(dim=1, keepdim=True)
        self._chosen_rewards.append(rewards.gather(1, likeliest)[:, 0] * is_candidate[:, 1:].any(1))

        # The gradient of that loss grows with the sharpness, so those of these terms must too.
        per_id = (log_probs / divisors)[:, width:]
        if config.mle_weight:
            loss = loss - config.sharpness * config.mle_weight * per_id[:, 0]
        if config.kl_weight:
            drift = divergence(by_id[:, :width], at_start).sum(dim=(1, 2))
            ids = lengths[:, :width].sum(dim=1)
            loss = loss + config.sharpness * config.kl_weight * drift / ids
        if has_rejected:
            preference = preference_loss(per_id[:, 0], per_id[:, 1]) * (lengths[:, -1] > 0)
            loss = loss + config.sharpness * config.preference_weight * preference
        return loss * to_device(torch.tensor([pair.weight for pair in pairs]), device)

    def statistics(self) -> dict[str, float | Tensor]:
        """The means over this process's sources that have candidates to compare."""
        if not (seen := [own for own in self._seen if len(own.ids) > 1]):
            return {}
        return {
            "mean_reward": fmean(fmean(own.rewards) for own in seen),
            "best_reward": fmean(max(own.rewards) for own in seen),
            "chosen_reward": torch.cat(self._chosen_rewards).sum() / len(seen),
            "variety": fmean(own.variety for own in seen),
            "words": fmean(own.words for own in seen),
        }

    def state_dict(self) -> dict[str, Any]:
        return {key: list(own) for key, own in self._cache.items()}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._cache = {key: RewardedCandidates(*own) for key, own in state.items()}

    def _candidates(self, pairs: Sequence[TrainingPair], noise: Tensor) -> list[RewardedCandidates]:
        model, config = self._model, self._config
        if config.candidates == "beam":
            return self.rewarded(pairs, from_beam(model, pairs, config.samples, self._searching))
        if self._varied is None:
            return self.rewarded(pairs, sampled(model, pairs, noise, config, self._searching))
        cached = [self._cache.get(_cache_key(pair)) for pair in pairs]
        new = [pair for pair, own in zip(pairs, cached, strict=True) if own is None]
        searched = iter(self.rewarded(new, self._varied(new)) if new else ())
        return [own or next(searched) for own in cached]

    def _log_probs(
        self, sources: Sequence[Source], headlines: Tensor, is_training: bool = True
    ) -> Tensor:
        network = self._network.train(is_training)
        parts = headlines.split(self._config.candidate_budget, dim=1)
        with training_pass(network, self._precision):
            encoding = network.encode_sources(sources)

        def score(part: Tensor) -> Tensor:
            with training_pass(network, self._precision):
                return network.score(encoding, part)

        if len(parts) == 1:
            return score(headlines)
        # One source is over the budget, yet its softmax needs all candidates. So keep only each
        # part's result, and compute the rest again in the backward pass.
        return torch.cat([checkpoint(score, part, use_reentrant=False) for part in parts], dim=1)


def _cache_key(pair: TrainingPair) -> str:
    return digest([pair.source.ids, pair.article, pair.reference])


def _shape(candidates: Candidates, protocol: Protocol) -> tuple[float, float]:
    """The `variety` and the `words` of a source's candidates."""
    texts = candidates.values()
    bigrams = [pair for text in texts for pair in pairwise(protocol.tokens(text))]
    return len(set(bigrams)) / max(len(bigrams), 1), fmean(map(protocol.length, texts))

"""Minimum risk training (section 2.2.2). B sources, K candidates, T headline words."""

from collections.abc import Sequence
from math import ceil, inf

import torch
from torch import Tensor
from torch.utils.checkpoint import checkpoint

from nhg_core.decoding.beam_search import beam_search
from nhg_core.decoding.constraints import SearchRequest
from nhg_core.decoding.length_mask import LengthMask
from nhg_core.models.decode_config import DecodeConfig
from nhg_core.models.folder import Model
from nhg_core.models.interface import pad, to_device
from nhg_core.models.sampling import sample
from nhg_core.models.vocabulary import PAD_ID, Source
from nhg_core.text.tokenise import split_tokens
from nhg_core.training.batches import TrainingPair
from nhg_core.training.config import MrtConfig
from nhg_core.training.mle import WHOLE, autocast
from nhg_core.training.rewards import Reward

Candidates = dict[tuple[int, ...], list[str]]  # distinct headlines: ids to surface words


def expected_risk(
    log_probs: Tensor, costs: Tensor, is_candidate: Tensor, sharpness: float
) -> Tensor:
    """Equation 4 of Ayana et al. (2017), for each source. Arguments are (B, K)."""
    weights = (sharpness * log_probs).masked_fill(~is_candidate, -inf).softmax(dim=-1)
    return (weights * costs).sum(dim=-1)  # (B,)


class MinimumRisk:
    """The MRT objective: draws candidate headlines, rewards them, and minimises equation 4."""

    def __init__(
        self,
        model: Model,
        config: MrtConfig,
        precision: str = "float32",
        noise: torch.Generator | None = None,
    ) -> None:
        self._noise = noise
        self._model = model
        self._network = model.network
        self._config = config
        self._precision = precision
        self._reward = Reward(config, model.text.language)

    def backward(self, pairs: Sequence[TrainingPair], shard: slice = WHOLE) -> Tensor:
        """Lines 3 and 4 of Algorithm 2, averaged over the batch, within the candidate budget."""
        config = self._config
        longest = max(map(self._max_length, pairs))
        # Every process draws for the whole batch, so the samples don't depend on how it is sharded.
        noise = torch.rand(len(pairs), config.samples, longest, generator=self._noise)
        noise = to_device(noise[shard].contiguous(), self._network.device)
        sources, pairs = len(pairs), pairs[shard]
        size = max(1, config.candidate_budget // (config.samples + config.include_reference))
        total = noise.new_zeros(())
        for start in range(0, len(pairs), size):
            group = pairs[start : start + size]
            if config.candidates == "beam":
                candidates = self.search_candidates(group)
            else:
                candidates = self.draw_candidates(group, noise[start : start + size])
            risk = self.risk(group, candidates).sum() / sources
            risk.backward()
            total += risk.detach()
        return total

    def draw_candidates(self, pairs: Sequence[TrainingPair], noise: Tensor) -> list[Candidates]:
        """Sample candidates (Algorithm 1). A source's are a set, so each headline counts once."""
        config, device = self._config, self._network.device
        sources = pad([pair.source.ids for pair in pairs], device)
        max_lengths = pad([[self._max_length(pair) for pair in pairs]], device)[0]
        by_source: list[Candidates] = [
            {tuple(pair.ids): pair.words} if config.include_reference else {} for pair in pairs
        ]
        for part in noise.split(config.candidate_budget, dim=1):
            with autocast(device, self._precision):
                ids, positions = sample(
                    self._network.eval(),
                    sources,
                    part,
                    max_lengths,
                    config.temperature,
                    self._model.decode.replace_unknown,
                    [pair.source for pair in pairs],
                )
            drawn = zip(pairs, by_source, ids.tolist(), positions.tolist(), strict=True)
            for pair, candidates, all_ids, all_positions in drawn:
                for words, aligned in zip(all_ids, all_positions, strict=True):
                    key = tuple(word for word in words if word != PAD_ID)
                    if key not in candidates:
                        candidates[key] = self._model.vocabulary.decode(key, aligned, pair.source)
        return by_source

    @torch.no_grad()
    def search_candidates(self, pairs: Sequence[TrainingPair]) -> list[Candidates]:
        """Find candidates by beam search: the headlines among which decoding will choose."""
        network, width = self._network.eval(), self._config.samples
        vocabulary, stored = self._model.vocabulary, self._model.decode
        max_words = stored.max_words * self._model.text.language.tokens_per_word
        config = DecodeConfig(beam=width, replace_unknown=stored.replace_unknown)
        sources = pad([pair.source.ids for pair in pairs], network.device)
        requests = [SearchRequest(pair.source, vocabulary, 1, max_words) for pair in pairs]
        length_mask = LengthMask(vocabulary, config, " ", network.device)
        with autocast(network.device, self._precision):
            encoding = network.encode(sources, [pair.source for pair in pairs])
            beams = beam_search(network, encoding, sources, requests, config, length_mask, width)
        # A diverged network finds nothing, and each source needs a candidate.
        return [
            ({tuple(pair.ids): pair.words} if self._config.include_reference or not beam else {})
            | {hypothesis.ids: split_tokens(hypothesis.text) for hypothesis in beam}
            for pair, beam in zip(pairs, beams, strict=True)
        ]

    def risk(self, pairs: Sequence[TrainingPair], candidates: Sequence[Candidates]) -> Tensor:
        """The (B,) expected cost, where a candidate's cost is its negative reward."""
        config, device = self._config, self._network.device
        width = max(map(len, candidates))
        rows: list[tuple[int, ...]] = []
        rewards = []
        for pair, own in zip(pairs, candidates, strict=True):
            missing = width - len(own)
            rows += [*own, *[()] * missing, *([tuple(pair.ids)] if config.mle_weight else [])]
            earned = self._reward(list(own.values()), pair.words, pair.source.words)
            rewards.append(earned + [0.0] * missing)
        headlines = pad(rows).unflatten(0, (len(pairs), -1))  # (B, K, T)
        log_probs = self._log_probs([pair.source for pair in pairs], headlines)
        costs = -to_device(torch.tensor(rewards), device)
        is_candidate = to_device(headlines[:, :width, 0] != PAD_ID, device)
        risk = expected_risk(log_probs[:, :width], costs, is_candidate, config.sharpness)
        if not config.mle_weight:
            return risk
        # The risk's gradient grows with the sharpness, so the likelihood's must too.
        per_word = log_probs[:, width] / pad([[len(pair.ids) for pair in pairs]], device)[0]
        return risk - config.mle_weight * config.sharpness * per_word

    def _log_probs(self, sources: Sequence[Source], headlines: Tensor) -> Tensor:
        network = self._network.train()
        parts = headlines.split(self._config.candidate_budget, dim=1)
        with autocast(network.device, self._precision):
            encoding = network.encode_sources(sources)
            if len(parts) == 1:
                return network.score(encoding, headlines).sum(dim=-1)
            # One source is over the budget, yet its softmax needs all candidates. So keep only
            # each part's result, and compute the rest again in the backward pass.
            scores = [checkpoint(network.score, encoding, p, use_reentrant=False) for p in parts]
        return torch.cat(scores, dim=1).sum(dim=-1)

    def _max_length(self, pair: TrainingPair) -> int:
        return ceil(self._config.max_length_ratio * (len(pair.ids) - 1)) + 1  # with the end mark

"""Algorithms 1 and 2 of Ayana et al. (2017), written directly: a source's samples are one batch.

`MinimumRisk` is tested equal to this, and `make bench` measures it against this.
N samples or candidates, S source words, T headline words, V ids.
"""

from collections.abc import Sequence
from math import ceil

import torch
from torch import Tensor

from benchmarks.speed.plain_network import PlainNetwork
from nhg_core.models.folder import Model
from nhg_core.models.vocabulary import EOS_ID, PAD_ID, UNK_ID, WordVocabulary
from nhg_core.scoring.protocols import PROTOCOLS
from nhg_core.scoring.rouge import References
from nhg_core.text.tokenise import UNK
from nhg_core.training.batches import TrainingPair
from nhg_core.training.config import MrtConfig

Candidates = dict[tuple[int, ...], list[str]]  # distinct headlines: ids to surface words


class PlainMinimumRisk:
    """Minimum risk training as the paper writes it, for English and for ROUGE rewards."""

    def __init__(self, model: Model, config: MrtConfig, precision: str = "float32") -> None:
        self._model = model
        self._network = PlainNetwork(model.network)
        self._config = config
        self._device = model.network.device
        self._precision = precision

    def backward(self, pairs: Sequence[TrainingPair]) -> Tensor:
        """Algorithm 2, averaged over the batch."""
        total = torch.zeros((), device=self._device)
        for pair in pairs:
            risk = self.risk(pair, self.draw_candidates(pair)) / len(pairs)
            risk.backward()
            total += risk.detach()
        return total

    @torch.no_grad()
    def draw_candidates(self, pair: TrainingPair) -> Candidates:
        """Algorithm 1."""
        network, config = self._network.eval(), self._config
        previous = torch.full((config.samples, 1), EOS_ID, device=self._device)
        has_ended = torch.zeros_like(previous, dtype=torch.bool)
        words, attended = [], []
        with self._autocast():
            encoding = network.encode(self._repeated(pair, config.samples))
            state = network.init_state(encoding, 1)
            for _ in range(ceil(config.max_length_ratio * len(pair.words)) + 1):
                step = network.step(encoding, state, previous)
                probs = (step.log_probs[:, 0] / config.temperature).softmax(dim=-1)  # (N, V)
                previous, state = torch.multinomial(probs, 1), step.state
                words.append(previous)
                assert step.attention is not None
                attended.append(step.attention.argmax(dim=-1))
                has_ended |= previous == EOS_ID
                if has_ended.all():
                    break

        candidates = {tuple(pair.ids): pair.words} if config.include_reference else {}
        samples = zip(torch.cat(words, 1).tolist(), torch.cat(attended, 1).tolist(), strict=True)
        for row, positions in samples:
            ids = tuple(row[: row.index(EOS_ID) + 1] if EOS_ID in row else row)
            if ids not in candidates:
                candidates[ids] = self._spell(ids, positions, pair)
        return candidates

    def risk(self, pair: TrainingPair, candidates: Candidates) -> Tensor:
        """Equation 4."""
        network, longest = self._network.train(), max(map(len, candidates))
        rows = [[*ids, *[PAD_ID] * (longest - len(ids))] for ids in candidates]
        headlines = torch.tensor(rows, device=self._device)[:, None]  # (N, 1, T)
        with self._autocast():
            encoding = network.encode(self._repeated(pair, len(rows)))
            log_probs = network.score(encoding, headlines).sum(dim=(1, 2))  # (N,)
        weights = (self._config.sharpness * log_probs).softmax(dim=0)
        return -(weights * weights.new_tensor(self._rewards(pair, candidates))).sum()

    def _rewards(self, pair: TrainingPair, candidates: Candidates) -> list[float]:
        config, tokens = self._config, PROTOCOLS["gigaword"].tokens
        # An unknown word of the reference counts towards its length, and matches nothing.
        reference = References([tokens(" ".join(pair.words).replace(UNK, "0unmatched0"))])
        rewards = []
        for words in candidates.values():
            hypothesis, total = tokens(" ".join(words)), 0.0
            for metric in config.reward:
                recall, precision, _ = reference.score(hypothesis, metric)
                if config.measure == "recall":
                    total += recall
                elif recall:  # equation 6
                    weight = config.beta**2
                    total += (1 + weight) * recall * precision / (recall + weight * precision)
            rewards.append(total / len(config.reward))
        return rewards

    def _spell(self, ids: Sequence[int], attended: Sequence[int], pair: TrainingPair) -> list[str]:
        vocabulary, words = self._model.vocabulary, []
        assert isinstance(vocabulary, WordVocabulary)
        for word, position in zip(ids, attended, strict=False):
            if word >= len(vocabulary):
                words.append(pair.source.surface[word - len(vocabulary)])
            elif word == UNK_ID and self._model.decode.replace_unknown:
                words.append(pair.source.surface[position])
            elif word != EOS_ID:
                words.append(vocabulary.words[word])
        return words

    def _repeated(self, pair: TrainingPair, times: int) -> Tensor:
        return torch.tensor([pair.source.ids], device=self._device).repeat(times, 1)  # (N, S)

    def _autocast(self) -> torch.autocast:
        is_on = self._precision == "bfloat16"
        return torch.autocast(self._device.type, torch.bfloat16, enabled=is_on)

"""Checking any headlines against articles as published, for `nhg check` and the Python API."""

from collections.abc import Sequence
from functools import cached_property, lru_cache
from typing import Literal

from nhg_core.checks.support import DEFAULT_ENTAILMENT, Check, Entailment, check_headlines, story_of
from nhg_core.runtime import RuntimeConfig, choose_device
from nhg_core.text.language import ENGLISH, Language


class HeadlineChecker:
    """The checks, with an entailment model that is loaded when an English article first needs it.

    `language` is the one that the articles should be in; None is English. With `entailment=None`
    words alone decide, and torch is not imported.
    """

    def __init__(
        self,
        language: Language | None = None,
        entailment: str | None = DEFAULT_ENTAILMENT,
        device: Literal["auto", "cpu", "cuda"] = "auto",
    ) -> None:
        self._language, self._name, self._device = language or ENGLISH, entailment, device

    def check(self, headlines: Sequence[str], articles: Sequence[str]) -> list[Check]:
        """Clean each article as generation does, and check its headline against it."""
        stories = list(map(lru_cache(story_of), articles))  # rows often share an article
        entailment = self._entails if self._name else None
        return check_headlines(headlines, stories, self._language, entailment)

    def _entails(self, premises: Sequence[str], hypotheses: Sequence[str]) -> list[float]:
        return self._model(premises, hypotheses)

    @cached_property
    def _model(self) -> Entailment:
        from nhg_core.models.entailment import EntailmentModel

        device = choose_device(RuntimeConfig(device=self._device))
        return EntailmentModel.load(str(self._name)).to(device)

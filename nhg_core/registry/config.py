"""The `retrain.` and `gate.` settings."""

from typing import Annotated, Self

from pydantic import Field, PositiveFloat, PositiveInt, model_validator

from nhg_core.config import Config
from nhg_core.evaluation.config import MAX_SUPPORT_LOSS

Share = Annotated[float, Field(ge=0, le=1)]
Articles = Annotated[int, Field(ge=2)]


class RetrainConfig(Config):
    """Where a run starts its training, and what it holds out for the gate."""

    from_live: bool = False
    """Whether MLE starts from the registry's live model. It then keeps that model's shape and
    vocabulary, whatever `model.*` says. Training starts afresh if no version is live, if that
    model's text settings differ from the corpus's, or if it is of another kind than
    `model.as_written` asks for."""
    from_version: PositiveInt | None = None
    """The [version that MLE starts from](retraining.md#starting-from-another-version), live or
    not. It takes precedence over `retrain.from_live`."""
    from_registry: str | None = None
    """The registry that holds `retrain.from_version`, if that is not the run's own."""
    hold_out_gate: bool = False
    """Whether the gate's articles are held out of training even without a registry, as they always
    are with one. That gives the corpus of a run with a registry."""

    @model_validator(mode="after")
    def _names_a_version(self) -> Self:
        if self.from_registry and not self.from_version:
            raise ValueError("from_registry needs from_version")
        return self


class GateConfig(Config):
    """The limits that a run's model must meet to replace the live one."""

    min_articles: Articles = 30
    """A candidate goes live only if at least this many of the gate's articles are new to both
    models. With fewer, a bootstrap test is too sure of itself."""
    max_articles: Articles = 2_000
    """The gate scores at most this many articles, evenly spaced."""
    max_checked_articles: Articles = 300
    """Where either model has `model.as_written` or `model.entailment`, the gate scores at most this
    many articles, or `gate.min_articles` if that is more. Each takes such a model seconds."""
    significance: Annotated[float, Field(gt=0.001, le=1)] = 0.05
    """A candidate's mean of ROUGE-1, 2 and L must be above the live model's with at most this
    p-value, in a two-sided paired bootstrap. It must be over 0.001, as 1,000 resamples give no
    smaller p-value."""
    max_rouge_loss: Annotated[float, Field(ge=0)] = 1.0
    """A candidate that MRT trained for [more than ROUGE](mrt.md#which-model-is-kept) may instead
    win by a significantly higher reward. Its mean ROUGE may then be this many points below the live
    model's."""
    min_length_ratio: Annotated[float, Field(ge=0)] = 0.5
    """The mean length of a candidate's headlines must be at least this multiple of the
    references'."""
    max_length_ratio: PositiveFloat = 2.0
    """The mean length of a candidate's headlines must be at most this multiple of the
    references'."""
    max_repetition: Share = 0.1
    """The share of a candidate's words that are repeats may be at most this far above the
    references' share. A repeat is what the report counts as one: a content word that its headline
    has had in any form, or any token twice in a row. In Chinese it is a pair of characters, and the
    share is of characters."""
    max_empty: Share = 0.01
    """At most this share of a candidate's headlines may have no letter or digit."""
    max_support_loss: Share = MAX_SUPPORT_LOSS
    """A candidate's mean [support](checking.md) may be at most this far below the live model's.
    A run holds its trained model to the same limit against the untrained backbone. 1 switches
    both off."""
    max_trusted_loss: Annotated[float, Field(ge=0)] = 0.0
    """On the articles of `--trusted`, a candidate's mean ROUGE may be at most this many points
    below the live model's, or the lead baseline's while no version is live."""

    @model_validator(mode="after")
    def _limits_agree(self) -> Self:
        if self.min_articles > self.max_articles:
            raise ValueError("min_articles is over max_articles")
        if self.min_length_ratio > self.max_length_ratio:
            raise ValueError("min_length_ratio is over max_length_ratio")
        return self

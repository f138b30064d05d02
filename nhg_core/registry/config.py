"""The `retrain.` and `gate.` settings."""

from typing import Annotated, Self

from pydantic import Field, PositiveFloat, model_validator

from nhg_core.config import Config

Share = Annotated[float, Field(ge=0, le=1)]
Articles = Annotated[int, Field(ge=2)]


class RetrainConfig(Config):
    from_live: bool = False  # MLE starts from the live model, with its shape and vocabulary


class GateConfig(Config):
    min_articles: Articles = 30  # with fewer, a bootstrap is too sure of itself
    max_articles: Articles = 2_000
    significance: Annotated[float, Field(gt=0.001, le=1)] = 0.05  # 1,000 resamples give no less
    min_length_ratio: Annotated[float, Field(ge=0)] = 0.5  # of mean length to the references'
    max_length_ratio: PositiveFloat = 2.0
    max_repetition: Share = 0.15  # of words, beyond the share that the references repeat
    max_empty: Share = 0.01  # of headlines
    max_trusted_loss: Annotated[float, Field(ge=0)] = 0.0  # in mean ROUGE, on --trusted

    @model_validator(mode="after")
    def _limits_agree(self) -> Self:
        if self.min_articles > self.max_articles:
            raise ValueError("min_articles is over max_articles")
        if self.min_length_ratio > self.max_length_ratio:
            raise ValueError("min_length_ratio is over max_length_ratio")
        return self

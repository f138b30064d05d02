"""The JSON that the server reads and writes. These classes are also its OpenAPI description."""

from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, create_model, model_validator

from nhg_core.config import Config
from nhg_core.generation.options import MAX_INCLUDED, MAX_PHRASE_CHARACTERS, Case, GenerationOptions
from nhg_core.models.decode_config import Bytes, LengthControl, Penalty
from nhg_core.serving.config import ServeConfig
from nhg_core.text.config import LanguageField

# Tighter than the command's, since many clients share the model.
_MOST_CANDIDATES = 10
_MOST_MIN_WORDS = 30
_MOST_AVOIDED = 50
_MOST_MAPS = 256
_MOST_INCLUSIONS = 32
_EXAMPLE = "The town of Harn opened its new bridge on Monday, two years later than planned."

_Phrase = Annotated[str, Field(min_length=1, max_length=MAX_PHRASE_CHARACTERS)]
_Support = Annotated[float, Field(ge=0, le=1)]
Candidates = Annotated[int, Field(ge=1, le=_MOST_CANDIDATES)]


class HeadlineOptions(Config):
    """What a request may ask of its headlines, in any protocol."""

    model_config = ConfigDict(strict=True)

    max_bytes: Bytes | None = Field(None, description="The longest headline, in UTF-8 bytes.")
    max_chars: Bytes | None = Field(None, description="The longest headline, in characters.")
    include: Annotated[list[_Phrase], Field(max_length=MAX_INCLUDED, fail_fast=True)] | None = (
        Field(None, description="Words or phrases that each headline must have.")
    )
    avoid: Annotated[list[_Phrase], Field(max_length=_MOST_AVOIDED, fail_fast=True)] | None = Field(
        None, description="Words or phrases that no headline may have."
    )
    length_control: LengthControl | None = Field(
        None, description="fixlen fills `max_bytes`, and fixrng ends within 5 bytes of it."
    )
    min_words: Annotated[int, Field(ge=1, le=_MOST_MIN_WORDS)] | None = Field(
        None, description="The shortest headline, in tokens."
    )
    length_penalty: Penalty | None = Field(None, description="A higher one favours longer ones.")
    case: Case | None = Field(None, description="The default is the model's own, or else sentence.")


class HeadlineRequest(HeadlineOptions):
    """The body of `POST /v1/headlines`: articles, and options for their headlines."""

    model_config = ConfigDict(json_schema_extra={"examples": [{"articles": [_EXAMPLE]}]})

    articles: list[str]
    candidates: Candidates | None = Field(
        None, description="Also list up to so many scored headlines for each article."
    )
    attribution: bool | None = Field(False, description="Give each candidate its attention map.")
    sentences: bool | None = Field(False, description="Also list the sentences that were read.")

    @model_validator(mode="after")
    def _maps_are_few(self) -> Self:
        if self.attribution and len(self.articles) * (self.candidates or 1) > _MOST_MAPS:
            raise ValueError(f"with attribution, articles times candidates is at most {_MOST_MAPS}")
        return self

    @model_validator(mode="after")
    def _beams_are_few(self) -> Self:
        """Each phrase to include adds beams to every article's search."""
        if len(self.articles) * len(self.include or ()) > _MOST_INCLUSIONS:
            raise ValueError(f"articles times phrases to include is at most {_MOST_INCLUSIONS}")
        return self

    def options(self) -> GenerationOptions:
        """The request without its articles. Requests with equal options can share a search."""
        given = self.model_dump(exclude={"articles", "attribution", "sentences"}, exclude_none=True)
        return GenerationOptions(**given)


def limited_request(config: ServeConfig) -> type[HeadlineRequest]:
    """Build the request's schema under one server's limits, which OpenAPI then states."""
    article = Annotated[str, Field(max_length=config.max_characters)]
    articles = Field(max_length=config.max_articles, fail_fast=True, description="Raw text.")
    return create_model(
        HeadlineRequest.__name__,
        __base__=HeadlineRequest,
        articles=(list[article], articles),
    )


class Attribution(BaseModel):
    """The attention of one headline over its article, word by word."""

    source: list[str] = Field(description="The tokens of the article that the model read.")
    headline: list[str] = Field(description="The headline's tokens, before they are cased.")
    weights: list[list[float]] = Field(description="A row over the source for each of those.")


class WarningText(BaseModel):
    """One reason to distrust a headline, or the reason why an article got none."""

    kind: str
    text: str = Field(description="A sentence for an editor.")


class ScoredHeadline(BaseModel):
    """One candidate headline, with its scores."""

    headline: str
    score: float = Field(description="What ranked it; higher is better.")
    log_prob: float
    support: _Support = Field(description="Higher means likelier to be borne out by the article.")
    warnings: list[WarningText]
    attribution: Attribution | None = None


class HeadlineResponse(BaseModel):
    """The answer to `POST /v1/headlines`."""

    headlines: list[str] = Field(description="One for each article; empty where none was found.")
    support: list[_Support] = Field(description="Of each headline; 0 where there is none.")
    warnings: list[list[WarningText]] = Field(
        description="For each headline. Where there is none, they say why."
    )
    candidates: list[list[ScoredHeadline]] | None = Field(
        None, description="For each article, best first. Only with `candidates` or `attribution`."
    )
    sentences: list[list[str]] | None = Field(
        None, description="Those that the model read of each article. Only with `sentences`."
    )
    version: int | None = Field(None, description="Of the model that wrote, in its registry.")


class Health(BaseModel):
    """The answer to `GET /healthz`."""

    status: Literal["ok", "degraded", "waiting"] = Field(
        description="A degraded server still answers. A waiting one has no model yet."
    )
    language: LanguageField | None = None
    version: int | None = None
    problem: str | None = Field(None, description="Why the model may not be the live one.")


class ErrorResponse(BaseModel):
    """The body of any answer with an error status."""

    detail: str = Field(description="The cause.")

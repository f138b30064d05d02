"""What a study's table is to hold. The steps before the last know nothing of this."""

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from nhg_core.config import Config, listed

LEAD = "Lead"


def _one_line(text: str) -> str:
    if not (line := " ".join(text.split())) or not line.isprintable():
        raise ValueError("it must be printable text")
    return line


def _three(figures: tuple[float, ...]) -> tuple[float, ...]:
    if len(figures) != 3:
        raise ValueError("give three figures: ROUGE-1, ROUGE-2 and ROUGE-L")
    return figures


Name = Annotated[str, Field(max_length=200), AfterValidator(_one_line)]
SetName = Literal["validation", "test", "duc2004"]
Metric = Literal["rouge1", "rouge2", "rougeL"]
Figures = Annotated[tuple[Annotated[float, Field(ge=0, le=100)], ...], AfterValidator(_three)]


class Comparison(Config):
    """The claim that one row scores higher than another."""

    better: Name
    than: Name
    claim: Name | None = None
    metrics: Annotated[tuple[Metric, ...], BeforeValidator(listed), Field(min_length=1)] = (
        "rouge1",
        "rouge2",
        "rougeL",
    )

    @model_validator(mode="after")
    def _has_two_sides(self) -> Self:
        if self.better == self.than:
            raise ValueError(f"{self.better} is compared with itself")
        return self


class RowSpec(Config):
    """One row of a study's table, and where its headlines are."""

    name: str
    keys: tuple[str, ...]  # of its headlines, one for each seed
    bytes: int | None = None  # where scoring cuts a headline
    paper: dict[SetName, Figures] = Field(default_factory=dict)


class TableSpec(Config):
    """A study's rows and claims, and the sets on which they are scored."""

    title: str
    note: str = ""
    preset: str
    seeds: tuple[int, ...]
    sets: tuple[SetName, ...]
    validation_size: int = 0  # 0 stands for all
    test_size: int = 0
    rows: tuple[RowSpec, ...]
    comparisons: tuple[Comparison, ...] = ()
    keep: bool = False  # the best model on validation


def lead_name(limit: int | None) -> str:
    """The name of the lead baseline's row for a byte limit."""
    return f"{LEAD}, {limit} bytes" if limit else LEAD

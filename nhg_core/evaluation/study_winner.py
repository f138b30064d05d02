"""Which row of a study wins on a set, and which of its models the study keeps."""

from collections.abc import Mapping

from nhg_core.evaluation.records import Difference, ResultRecord
from nhg_core.evaluation.study_statistics import LEVEL, Scores, differences

FEWEST_ITEMS = 30  # with fewer, the bootstrap finds differences that are not there


class Contest(ResultRecord):
    """How the best of some rows stands against each of the others on one set, in mean ROUGE.

    It wins if it beats them all. That all tests must pass makes up for their number, and for the
    leader's being picked by the same scores.
    """

    set: str
    bytes: int | None  # the rows' common limit; those with another are not comparable
    leader: str
    margins: dict[str, Difference]  # over each other row, the closest first
    winner: str | None

    @property
    def undecided(self) -> list[str]:
        """The rows that the tests cannot tell from the leader."""
        return [name for name, margin in self.margins.items() if margin.p_value >= LEVEL]


class KeptModel(ResultRecord):
    """The model that a study's folder holds."""

    row: str
    seed: int
    key: str  # of its headlines


def contest(set_name: str, limit: int | None, scores: Mapping[str, Scores]) -> Contest:
    """Test the best of two or more rows against the others."""
    means = {name: own.mean(axis=2, keepdims=True) for name, own in scores.items()}
    leader, *others = sorted(means, key=lambda name: -means[name].mean())
    margins = {name: differences(means[leader], means[name])[0] for name in others}
    result = Contest(set=set_name, bytes=limit, leader=leader, margins=margins, winner=None)
    if means[leader].shape[1] >= FEWEST_ITEMS and not result.undecided:
        result.winner = leader
    return result


def best_model(validation: Mapping[str, Scores]) -> tuple[str, int]:
    """The row with the best mean over its seeds, and the position of its best seed.

    The row comes first, so that one lucky seed does not choose it.
    """
    row = max(validation, key=lambda name: validation[name].mean())
    return row, int(validation[row].mean(axis=(1, 2)).argmax())

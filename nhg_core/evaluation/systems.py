"""The systems that are evaluated: anything that has headlines, with or without a model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import combinations

from nhg_core.errors import InputError
from nhg_core.evaluation.faithfulness import SetChecks
from nhg_core.evaluation.records import ResultRecord

LEAD = "lead"  # the name of the baseline that copies the article's opening
UNTRAINED = "untrained"  # the name of the backbone as it came, and the objective in its origin
REFERENCE = "reference"  # the name of the references, where they stand beside the systems

# Stored results have these keys next to the names of systems.
RESERVED_NAMES = frozenset(
    {LEAD, REFERENCE, "systems", "paired_test", "equal_share", "items", "share"}
    | {"shortest", "longest", "mean_length", "labelled", "rewritten"}
)


@dataclass(frozen=True)
class System:
    """A source of headlines. Evaluation takes systems as an ordered mapping from their names."""

    label: str  # what reports call it
    headlines: Mapping[str, Sequence[str]]  # by the name of the set, one for each item
    model_url: str | None = None  # with one, it has curves and word maps, and may be kept
    baseline: str | None = None  # the name of the system that it is meant to improve on, or LEAD
    # By set, for every item. Where there are none, evaluation checks a sample by words alone.
    checks: Mapping[str, SetChecks] = field(default_factory=dict)
    source: str = ""  # where it comes from, in words, unless a run made it
    note: str | None = None  # a caveat for its scores; a model's origin has its own


class SystemPair(ResultRecord):
    """The names of a system and of the baseline that it is compared with."""

    system: str
    baseline: str


def default_label(name: str) -> str:
    """The label of a system for which a run stores none."""
    return name.capitalize() if name in (LEAD, UNTRAINED, REFERENCE) else name.upper()


def main_pair(systems: Mapping[str, System]) -> SystemPair | None:
    """The last system whose baseline is not the lead, with that baseline.

    The analysis counts and lists the changes within this pair, and only it is length-matched.
    """
    for name, system in reversed(list(systems.items())):
        if system.baseline not in (None, LEAD):
            return SystemPair(system=name, baseline=system.baseline)
    return None


def tested_pairs(systems: Mapping[str, System]) -> list[SystemPair]:
    """Every two systems once: first each with its baseline, then any other with an earlier one."""
    pairs = [(name, system.baseline) for name, system in systems.items() if system.baseline]
    for earlier, later in combinations(systems, 2):
        if (later, earlier) not in pairs and (earlier, later) not in pairs:
            pairs.append((later, earlier))
    return [SystemPair(system=system, baseline=baseline) for system, baseline in pairs]


def check_name(name: str) -> None:
    """Raise `InputError` for a name that results cannot store."""
    if name.casefold() in RESERVED_NAMES or not name.strip() or not name.isprintable():
        raise InputError(f"a system cannot be named {name!r}: give it another name, as NAME=...")


def check_systems(systems: Mapping[str, System], set_names: Sequence[str]) -> None:
    """Raise `InputError` for a name that cannot be stored, an unknown baseline or a missing set."""
    if not systems:
        raise InputError("there is no system to evaluate")
    for name, system in systems.items():
        check_name(name)
        if system.baseline == name or system.baseline not in (None, LEAD, *systems):
            raise InputError(f"{name!r} has the baseline {system.baseline!r}: name another system")
        if missing := set(set_names).difference(system.headlines):
            raise InputError(f"{name!r} has no headlines for the {min(missing)} set")


def headlines_at(
    systems: Mapping[str, System], set_name: str, rows: Sequence[int]
) -> dict[str, list[str]]:
    """Each system's headlines for these rows of one set."""
    whole = ((name, system.headlines[set_name]) for name, system in systems.items())
    return {name: [lines[row] for row in rows] for name, lines in whole}


def stored_checks(systems: Mapping[str, System], set_name: str) -> dict[str, SetChecks]:
    """The checks that decoding made of one set, or none unless all have them under one score.

    A warm start keeps the live model's entailment model, which may be another.
    """
    checks = {name: own for name in systems if (own := systems[name].checks.get(set_name))}
    if len(checks) < len(systems) or len({own.score for own in checks.values()}) > 1:
        return {}
    return checks

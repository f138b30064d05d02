"""Deleting the weights of the versions that are no longer needed.

A version is first marked in the log, which only one writer can extend, and then deleted. So a
promotion either comes first and saves the version, or finds it marked and is refused.
"""

from nhg_core.provenance import current_user
from nhg_core.registry.format import Event, History
from nhg_core.registry.store import Registry


def needed_versions(history: History, rollbacks: int | None = None) -> dict[int, str]:
    """The versions to keep, each with the reason. `rollbacks` limits how many stay possible."""
    needed = {history.live: "it is live"} if history.live else {}
    needed |= dict.fromkeys(history.earlier[:rollbacks], "a rollback needs it")
    # A run on unchanged data starts where it did before, or it would pass for new work.
    for number in filter(None, [history.live, max(history.versions, default=None)]):
        if (start := history.versions[number].recipe.start) and start not in history.pruned:
            needed.setdefault(start, f"version {number} started from it")
    return needed


def prune(registry: Registry, rollbacks: int | None, dry_run: bool = False) -> dict[int, int]:
    """Delete the models that `needed_versions` does not keep. Return the bytes of each."""
    history = registry.history()
    while not dry_run and (number := min(_unneeded(history, rollbacks), default=None)):
        registry.upgrade_format()
        registry.append(Event(action="pruned", version=number, by=current_user()), history)
        history = registry.history()
    freed = {}
    # Those that were marked earlier too, in case that command was killed.
    for number in sorted(history.pruned | _unneeded(history, rollbacks)):
        if size := registry.model_size(history.versions[number]):
            freed[number] = size
            if not dry_run:
                registry.remove_model(history.versions[number])
    if not dry_run:
        registry.clear_killed_uploads()
    return freed


def _unneeded(history: History, rollbacks: int | None) -> set[int]:
    return history.versions.keys() - history.pruned - needed_versions(history, rollbacks).keys()

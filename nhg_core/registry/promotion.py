"""Changing the live version: by a run's model that passes the gate, or by a person's command."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from nhg_core.corpus.overlap import NO_HASHES, Hashes, from_bytes, to_bytes
from nhg_core.corpus.reading import Corpus, open_corpus
from nhg_core.errors import InputError
from nhg_core.evaluation.systems import UNTRAINED
from nhg_core.logs import log
from nhg_core.models.format import read_trained_on
from nhg_core.models.origin import read_origin
from nhg_core.provenance import current_run, current_user
from nhg_core.redaction import redact
from nhg_core.registry import gate
from nhg_core.registry.baselines import Baselines
from nhg_core.registry.config import GateConfig
from nhg_core.registry.format import Decision, Event, History, Recipe, Version
from nhg_core.registry.gate import Contender
from nhg_core.registry.store import Registry, model_digest
from nhg_core.registry.warm_start import can_continue
from nhg_core.training.config import MrtConfig


def register_candidate(
    registry: Registry,
    model: Path,
    corpus_url: str,
    recipe: Recipe,
    config: GateConfig,
    mrt: MrtConfig | None = None,
    files: Mapping[str, bytes] | None = None,
) -> Decision:
    """Store the model as a version, which goes live if it passes the gate.

    Training that the registry knows already adds no version, and is judged again only if it was
    turned down under other gate settings. `mrt` holds the run's settings, if it had MRT.
    `files` are kept beside a new version's model, by name.
    """
    history = registry.history()
    with open_corpus(corpus_url) as corpus:
        version = _new_version(model, corpus, recipe, registry, history)
        candidate = None
        while True:
            known = _find_version(version, history, config)
            if known and version.folder:  # a run beside this one was quicker
                registry.discard(version.folder)
                version.folder, candidate = "", None
            if known and not _needs_new_decision(known, history, config):
                return _decision(registry, history, known, _is_decided_here(known, history))
            if not known and not candidate:
                candidate = _new_contender(model, version, corpus, registry, history)
                version.folder = registry.upload(model, to_bytes(candidate.trained_on), files)
            try:
                contender = _stored_contender(registry, history, known) if known else candidate
                assert contender
                live = _stored_contender(registry, history, history.live) if history.live else None
                report = gate.evaluate_gate(contender, live, corpus, config, mrt)
            except Exception:
                if not registry.history().pruned & {known, history.live}:
                    raise
                history = registry.history()  # a model was deleted while it was being read
                continue
            report.objections += gate.rollback_reasons(version, history)
            event = Event(
                action="turned down" if report.objections else "promoted",
                version=known or len(history.versions) + 1,
                added=None if known else version,
                evidence=report,
                by=current_user(),
                reason="; ".join(report.objections) or "it passed the gate",
                run_id=current_run(),
            )
            if registry.append(event, history):
                return _decision(registry, History([*history.events, event]), event.version)
            log.info("gate: the registry changed meanwhile, so the candidate is judged again")
            history = registry.history()


def promote(
    registry: Registry, number: int, reason: str | None = None, by: str | None = None
) -> None:
    """Make a version live, whatever the gate found. By default it is `by` the current user."""
    history = registry.history()
    version = registry.usable_version(number)
    if number != history.live:
        registry.check_model(version)
        _append_manual(registry, Event(action="promoted", version=number), history, reason, by)


def roll_back(registry: Registry, reason: str | None = None, by: str | None = None) -> int:
    """Withdraw the live version, and return the one that is live in its place."""
    history = registry.history()
    if history.live is None:
        raise InputError(f"no version of {registry.url} is live, so there is none to roll back")
    if history.previous is None:
        raise InputError(
            f"there is no version to go back to from version {history.live}: "
            "choose one with `nhg models promote`"
        )
    registry.check_model(history.versions[history.previous])
    _append_manual(registry, Event(action="rolled back", version=history.live), history, reason, by)
    return history.previous


def _new_version(
    model: Path, corpus: Corpus, recipe: Recipe, registry: Registry, history: History
) -> Version:
    start = history.versions[recipe.start] if recipe.start else None
    origin = read_origin(str(model))
    is_trained = origin.objective != UNTRAINED
    continued = is_trained and start and can_continue(registry.model_url(start), corpus.url)
    pairs = origin.pairs.used if origin.pairs else corpus.manifest.counts.kept["train"]
    foreign_start = recipe.foreign_start and redact(recipe.foreign_start)
    return Version(
        folder="",
        digest=model_digest(str(model)),
        corpus=corpus.manifest.fingerprint,
        training_pairs=pairs if is_trained else 0,
        stage=origin.objective,
        parent=recipe.start if continued else None,
        recipe=recipe.model_copy(update={"foreign_start": foreign_start}),
    )


def _find_version(new: Version, history: History, config: GateConfig) -> int | None:
    """The version from the same training. On a GPU, that need not give the same weights twice."""
    if history.live and history.versions[history.live].digest == new.digest:
        return history.live  # retraining found nothing better than its start
    for number, old in history.versions.items():
        if old.corpus != new.corpus:
            continue
        if number in history.pruned and _needs_new_decision(number, history, config):
            continue  # it cannot be judged without its weights, so they are stored anew
        # Newer code makes a new candidate, but is no reason to bring back what a person withdrew.
        same_code = old.recipe.code == new.recipe.code or history.status(number) == "rolled back"
        same_recipe = (old.recipe.settings, old.recipe.start) == (
            (new.recipe.settings, new.recipe.start)
        )
        if old.digest == new.digest or (same_recipe and same_code):
            return number
    return None


def _needs_new_decision(number: int, history: History, config: GateConfig) -> bool:
    report = history.evidence(number)
    # A setting that is newer than the report counts as having had its default.
    is_same_gate = report and GateConfig().model_dump() | report.gate == config.model_dump()
    return history.status(number) == "turned down" and not is_same_gate


def _is_decided_here(number: int, history: History) -> bool:
    """Whether an earlier attempt at this very run's step made the last decision on a version."""
    run, is_judged = current_run(), history.status(number) in ("live", "turned down")
    return bool(run) and is_judged and history.events_of(number)[-1].run_id == run


def _new_contender(
    model: Path, version: Version, corpus: Corpus, registry: Registry, history: History
) -> Contender:
    if version.stage == UNTRAINED:
        return Contender(str(model), NO_HASHES)
    inherited = [_trained_on(registry, history, version.parent)] if version.parent else []
    inherited += [read_trained_on(str(model))] if version.recipe.foreign_start else []
    return Contender(str(model), np.unique(np.concatenate([corpus.training_hashes(), *inherited])))


def _stored_contender(registry: Registry, history: History, number: int) -> Contender:
    version = history.versions[number]
    registry.check_model(version)
    trained_on = _trained_on(registry, history, number)
    keys = Baselines(registry.url).keys_of(version.corpus)
    return Contender(registry.model_url(version), trained_on, number, keys)


def _trained_on(registry: Registry, history: History, number: int) -> Hashes:
    stored = registry.trained_on(history.versions[number])
    return from_bytes(stored, f"version {number} of {registry.url}")


def _decision(registry: Registry, history: History, number: int, is_new: bool = True) -> Decision:
    return Decision(
        version=number,
        status=history.status(number),
        is_new=is_new,
        live=history.live,
        model=redact(registry.model_url(history.versions[number])),
        # The evidence comes with advice to promote, which a pruned version cannot follow.
        evidence=None if number in history.pruned else history.evidence(number),
    )


def _append_manual(
    registry: Registry, event: Event, history: History, reason: str | None, by: str | None
) -> None:
    """Log a person's change, unless the live or previous version has changed meanwhile."""
    event.by, event.reason = by or current_user(), reason and redact(reason)
    seen = history.live, history.previous
    while not registry.append(event, history):
        history = registry.history()
        registry.usable_version(event.version)
        if (history.live, history.previous) != seen:
            raise InputError(
                f"version {history.live} went live meanwhile, so this command changed nothing: "
                "look at `nhg models list`, and try again"
            )

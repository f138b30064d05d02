from pathlib import Path

import pytest

from nhg_core.errors import InputError
from nhg_core.registry import promotion
from nhg_core.registry.format import REGISTRY, Event, Recipe
from nhg_core.registry.pruning import prune
from nhg_core.registry.store import Registry
from nhg_core.registry.warm_start import starting_version
from tests.registries import add, checked_live_url


def fill(registry, *actions):
    return [add(registry, action) for action in actions]


def test_every_rollback_still_works_after_pruning(registry):
    fill(registry, "promoted", "turned down", "promoted", "promoted", "promoted")
    promotion.roll_back(registry)
    assert prune(registry, None, dry_run=True) == (freed := prune(registry, None))
    assert (list(freed), prune(registry, None)) == ([2, 5], {})
    history = registry.history()
    assert [history.status(number) for number in freed] == ["turned down", "rolled back"]
    assert [promotion.roll_back(registry) for _ in range(2)] == [3, 1]
    for refused in (
        lambda: promotion.promote(registry, 2),
        lambda: registry.check_model(history.versions[2]),
    ):
        with pytest.raises(InputError, match=r"version 2 .* was pruned"):
            refused()


def test_only_a_registry_with_a_pruned_version_has_format_2(registry):
    def format_after(action, dry_run=False):
        add(registry, action)
        prune(registry, None, dry_run)
        return REGISTRY.read_manifest(registry.url)["format_version"]

    assert (format_after("promoted"), format_after("turned down", dry_run=True)) == (1, 1)
    assert format_after("promoted") == 2
    assert Registry(registry.url, create=True).history().pruned == {2}


def test_an_upload_that_ends_meanwhile_fails_no_prune(on_disk, monkeypatch):
    _, second = fill(on_disk, "promoted", "turned down")
    folder = on_disk.upload(Path(second), b"")
    monkeypatch.setattr("nhg_core.registry.store.has_ended", lambda _: on_disk.discard(folder))
    assert list(prune(on_disk, None)) == [2]


def test_fewer_rollbacks_free_more_and_only_weights_go(on_disk):
    first, *_ = fill(on_disk, *["promoted"] * 3)
    size = sum(
        file.stat().st_size for file in Path(first).iterdir() if file.name != "manifest.json"
    )
    assert prune(on_disk, 1) == {1: size}
    left = {file.name for file in Path(first).parent.rglob("*") if file.is_file()}
    assert left == {"manifest.json", "trained-on.bin"}
    assert promotion.roll_back(on_disk) == 2
    with pytest.raises(InputError, match="no version to go back to"):
        promotion.roll_back(on_disk)


def test_a_promotion_that_comes_first_saves_its_version(on_disk, monkeypatch):
    _, second = fill(on_disk, "promoted", "turned down")
    append = on_disk.append

    def after_a_promotion(event, history):
        promotion.promote(Registry(on_disk.url), 2)
        return append(event, history)

    monkeypatch.setattr(on_disk, "append", after_a_promotion)
    assert (prune(on_disk, None), checked_live_url(on_disk.url)) == ({}, second)


def test_a_promotion_that_comes_second_is_refused(on_disk, monkeypatch):
    first, _ = fill(on_disk, "promoted", "turned down")
    monkeypatch.setattr(on_disk, "check_model", lambda _: prune(Registry(on_disk.url), None))
    with pytest.raises(InputError, match="was pruned"):
        promotion.promote(on_disk, 2)
    assert checked_live_url(on_disk.url) == first


def test_a_running_upload_stays_and_a_killed_prune_is_finished(on_disk):
    first, second = fill(on_disk, "promoted", "turned down")
    running = Registry(on_disk.url).upload(Path(first), b"")
    on_disk.append(Event(action="pruned", version=2), on_disk.history())
    assert list(prune(on_disk, None)) == [2]
    assert not Path(second, "weights.safetensors").exists()
    assert Path(on_disk.url, "versions", running, "model", "weights.safetensors").exists()


def test_the_latest_data_keeps_its_start_and_older_data_takes_the_live_version(on_disk):
    fill(on_disk, "turned down", "turned down", "promoted")
    for start in (1, 2):
        history = on_disk.history()
        recipe = Recipe(settings="", code="", start_key=f"week {start}", start=start)
        version = history.versions[1].model_copy(update={"recipe": recipe, "folder": "none"})
        on_disk.append(Event(action="turned down", version=start + 3, added=version), history)
    assert list(prune(on_disk, None)) == [1]
    assert [starting_version(on_disk.history(), f"week {week}") for week in (1, 2)] == [3, 2]

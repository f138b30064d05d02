"""Filling a registry without a gate, and finding its live model as the product does."""

from pathlib import Path

from nhg_core.registry.format import Event, Recipe, Version
from nhg_core.registry.store import Registry, model_digest

MODEL = Path(__file__).parent / "stored" / "model-1-small"


def add(registry, action="promoted"):
    history = registry.history()
    version = Version(
        folder=registry.upload(MODEL, b""),
        digest=model_digest(str(MODEL)),
        corpus="toy",
        training_pairs=1,
        stage="mle",
        parent=None,
        recipe=Recipe(settings="", code=""),
    )
    event = Event(action=action, version=len(history.versions) + 1, added=version)
    assert registry.append(event, history)
    return registry.model_url(version)


def checked_live_url(url):
    """The live model's folder, once it has passed the digest check."""
    registry = Registry(str(url))
    _, version = registry.live()
    registry.check_model(version)
    return registry.model_url(version)

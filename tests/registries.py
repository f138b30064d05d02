"""Finding a registry's live model as the product does."""

from nhg_core.registry.store import Registry


def checked_live_url(url):
    """The live model's folder, once it has passed the digest check."""
    registry = Registry(str(url))
    _, version = registry.live()
    registry.check_model(version)
    return registry.model_url(version)

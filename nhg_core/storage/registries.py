"""TRANSITIONAL: goes once its importers name the new modules."""

from nhg_core.storage.paths import check_outside_registry

__all__ = ["check_outside_registry"]

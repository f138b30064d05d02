"""The version that retraining starts from."""

from collections.abc import Mapping
from typing import Any

from nhg_core.corpus.format import read_corpus_manifest
from nhg_core.errors import InputError
from nhg_core.models.format import MODEL
from nhg_core.registry.format import History, Recipe
from nhg_core.text.config import TextConfig


def starting_version(history: History, start_key: str) -> int | None:
    """The live version, unless this data was trained on before: then the one that was live then.

    Otherwise each promotion or rollback would make unchanged data look like new work.
    """
    recipes = (version.recipe for version in history.versions.values())
    starts = (recipe.start for recipe in recipes if recipe.start_key == start_key)
    return next((start for start in starts if start not in history.pruned), history.live)


def recipe_for_corpus(recipe: Recipe, history: History, corpus: str) -> Recipe:
    """`recipe`, or one with an earlier start, if the corpus with this fingerprint is not new.

    Other files can give the same rows. Starting from their own model would pass for new work.
    """
    for version in history.versions.values() if recipe.start and recipe.start_key else ():
        is_same = (version.corpus, version.recipe.settings) == (corpus, recipe.settings)
        if is_same and version.recipe.start not in history.pruned:
            return recipe.model_copy(update={"start": version.recipe.start})
    return recipe


def can_continue(model_url: str, corpus_url: str) -> bool:
    """Whether the model's vocabulary is made of the kind of tokens that the corpus has."""
    return text_settings(model_url).reads_like(read_corpus_manifest(corpus_url).text)


def is_same_kind(model_url: str, wanted: Mapping[str, Any]) -> bool:
    """Whether a run with the `model.` settings `wanted` may start from a stored model.

    A run for text as written needs a backbone, and no other run takes over a model that reads so.
    """
    stored = model_settings(model_url)
    return bool(
        stored.get("backbone") if wanted.get("as_written") else not stored.get("as_written")
    )


def model_settings(model_url: str) -> dict[str, Any]:
    """A stored model's `model.` settings. Reading them needs no torch."""
    return dict(MODEL.read_manifest(model_url).get("model") or {})


def text_settings(model_url: str) -> TextConfig:
    """How a stored model's text was tokenised. Reading it needs no torch."""
    try:
        return TextConfig(**MODEL.read_manifest(model_url)["text"])
    except (KeyError, TypeError, ValueError):
        raise InputError(f"the model folder {model_url} is damaged: restore it") from None

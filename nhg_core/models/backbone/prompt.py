"""The template that puts an article, and the length wanted, into a backbone's input. No torch."""

from math import ceil

from nhg_core.models.config import ARTICLE_SLOT, LENGTH_SLOT, ModelConfig
from nhg_core.models.decode_config import DecodeConfig
from nhg_core.models.origin import Origin

DEFAULT_LENGTH = 75  # bytes, where no length is wanted; DUC's limit
LENGTH_STEP = 10  # characters; a few thousand pairs can teach a few lengths, but not a hundred

_CUE = "\nHeadline:"
_USUAL_LENGTH = 70  # characters, for a model that has seen no archive


class Prompt:
    """A `model.prompt`: the text before and after the article, with a slot for the wanted length.

    A prompt without `{article}` has no slots, and stands before the article as it is. The article
    never passes through the template, so its own braces stay text.
    """

    def __init__(self, template: str) -> None:
        self._before, slot, self._after = template.partition(ARTICLE_SLOT)
        self.has_length = bool(slot) and LENGTH_SLOT in template

    def around(self, wanted_bytes: int | None = None) -> tuple[str, str]:
        """Return the text before the article and the text after it."""
        if not self.has_length:
            return self._before, self._after
        length = str(wanted_bytes or DEFAULT_LENGTH)
        return self._before.replace(LENGTH_SLOT, length), self._after.replace(LENGTH_SLOT, length)


def with_cue(before: str, after: str) -> tuple[str, str]:
    """The sides for a decoder-only model with no chat template, lest it continue the article."""
    return before, after or _CUE


def wanted_length(config: ModelConfig, decode: DecodeConfig, origin: Origin) -> int | None:
    """The length that a model is asked for. In text as written, it is a round one within limits."""
    lengths = [decode.target_bytes, decode.max_bytes, decode.max_chars]
    if not config.as_written:
        return min(filter(None, lengths), default=None)
    usual = decode.target_bytes or (origin.pairs and origin.pairs.usual_length) or _USUAL_LENGTH
    return max(1, min(filter(None, [usual, *lengths])) // LENGTH_STEP) * LENGTH_STEP


def rounded_length(characters: int) -> int:
    """The length that training names for a headline as written, of so many characters."""
    return ceil(characters / LENGTH_STEP) * LENGTH_STEP

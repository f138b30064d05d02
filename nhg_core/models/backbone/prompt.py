"""The template that puts an article into a backbone's input. Needs no torch."""

from nhg_core.models.config import ARTICLE_SLOT, LENGTH_SLOT

DEFAULT_LENGTH = 75  # bytes, where no length is wanted; DUC's limit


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

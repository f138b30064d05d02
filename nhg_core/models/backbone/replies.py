"""`ReplyVocabulary`: a decoder-only model's tokenizer, whose headline is a reply to its prompt."""

import re
from collections.abc import Sequence
from functools import cached_property
from typing import Any

from nhg_core.models.backbone.chat import ChatTemplate
from nhg_core.models.backbone.markers import Markers
from nhg_core.models.backbone.prompt import with_cue
from nhg_core.models.backbone.tokenizer import SubwordVocabulary
from nhg_core.models.vocabulary import Source
from nhg_core.text.config import TextConfig

LABEL_WORDS = ("headline", "title")  # that a reply may have before its headline, with a colon
LABEL = rf"(?i:{'|'.join(LABEL_WORDS)})\**\s*:"

_LABELLED = re.compile(rf"\**+\s*+{LABEL}(?:\*++(?!\S))?")
_WRAPPED = re.compile(
    r"""\*+([^*]+)\*+ | ["“]([^"“”]+)["”]\.? | ['‘]((?:(?!\s['‘]).)+)['’]\.?""", re.VERBOSE
)
_LINE_BREAK = re.compile(r"[\n\r]")


class ReplyVocabulary(SubwordVocabulary):
    """The prompt is a user's turn in the chat template, or without one a text to be continued."""

    def __init__(
        self,
        tokenizer: Any,
        chat: ChatTemplate | None,
        text: TextConfig,
        prompt: str,
        ends: Sequence[int],
        size: int,
        max_length: int,
    ) -> None:
        self.chat = chat
        super().__init__(tokenizer, text, prompt, ends, size, max_length)
        if chat:
            self._markers = Markers(tokenizer, chat.roles())

    def around(self, wanted_bytes: int | None) -> tuple[str, str]:
        sides = super().around(wanted_bytes)
        return self.chat.around(*sides) if self.chat else with_cue(*sides)

    def decode(self, ids: Sequence[int], positions: Sequence[int], source: Source) -> list[str]:
        """Return the words of the reply's first line, without a label or marks around them all."""
        line = self.first_line(ids)
        label = _LABELLED.match(line)
        line = line[label.end() if label else 0 :].strip()
        while wrapped := _WRAPPED.fullmatch(line):
            line = "".join(filter(None, wrapped.groups())).strip()
        return self.words_of(line)

    def first_line(self, ids: Sequence[int]) -> str:
        """Return the text of some ids, up to the first line break after any other character."""
        return _LINE_BREAK.split(self._text_of(ids).lstrip(), maxsplit=1)[0]

    @cached_property
    def line_breaks(self) -> tuple[list[int], list[int]]:
        """The ids that only break the line, and those that add text first, such as "?\\n"."""
        parts = (_LINE_BREAK.split(piece, maxsplit=1) for piece in self._pieces)
        texts = {token: part[0].strip() for token, part in enumerate(parts) if len(part) > 1}
        return [t for t in texts if not texts[t]], [t for t in texts if texts[t]]

    def _input_ids(self, text: str) -> list[int]:
        """A chat template writes any special tokens itself."""
        ids = self.tokenizer(text, add_special_tokens=not self.chat, verbose=False).input_ids
        return list(ids)

    def _target_ids(self, text: str) -> list[int]:
        """Tokenise a headline as the prompt's continuation, which decides on its first space."""
        end = self.around(None)[1]
        gap = self.chat.gap if self.chat else " " * (not end[-1].isspace())
        start, ids = self._encode(end), self._encode(end + gap + text if text else end)
        return ids[len(start) :] if ids[: len(start)] == start else self._encode(gap + text)

"""Keeping a tokenizer's control tokens, and a chat template's role markers, out of articles."""

import re
from collections.abc import Iterable
from typing import Any

_WORDS = re.compile(r"[\w'’.\s-]*|\s*\S\s*")  # an added token of this form is only vocabulary
_LABEL = re.compile(r"[#\s]*+([\w ]+):?")  # such as "### Response:"


class Markers:
    """The texts by which an article could end its turn or open another."""

    def __init__(self, tokenizer: Any, roles: Iterable[str] = ()) -> None:
        """`roles` are a chat template's markers that are plain text to the tokenizer."""
        self._tokenizer = tokenizer
        added = {
            number: token.content
            for number, token in tokenizer.added_tokens_decoder.items()
            if token.special or not _WORDS.fullmatch(token.content)
        }
        # The unknown token also stands for any character that the tokenizer lacks.
        self._ids = {*added, *tokenizer.all_special_ids} - {tokenizer.unk_token_id}
        texts = {*added.values(), *tokenizer.all_special_tokens}
        self._replacements = {text: " " for text in texts if text.strip()}
        for role in set(roles) - texts:
            label = _LABEL.fullmatch(role)  # its words may be the article's own
            self._replacements[role] = f" {label[1]} " if label else " "
        longest_first = sorted(self._replacements, key=len, reverse=True)
        self._pattern = re.compile("|".join(map(re.escape, longest_first)) or "(?!)")

    def without_written(self, text: str) -> str:
        """Remove each marker that is spelt out, and any that the removal of another forms."""
        while self._pattern.search(text):
            text = self._pattern.sub(lambda match: self._replacements[match[0]], text)
            text = " ".join(text.split())
        return text

    def without_any(self, text: str) -> str:
        """Also remove what the tokenizer would normalise to a control token, such as "＜/s＞"."""
        text = self.without_written(text)
        while spans := self._control_spans(text):
            for start, end in reversed(spans):
                text = f"{text[:start]} {text[end:]}"
            text = self.without_written(" ".join(text.split()))
        return text

    def _control_spans(self, text: str) -> list[tuple[int, int]]:
        if not self._tokenizer.is_fast:  # which gives no offsets
            return []
        encoded = self._tokenizer(
            text, add_special_tokens=False, return_offsets_mapping=True, verbose=False
        )
        pairs = zip(encoded.input_ids, encoded.offset_mapping, strict=True)
        return [span for token, span in pairs if token in self._ids and text[slice(*span)].strip()]

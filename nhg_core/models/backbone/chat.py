"""A tokenizer's chat template: the text around one request, and the markers of its roles."""

import re
from contextlib import suppress
from datetime import datetime
from typing import Any

from nhg_core.errors import InputError

_SLOT = "NHG0SLOT"  # stands in for a message, so that no article passes through the template
_BRACKETED = re.compile(r"<<?[^\s<>]+>>?|\[[^\s\[\]]+\]")
_ROLE_LABEL = re.compile(r"#+ ?\w[\w ]*:?|\w[\w ]*:")

_DAY = datetime(2025, 1, 1)
_DIRECTIVES = "".join(f"|replace('%{c}', '{_DAY.strftime('%' + c)}')" for c in "aAbBdHImMpSyY")
# Stands before a template, and takes the place of the function that reads the clock.
_STOPPED_CLOCK = "{% macro strftime_now(format) %}{{ format" + _DIRECTIVES + " }}{% endmacro %}\n"


class ChatTemplate:
    """Renders a tokenizer's chat template, the same on any day, and with no thinking."""

    def __init__(self, tokenizer: Any) -> None:
        """This fixes the date in the tokenizer's own template, so that saved copies have it too."""
        template = tokenizer.get_chat_template()
        if "strftime_now" in template and not template.startswith(_STOPPED_CLOCK):
            template = _STOPPED_CLOCK + template
        self._tokenizer, tokenizer.chat_template = tokenizer, template
        self._rendered: dict[tuple[str, str], tuple[str, str]] = {}
        opening = self.around("", "")[1]
        reply = self._between("user", "assistant")[-2:] or ["", ""]
        # What the template puts between the generation prompt and a reply.
        self.gap = " " if reply[0] == f"{opening} " else ""
        closing = tokenizer(reply[-1].strip(), add_special_tokens=False).input_ids[:1]
        self.end_of_turn = [token for token in closing if token in tokenizer.added_tokens_decoder]

    def around(self, before: str, after: str) -> tuple[str, str]:
        """Return the text on each side of an article, given the user's message on each side."""
        if (before, after) not in self._rendered:
            try:
                text = self._render([("user", before + _SLOT + after)], is_open=True)
            except Exception as error:  # a template may raise anything
                cause = " ".join(str(error).split())[:200]
                raise InputError(f"the backbone's chat template fails: {cause}") from None
            if text.count(_SLOT) != 1:
                raise InputError("the backbone's chat template must show the user's message once")
            head, _, tail = text.partition(_SLOT)
            self._rendered[before, after] = head, tail
        return self._rendered[before, after]

    def roles(self) -> set[str]:
        """Return the markers between messages, such as "[INST]" and "### Response:"."""
        turns = "user", "assistant", "user"
        texts = [*self.around("", ""), *self._between(*turns), *self._between("system", *turns)]
        roles = {marker for text in texts for marker in _BRACKETED.findall(text)}
        lines = (line.strip() for text in texts for line in _BRACKETED.sub("\n", text).split("\n"))
        return roles | set(filter(_ROLE_LABEL.fullmatch, lines))

    def _between(self, *roles: str) -> list[str]:
        """The texts around messages of these roles. Empty if the template refuses a role."""
        with suppress(Exception):
            return self._render([(role, _SLOT) for role in roles], is_open=False).split(_SLOT)
        return []

    def _render(self, messages: list[tuple[str, str]], is_open: bool) -> str:
        return str(
            self._tokenizer.apply_chat_template(
                [{"role": role, "content": content} for role, content in messages],
                tokenize=False,
                add_generation_prompt=is_open,
                enable_thinking=False,
            )
        )

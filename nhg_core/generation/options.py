"""What a user may ask of one headline, beyond what its model stores."""

from dataclasses import asdict, dataclass
from typing import Any, Literal, NamedTuple, get_args

from pydantic import ValidationError

from nhg_core.checks.phrases import has_phrase
from nhg_core.errors import InputError
from nhg_core.models.decode_config import MAX_WORDS, DecodeConfig, LengthControl, Selection

Case = Literal["sentence", "title"]

MAX_INCLUDED, MAX_AVOIDED, MAX_PHRASE_CHARACTERS = 5, 200, 100

_MAX_CANDIDATES = 100
_SETTING_OF = {"repeats": "allow_repeats"}  # every other option has its setting's name


class Wording(NamedTuple):
    """The words or phrases that a headline must have, and those that it must not."""

    include: tuple[str, ...] = ()
    avoid: tuple[str, ...] = ()


NO_WORDS = Wording()


class OptionError(InputError):
    """An option with a bad value. Its name is kept apart, as the command spells it as a flag."""

    def __init__(self, option: str, fault: str) -> None:
        super().__init__(option, fault)
        self.option, self.fault = option, fault

    def __str__(self) -> str:
        return f"{self.option} {self.fault}"


@dataclass(frozen=True)
class GenerationOptions:
    """The options of one request, from the command, the API or the server.

    They are checked without a model or torch. None leaves the model's own setting.
    """

    tokenized: bool = False
    case: Case | None = None
    candidates: int = 1
    beam: int | None = None
    max_bytes: int | None = None
    max_chars: int | None = None
    include: tuple[str, ...] = ()  # words or phrases that each headline must have
    avoid: tuple[str, ...] = ()  # and those that none may have
    entailment: bool = True  # whether the model's entailment model, if it has one, is used
    length_control: LengthControl | None = None
    target_bytes: int | None = None
    min_words: int | None = None
    length_penalty: float | None = None
    selection: Selection | None = None
    repeats: bool | None = None
    precision: str | None = None
    shortlist: int | None = None

    def __post_init__(self) -> None:
        if self.tokenized not in (None, False, True):
            raise OptionError("tokenized", f"cannot be {self.tokenized}: give True or False")
        if self.case not in (None, *get_args(Case)):
            raise OptionError("case", f"cannot be {self.case}: give sentence or title")
        if self.tokenized and self.case:
            raise OptionError("case", "cannot go with benchmark text, which has none")
        if not isinstance(self.candidates, int) or not 1 <= self.candidates <= _MAX_CANDIDATES:
            raise OptionError(
                "candidates", f"cannot be {self.candidates}: give 1 to {_MAX_CANDIDATES}"
            )
        self._check_words()
        self._settings()

    @property
    def wording(self) -> Wording:
        """The words to include and to avoid."""
        return Wording(self.include, self.avoid)

    def over(self, stored: DecodeConfig) -> DecodeConfig:
        """Lay these options over a model's stored settings."""
        changed = stored.model_copy(update=self._settings())
        if self.length_control not in (None, "limit") and changed.max_bytes is None:
            raise InputError(f"{self.length_control} needs a length: give the most bytes too")
        return changed.with_min_words(changed.min_words)

    def _check_words(self) -> None:
        if self.entailment not in (False, True):
            raise OptionError("entailment", f"cannot be {self.entailment}: give True or False")
        if self.tokenized and self.max_chars is not None:
            raise OptionError("max_chars", "cannot go with benchmark text: give the most bytes")
        for option, most in (("include", MAX_INCLUDED), ("avoid", MAX_AVOIDED)):
            given = getattr(self, option) or ()
            words = [given] if isinstance(given, str) else given
            if not isinstance(words, list | tuple) or not all(isinstance(w, str) for w in words):
                raise OptionError(option, f"cannot be {given!r}: give a list of words")
            if words and self.tokenized:
                raise OptionError(option, "cannot go with benchmark text")
            if len(words) > most:
                raise OptionError(option, f"takes at most {most} words, not {len(words)}")
            for word in words:
                if len(word) > MAX_PHRASE_CHARACTERS:
                    raise OptionError(
                        option, f"takes words of at most {MAX_PHRASE_CHARACTERS} characters"
                    )
                if not any(map(str.isalnum, word)) or not " ".join(word.split()).isprintable():
                    raise OptionError(option, f"cannot be {word!r}: give a word")
            spaced = dict.fromkeys(" ".join(word.split()) for word in words)
            object.__setattr__(self, option, tuple(spaced))
        for wanted in self.include:
            if banned := next((w for w in self.avoid if has_phrase(wanted, w)), None):
                raise OptionError("include", f"cannot be {wanted!r} while {banned!r} is avoided")

    def _settings(self) -> dict[str, Any]:
        named = ((_SETTING_OF.get(option, option), value) for option, value in asdict(self).items())
        given = {
            key: value
            for key, value in named
            if key in DecodeConfig.model_fields and value is not None
        }
        try:
            checked = DecodeConfig(max_words=MAX_WORDS, **given)
        except ValidationError as error:
            fault = error.errors()[0]
            option = str(fault["loc"][0]).removeprefix("allow_")
            raise OptionError(option, f"cannot be {fault['input']}: {fault['msg']}") from None
        return {key: getattr(checked, key) for key in given}

"""Parts of speech and entity types, by spaCy's English model on our own tokens."""

import importlib.util
import re
import threading
from collections.abc import Collection, Iterator, Sequence
from functools import cache
from typing import Any, NamedTuple

from nhg_core.annotation.record import known_entity, known_pos
from nhg_core.errors import InputError
from nhg_core.text.tokenise import UNK

MODEL = "en_core_web_sm"
LEMMAS = ("attribute_ruler", "lemmatizer")  # the components that lemmas need

_OPTIONAL = ("parser", "ner", *LEMMAS)
_BATCH_TEXTS = 64
_MOST_TOKENS = 2_000  # at once: the model's memory grows with a text's length
_MASKED_NUMBER = re.compile(r"#+")
_LOCK = threading.Lock()  # a server's threads share the model

# The model learnt from ordinary text. Most unknown words are names.
_AS_PRINTED = {"-lrb-": "(", "-rrb-": ")", "``": '"', "''": '"', UNK: "Kovic", "UNK": "Kovic"}
_AS_PRINTED |= {"-LRB-": "(", "-RRB-": ")"}


class Tagged(NamedTuple):
    """A text's part-of-speech tags and entity types, one of each for every token."""

    pos: list[str]
    ner: list[str]


def require_tagger() -> None:
    """Raise `InputError` unless spaCy and its English model are installed."""
    if importlib.util.find_spec("spacy") is None:
        raise InputError(
            f"annotations need spaCy and its model {MODEL}: run `make annotators`, or install "
            f"the extra `annotate` and run `python -m spacy download {MODEL}`"
        )
    if importlib.util.find_spec(MODEL) is None:
        raise InputError(
            f"annotations need spaCy's model {MODEL}: run `make annotators` or "
            f"`python -m spacy download {MODEL}`, or install conda-forge's spacy-model-{MODEL}"
        )


def tag(texts: Sequence[Sequence[str]]) -> list[Tagged]:
    """Give every token of each text a part of speech and an entity type."""
    return [
        Tagged([known_pos(t.tag_) for t in tokens], [known_entity(t.ent_type_) for t in tokens])
        for tokens in analyse(texts, ["ner"])
    ]


def analyse(texts: Sequence[Sequence[str]], components: Collection[str]) -> Iterator[list[Any]]:
    """Yield spaCy's tokens for each text, from its tagger and these further components."""
    require_tagger()
    unused = [name for name in _OPTIONAL if name not in components]
    for start in range(0, len(texts), _BATCH_TEXTS):
        batch = texts[start : start + _BATCH_TEXTS]
        with _LOCK:
            model = _model()
            pieces = [_documents(tokens, model) for tokens in batch]
            done = iter(
                model.pipe(
                    (document for documents in pieces for document in documents), disable=unused
                )
            )
            results = [[token for _ in documents for token in next(done)] for documents in pieces]
        yield from results


def printed(token: str) -> str:
    """A token as the tools expect it, with a likely number in place of a masked one."""
    if "#" in token:
        return _MASKED_NUMBER.sub(lambda digits: "2005"[: len(digits[0])], token)
    return _AS_PRINTED.get(token, token)


def _documents(tokens: Sequence[str], model: Any) -> list[Any]:
    from spacy.tokens import Doc

    words = [printed(token) for token in tokens]
    pieces = (words[start : start + _MOST_TOKENS] for start in range(0, len(words), _MOST_TOKENS))
    # Only the parser heeds where sentences start, and it is given one at a time.
    return [
        Doc(model.vocab, words=piece, sent_starts=[position == 0 for position in range(len(piece))])
        for piece in pieces
    ]


@cache
def _model() -> Any:
    import spacy

    try:
        return spacy.load(MODEL, exclude=["senter"])
    except (OSError, ValueError, ImportError) as error:
        cause = str(error).partition("\n")[0]
        raise InputError(f"spaCy cannot load {MODEL} ({cause}): run `make annotators`") from None

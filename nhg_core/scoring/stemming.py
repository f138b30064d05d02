"""ROUGE-1.5.5's `-m`: WordNet's irregular forms first, and Porter for all other words."""

from collections.abc import Sequence
from functools import cache, lru_cache
from importlib.resources import files

from nhg_core.scoring.batch_porter import LONGEST_WORD, porter_stems
from nhg_core.scoring.porter import porter_stem

_LONGEST_UNSTEMMED = 3


@cache
def irregular_forms() -> dict[str, str]:
    """The base form of each irregular word, from WordNet 2.0's lists of exceptions."""
    table = files("nhg_core.scoring") / "wordnet" / "exceptions.txt"
    words = table.read_text(encoding="utf-8").split()
    return dict(zip(words[::2], words[1::2], strict=True))


@lru_cache(maxsize=2**18)
def stem(token: str) -> str:
    """Stem a lower-case ASCII token. One of three letters or fewer stays as it is."""
    if len(token) <= _LONGEST_UNSTEMMED:
        return token
    return irregular_forms().get(token) or porter_stem(token)


def stem_all(tokens: Sequence[str]) -> list[str]:
    """Stem each token, several times faster than `stem` where few have been seen before."""
    irregular = irregular_forms()
    usual = [token for token in tokens if _LONGEST_UNSTEMMED < len(token) <= LONGEST_WORD]
    stems = map(irregular.get, usual, porter_stems(usual))
    return [
        next(stems) if _LONGEST_UNSTEMMED < len(token) <= LONGEST_WORD else stem(token)
        for token in tokens
    ]

"""How often a system says the same word twice, which ROUGE hardly charges for."""

from collections.abc import Sequence
from statistics import fmean

from nhg_core.scoring.protocols import PROTOCOLS
from nhg_core.text.repeats import repeats_word


def repeat_share(headlines: Sequence[str], protocol: str) -> float:
    """The percentage of headlines that repeat a content word."""
    language = PROTOCOLS[protocol].language
    return 100 * fmean(repeats_word(line, language) for line in headlines)

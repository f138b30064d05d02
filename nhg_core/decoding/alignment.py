"""Which source word an output word stands for. B sources, S source words, K hypotheses."""

from torch import Tensor

from nhg_core.models.vocabulary import PAD_ID, UNK_ID


def align(words: Tensor, attention: Tensor, sources: Tensor, replace_unknown: bool) -> Tensor:
    """The (B, K) places of (B, K) words, or PAD_ID for one that the source lacks.

    Among the places that hold a word, the most attended wins: that turns `##` back into the right
    number. With `replace_unknown`, <unk> stands for the most attended word of all.
    """
    stands = words[..., None] == sources[:, None]  # (B, K, S)
    if replace_unknown:
        stands |= (words == UNK_ID)[..., None] & (sources != PAD_ID)[:, None]
    places = attention.masked_fill(~stands, -1.0).argmax(dim=-1)
    return places.masked_fill(~stands.any(dim=-1), PAD_ID)

"""Encoders without recurrence (section 2.1.2). B sources, S source words, E input size."""

from math import inf

from torch import Tensor, nn
from torch.nn.functional import avg_pool1d, max_pool1d, pad

from nhg_core.models.encoders import EncoderOutput
from nhg_core.models.inputs import Positions


class BagOfWords(nn.Module):
    """The mean of the embeddings. With a `window`, ABS's attentive bag of words.

    There attention is paid to single words, and reads the mean of the window around each.
    """

    def __init__(self, input_size: int, window: int = 1) -> None:
        super().__init__()
        self.memory_size, self._window = input_size, window

    def forward(self, embedded: Tensor, is_word: Tensor) -> EncoderOutput:
        smoothed = avg_pool1d(_centred(embedded, is_word, self._window), self._window, stride=1)
        return EncoderOutput(smoothed.mT, _mean(embedded, is_word), embedded)


class TimeDelay(nn.Module):
    """Convolutions alternate with the maximum of each two places, and end in that of all.

    Only the first layer has a state for each word, so that is what attention would read.
    """

    def __init__(self, input_size: int, size: int, window: int, layers: int) -> None:
        super().__init__()
        sizes = [input_size, *[size] * (layers - 1)]
        self.layers = nn.ModuleList(nn.Conv1d(below, size, window) for below in sizes)
        self.memory_size, self._window = size, window

    def forward(self, embedded: Tensor, is_word: Tensor) -> EncoderOutput:
        states, found = embedded, []
        for layer in self.layers:
            found.append(layer(_centred(states, is_word, self._window)).float().tanh().mT)
            hidden = found[-1].masked_fill(~is_word[..., None], -inf).mT
            states, is_word = max_pool1d(hidden, 2, ceil_mode=True).mT, is_word[:, ::2]
        return EncoderOutput(found[0], states.amax(dim=1), found[0])


class Convolution(nn.Module):
    """Chopra et al.'s: a convolution of words and positions draws attention, which reads words."""

    def __init__(self, input_size: int, window: int, longest: int) -> None:
        super().__init__()
        self.positions = Positions(longest, input_size)
        self.layer = nn.Conv1d(input_size, input_size, window)
        self.memory_size, self._window = input_size, window

    def forward(self, embedded: Tensor, is_word: Tensor) -> EncoderOutput:
        aggregates = self.layer(_centred(self.positions(embedded), is_word, self._window))
        return EncoderOutput(embedded, _mean(embedded, is_word), aggregates.mT)


def _centred(states: Tensor, is_word: Tensor, window: int) -> Tensor:
    """(B, E, S + window - 1), with zeros wherever a window reaches past its own source."""
    return pad(states.masked_fill(~is_word[..., None], 0).mT, ((window - 1) // 2, window // 2))


def _mean(states: Tensor, is_word: Tensor) -> Tensor:
    return (states * is_word[..., None]).sum(dim=1) / is_word.sum(dim=1, keepdim=True)

"""Dropout that cuts four decisions from each random number."""

import numpy as np
import torch
from torch import Tensor, nn

_LEVELS = 2**16


class Dropout(nn.Dropout):
    """Dropout that is faster on a CPU, where torch draws a number per element on one thread.

    The rate starts at zero.
    """

    def __init__(self) -> None:
        super().__init__(0.0)

    def forward(self, input: Tensor) -> Tensor:
        if not (self.training and self.p and input.is_cpu):
            return super().forward(input)
        dropped = min(round(self.p * _LEVELS), _LEVELS - 1)
        # numpy's generator is the faster, and torch's, which a checkpoint saves, seeds it.
        bits = np.random.SFC64(int(torch.randint(2**62, ()))).random_raw(input.numel() // 4 + 1)
        levels = torch.from_numpy(bits.view(np.int16))[: input.numel()].view(input.shape)
        # A comparison written straight into floats is vectorised; casting booleans is not.
        mask = levels.float().ge_(dropped - _LEVELS // 2).mul_(_LEVELS / (_LEVELS - dropped))
        return input * mask

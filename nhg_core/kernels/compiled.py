"""The loops around a transformer's int8 products, compiled by Numba for the CPU at hand.

In torch each takes a dozen passes over memory, and together they take longer than the products.
They work row by row, so a row's result is the same to the last bit in any batch, on any threads.
N rows of width E, H heads of width D, P rows of a table, T of them that a row attends to.
"""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from itertools import pairwise
from pickle import UnpicklingError
from typing import Any, NamedTuple

import numba
import numpy as np
import torch
from torch import Tensor

_ROUNDS = 4  # of the Walsh-Hadamard transform; each doubles the entries that one is spread over
_F = np.float32
_LEAST_FOR_A_THREAD = 4_000  # keys that are attended to; fewer take less time than waking it


def _compiled(function: Callable[..., None]) -> Callable[..., None]:
    """Compile on the first call. The machine code is kept on disk, unless that cache fails."""
    fast = {"reassoc", "contract", "nsz"}
    build: Any = numba.njit(fastmath=fast, error_model="numpy", nogil=True)
    kernel = build(function)
    with suppress(RuntimeError):  # no folder is writable
        kernel.enable_caching()

    def run(*arguments: Any) -> None:
        nonlocal kernel
        try:
            kernel(*arguments)
        except (EOFError, OSError, UnpicklingError):  # a damaged file, or a full disk
            kernel = build(function)
            kernel(*arguments)

    return run


def rotated(rows: Tensor) -> Tensor:
    """Rotate (N, E) weights as `quantised` rotates inputs, so that their product is unchanged.

    One large input would leave the others of its row a level or two. A Walsh-Hadamard transform
    spreads it out.
    """
    result = torch.empty(rows.shape)
    _rotate_rows(rows.detach().contiguous().numpy(), result.numpy())
    return result.div_(2**_ROUNDS)


def quantised(
    rows: Tensor, middle: int, gain: Tensor | None = None, epsilon: float = 0.0
) -> tuple[Tensor, Tensor]:
    """Rotate (N, E) inputs, and return their uint8 levels around `middle` and (N, 1) step sizes.

    With a `gain` they first go through RMS normalisation.
    """
    inputs = rows.detach().contiguous().numpy()
    gains = np.empty(0, _F) if gain is None else gain.detach().numpy()
    levels, steps = np.empty(inputs.shape, np.uint8), np.empty((len(inputs), 1), _F)
    _quantise(inputs, gains, _F(epsilon), _F(middle), levels, steps)
    return torch.from_numpy(levels), torch.from_numpy(steps)


class Attended(NamedTuple):
    """Which rows of a table each of N rows attends to, and with what bias."""

    indices: Tensor  # (N, T) into the table
    counts: Tensor  # (N,) of those that are used
    bias: Tensor  # (any, H)
    offsets: Tensor  # (N,) the row of `bias` for the first index; the later ones follow it


def attend(queries: Tensor, table: Tensor, attended: Attended) -> Tensor:
    """Return the attention of (N, H * D) queries over a (P, 2 * H * D) bfloat16 table.

    Each row of that has its keys, and then its values.
    """
    heads, result = attended.bias.shape[1], torch.empty(queries.shape)
    parts = queries, table.view(torch.uint16), *attended, result
    arrays = [part.contiguous().numpy() for part in parts]
    attention = _attention(heads, queries.shape[1] // heads)
    # Not Numba's own threads: it compiles other code for those, which rounds differently.
    threads = max(1, min(torch.get_num_threads(), attended.indices.numel() // _LEAST_FOR_A_THREAD))
    own, *others = pairwise(len(queries) * thread // threads for thread in range(threads + 1))
    running = [_pool(os.getpid()).submit(attention, *arrays, *rows) for rows in others]
    attention(*arrays, *own)
    for part in running:
        part.result()
    return result


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """A process's helper threads. A forked one does not inherit its parent's."""
    return ThreadPoolExecutor(os.cpu_count())


@numba.njit(inline="always")
def _rotate(row: np.ndarray, spare: np.ndarray) -> None:
    for _ in range(_ROUNDS // 2):
        _butterflies(row, spare)
        _butterflies(spare, row)


@numba.njit(fastmath=True)
def _butterflies(row: np.ndarray, result: np.ndarray) -> None:
    first, second = row[: len(row) // 2], row[len(row) // 2 :]
    result[-1] = row[-1] * _F(2**0.5)  # which stands if their number is odd
    for index in range(len(first)):
        left, right = first[index], second[index]
        result[2 * index], result[2 * index + 1] = left + right, left - right


@_compiled
def _rotate_rows(rows: np.ndarray, result: np.ndarray) -> None:
    spare = np.empty(rows.shape[1], _F)
    for row in range(len(rows)):
        for index in range(len(spare)):
            result[row, index] = rows[row, index]
        _rotate(result[row], spare)


@_compiled
def _quantise(
    rows: np.ndarray,
    gain: np.ndarray,
    epsilon: float,
    middle: float,
    levels: np.ndarray,
    steps: np.ndarray,
) -> None:
    width = rows.shape[1]
    own, spare = np.empty(width, _F), np.empty(width, _F)
    bits = own.view(np.int32)  # the largest of these integers is found faster than of floats
    for row in range(len(rows)):
        norm = _F(1)
        if len(gain):
            squares = _F(0)
            for index in range(width):
                squares += rows[row, index] * rows[row, index]
                own[index] = rows[row, index] * gain[index]
            norm = np.sqrt(squares / _F(width) + epsilon)
        else:
            for index in range(width):
                own[index] = rows[row, index]
        _rotate(own, spare)
        largest = np.int32(1 << 25)  # a tiny float, for a row of zeros
        for index in range(width):
            largest = max(largest, np.int32(bits[index] & 0x7FFFFFFF))
        size = np.int32(largest).view(_F)
        factor, offset = (middle - _F(1)) / max(size, _F(1e-20)), middle + _F(0.5)
        for index in range(width):
            levels[row, index] = np.int32(own[index] * factor + offset)
        steps[row, 0] = size / (middle - _F(1)) / norm


@numba.njit(inline="always")
def _widened(bfloat16: int) -> float:
    return np.uint32(np.uint32(bfloat16) << 16).view(_F)  # type: ignore[return-value]


@numba.njit(inline="always")
def _exp(power: float) -> float:
    """exp of a power up to 0, within 0.0001. The library's would be called entry by entry."""
    small = (power if power > _F(-40) else _F(-40)) * _F(1 / 64)
    result = _F(1) + small * (_F(1) + small * (_F(1 / 2) + small * _F(1 / 6)))
    for _ in range(6):
        result *= result
    return result  # type: ignore[return-value]


@cache
def _attention(heads: int, width: int) -> Any:
    """The loops of `attend`. With constant sizes, a head is a few vector instructions."""

    def attention(
        queries: np.ndarray,
        table: np.ndarray,
        indices: np.ndarray,
        counts: np.ndarray,
        bias: np.ndarray,
        offsets: np.ndarray,
        result: np.ndarray,
        start: int,
        stop: int,
    ) -> None:
        for row in range(start, stop):
            count, query = counts[row], queries[row]
            scores, sums = np.empty(count * heads, _F), np.zeros(heads * width, _F)
            largest, totals = np.full(heads, -np.inf, _F), np.zeros(heads, _F)
            for t in range(count):
                entry, position = np.uint64(indices[row, t]), np.uint64(offsets[row] + t)
                for head in range(heads):
                    score = bias[position, head]
                    for column in range(head * width, head * width + width):
                        score += query[column] * _widened(table[entry, column])
                    scores[t * heads + head], largest[head] = score, max(largest[head], score)
            for t in range(count):
                for head in range(heads):
                    scores[t * heads + head] -= largest[head]
            for index in range(count * heads):
                scores[index] = _exp(scores[index])
            for t in range(count):
                entry = np.uint64(indices[row, t])
                for head in range(heads):
                    weight = scores[t * heads + head]
                    totals[head] += weight
                    for column in range(head * width, head * width + width):
                        sums[column] += weight * _widened(table[entry, heads * width + column])
            for head in range(heads):
                for column in range(head * width, head * width + width):
                    result[row, column] = sums[column] / totals[head]

    # Files on disk go by this name, and two processes that shared one could swap their code.
    attention.__qualname__ = f"attention_{heads}_{width}"
    return _compiled(attention)

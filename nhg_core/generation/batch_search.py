"""Beam search over any number of texts: in batches, in a chosen precision, and with retries."""

import time
from collections.abc import Callable, Iterator, Sequence

import torch

from nhg_core.decoding.beam_search import beam_search
from nhg_core.decoding.constraints import Constraints, Hypothesis
from nhg_core.decoding.length_mask import LengthMask
from nhg_core.kernels.cuda import without_tf32
from nhg_core.kernels.low_precision import LinearPrecision
from nhg_core.logs import log
from nhg_core.models.decode_config import DecodeConfig
from nhg_core.models.folder import Model
from nhg_core.models.interface import pad, select_batch
from nhg_core.models.oom import how_to_free, is_oom, report_oom
from nhg_core.runtime import search_precision

# One text's, from the strictest to the most lenient. The next is tried, with a wider beam, only if
# no headline meets one.
Briefs = Sequence[Constraints]
Converted = dict[str, LinearPrecision]  # one network's weights, by precision

# A wide beam makes batches smaller, so memory stays bounded. A GPU that runs out says so, and the
# batch is halved, but Linux would kill the process.
_MAX_BATCH_HYPOTHESES = 1_000
_MAX_GPU_BATCH_HYPOTHESES = 10_000
_RETRY_BEAM = 8
_SECONDS_BETWEEN_LINES = 30


class BatchedSearch:
    """It keeps converted weights, so the network must not change while it lives."""

    def __init__(
        self, model: Model, config: DecodeConfig, keep: int, is_printed: bool, converted: Converted
    ) -> None:
        network, vocabulary = model.network, model.vocabulary
        replaces = (config.replace_unknown or is_printed) and not vocabulary.is_subword
        self._model, self._keep = model, keep
        self._config = config = config.model_copy(update={"replace_unknown": replaces})
        self._retry = config.model_copy(update={"beam": max(config.beam, _RETRY_BEAM)})
        self._remedy = f"lower the beam, or {how_to_free(network.device)}"
        with report_oom("the search", self._remedy):
            self._limits = LengthMask(
                vocabulary, config, model.separator, network.device, is_printed
            )
        is_gpu = network.device.type == "cuda"
        hypotheses = _MAX_GPU_BATCH_HYPOTHESES if is_gpu else _MAX_BATCH_HYPOTHESES
        self._batch_size = max(1, min(config.batch_size, hypotheses // config.beam))
        precision = search_precision(config.precision, network.device)
        self._products = converted.setdefault(
            precision, LinearPrecision(precision, network.has_outliers)
        )

    def search(
        self, written: Sequence[str], briefs: Callable[[int], Briefs]
    ) -> list[list[Hypothesis]]:
        """`briefs` takes the number of a text. An empty text gets no drafts."""
        found: list[list[Hypothesis]] = [[] for _ in written]
        for rows in self._batches(written):
            with report_oom("the search", self._remedy):
                batch = self._search_within_memory([briefs(row) for row in rows])
            for row, drafts in zip(rows, batch, strict=True):
                found[row] = drafts
        return found

    def _batches(self, written: Sequence[str]) -> Iterator[list[int]]:
        """The rows that hold any text, by length."""
        # A Source is many times the size of its text, so only one batch of them exists at a time.
        lengths = [len(self._model.encode_source(text).ids) for text in written]
        rows = sorted((row for row, size in enumerate(lengths) if size), key=lengths.__getitem__)
        size, last_line = self._batch_size, time.monotonic()
        for start in range(0, len(rows), size):
            if time.monotonic() - last_line > _SECONDS_BETWEEN_LINES:
                last_line = time.monotonic()
                log.info(f"decoded {start:,} of {len(rows):,} articles")
            yield rows[start : start + size]

    def _search_within_memory(self, briefs: Sequence[Briefs]) -> list[list[Hypothesis]]:
        """A batch that does not fit is searched in halves."""
        try:
            with self._products, torch.no_grad():
                return self._search_batch(briefs)
        except (MemoryError, RuntimeError) as error:
            if len(briefs) == 1 or not is_oom(error):
                raise
        # Out here, the failed attempt's traceback no longer holds its tensors.
        middle = len(briefs) // 2
        halves = briefs[:middle], briefs[middle:]
        return [drafts for half in halves for drafts in self._search_within_memory(half)]

    def _search_batch(self, briefs: Sequence[Briefs]) -> list[list[Hypothesis]]:
        network, limits, keep = self._model.network.eval(), self._limits, self._keep
        first = [options[0] for options in briefs]
        sources = pad([brief.source.ids for brief in first], network.device)
        # TensorFloat-32 rounds enough to make a search depend on what else is in the batch.
        with without_tf32(network.device):
            encoding = network.encode(sources, [brief.source for brief in first])
        found = beam_search(network, encoding, sources, first, self._config, limits, keep)
        for attempt in range(1, max(map(len, briefs))):
            rows = [row for row, it in enumerate(briefs) if not found[row] and attempt < len(it)]
            if not rows:
                break
            kept, lenient = pad([rows], network.device)[0], [briefs[row][attempt] for row in rows]
            part = select_batch(encoding, kept)
            again = beam_search(network, part, sources[kept], lenient, self._retry, limits, keep)
            for row, drafts in zip(rows, again, strict=True):
                found[row] = drafts
        return found

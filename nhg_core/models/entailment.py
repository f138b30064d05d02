"""A natural-language-inference model, which tells whether a passage entails a headline."""

import re
import shutil
import threading
from collections import OrderedDict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, Self

import torch
from torch import Tensor, nn

from nhg_core.checks.support import DEFAULT_ENTAILMENT
from nhg_core.errors import InputError
from nhg_core.kernels.linear import differentiable_linear
from nhg_core.models.backbone.source import CONFIG, pretrained_folder
from nhg_core.models.oom import is_oom
from nhg_core.text.scripts import normalize_unicode

__all__ = ["DEFAULT_ENTAILMENT", "EntailmentModel"]

_MAX_LENGTH = 512  # tokens of a premise and its hypothesis together
_LONGEST_TEXT = 8 * _MAX_LENGTH  # characters; the tokenizer would cut the rest anyway
_BATCH_TOKENS = 1024
_MOST_PADDING = 0.08  # of a batch's tokens
_RESULTS_KEPT = 4096
_ENTAILMENT_LABELS = ("entailment", "entailed", "entails")

_Pair = tuple[str, str]


class EntailmentModel:
    """A sequence classifier with a label for entailment. Calling it is an `Entailment`.

    It computes in float32, and is saved in the precision that it came in. Thread-safe.
    """

    def __init__(self, network: Any, tokenizer: Any) -> None:
        self._tokenizer = tokenizer
        self._label = _entailment_label(network.config)
        self._stored_dtype = network.dtype
        self._network = _in_float32(network.eval().requires_grad_(False))
        _keep_position_projections(self._network)
        # RoBERTa's positions start at 2.
        positions = getattr(network.config, "max_position_embeddings", _MAX_LENGTH + 2) - 2
        self._max_length = min(_MAX_LENGTH, tokenizer.model_max_length, positions)
        self._special = re.compile("|".join(map(re.escape, tokenizer.all_special_tokens)))
        self._results: OrderedDict[_Pair, float] = OrderedDict()
        self._lock = threading.Lock()

    @classmethod
    def load(cls, name_or_folder: str | Path = DEFAULT_ENTAILMENT) -> Self:
        """Load a model by its hub name or from a folder. No code of the model's own is ever run."""
        name = str(name_or_folder)
        try:
            with _quietly(), pretrained_folder(name, "entailment model", _check_config) as folder:
                return cls(*_read(folder))
        except InputError:
            raise
        except Exception as error:  # the hub, the tokenizers and safetensors each have their own
            if is_oom(error):
                raise
            cause = " ".join(str(error).split())[:300].rstrip(".")
            raise InputError(
                f"cannot load the entailment model {name}: {cause}. "
                f"Give an NLI model, such as {DEFAULT_ENTAILMENT}"
            ) from None

    def to(self, device: torch.device | str) -> Self:
        """Move the network to a device."""
        self._network.to(device)
        return self

    def save(self, folder: str | Path) -> None:
        """Save the network and its tokenizer in a local folder, which plain transformers opens."""
        from safetensors.torch import save_file

        folder = Path(folder)
        weights = {
            key: value.to(
                "cpu", self._stored_dtype if value.is_floating_point() else None, copy=True
            )
            for key, value in self._network.state_dict().items()
        }
        with self._lock, _quietly():
            self._network.config.dtype = self._stored_dtype
            self._network.config.save_pretrained(folder)
            self._tokenizer.save_pretrained(folder)
        save_file(weights, folder / "model.safetensors", metadata={"format": "pt"})
        shutil.copymode(folder / CONFIG, folder / "model.safetensors")  # it ignores the umask

    def __call__(self, premises: Sequence[str], hypotheses: Sequence[str]) -> list[float]:
        """The probability that each premise entails its hypothesis."""
        pairs = [
            (premise[:_LONGEST_TEXT], hypothesis[:_LONGEST_TEXT])
            for premise, hypothesis in zip(premises, hypotheses, strict=True)
        ]
        with self._lock:
            if new := [pair for pair in dict.fromkeys(pairs) if pair not in self._results]:
                self._results.update(zip(new, self._probabilities(new), strict=True))
            probabilities = [self._results[pair] for pair in pairs]
            for pair in pairs:
                self._results.move_to_end(pair)
            while len(self._results) > _RESULTS_KEPT:
                self._results.popitem(last=False)
        return probabilities

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self  # it never learns, so copies of a model may share it

    @torch.inference_mode()
    def _probabilities(self, pairs: Sequence[_Pair]) -> list[float]:
        encoded = self._tokenizer(
            [self._as_text(premise) for premise, _ in pairs],
            [self._as_text(hypothesis) for _, hypothesis in pairs],
            truncation=True,
            max_length=self._max_length,
        )
        probabilities = [0.0] * len(pairs)
        for batch in _batches([len(ids) for ids in encoded["input_ids"]]):
            rows = {key: [values[index] for index in batch] for key, values in encoded.items()}
            inputs = self._tokenizer.pad(rows, return_tensors="pt", verbose=False)
            logits = self._network(**inputs.to(self._network.device)).logits  # (batch, labels)
            entailed = logits.softmax(dim=-1)[:, self._label].tolist()
            for index, probability in zip(batch, entailed, strict=True):
                probabilities[index] = probability
        return probabilities

    def _as_text(self, text: str) -> str:
        """Break up "[SEP]" and the like, which the tokenizer would take for its own tokens."""
        plain = normalize_unicode(text.encode(errors="replace").decode(), "NFKC")
        return self._special.sub(lambda token: f"{token[0][0]} {token[0][1:]}", plain) or "."


def _batches(lengths: Sequence[int]) -> Iterator[list[int]]:
    """The indices of inputs, in batches of nearly one length."""
    batch: list[int] = []
    for index in sorted(range(len(lengths)), key=lengths.__getitem__):
        padded = lengths[index] * (len(batch) + 1)
        padding = sum(lengths[index] - lengths[other] for other in batch)
        if batch and (padded > _BATCH_TOKENS or padding > _MOST_PADDING * padded):
            yield batch
            batch = []
        batch.append(index)
    yield batch


# Loading


def _check_config(folder: Path) -> None:
    from transformers import AutoConfig

    _entailment_label(AutoConfig.from_pretrained(folder, trust_remote_code=False))


def _read(folder: Path) -> tuple[Any, Any]:
    from transformers import AutoModelForSequenceClassification, AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
    # Without its files, transformers makes up a tokenizer of special tokens alone.
    if len(tokenizer) <= len(tokenizer.all_special_ids) + 1:
        raise ValueError("it has no tokenizer")
    network, loading_info = AutoModelForSequenceClassification.from_pretrained(
        folder,
        trust_remote_code=False,
        dtype="auto",
        attn_implementation="eager",
        use_kernels=False,  # or on a GPU it would fetch native code from the hub, and run it
        output_loading_info=True,
    )
    if missing := sorted(loading_info["missing_keys"]):
        raise ValueError(f"it lacks {len(missing)} weights, such as {missing[0]}")
    return network, tokenizer


def _entailment_label(config: Any) -> int:
    for index, label in config.id2label.items():
        if str(label).lower() in _ENTAILMENT_LABELS:
            return int(index)
    raise ValueError("its config has no label named entailment")


@contextmanager
def _quietly() -> Iterator[None]:
    from transformers.utils import logging

    verbosity, has_bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if has_bars:
            logging.enable_progress_bar()


# Memory and speed


def _in_float32(network: Any) -> Any:
    """Make a network compute in float32. Its matrices keep their type, to save memory."""
    table = network.get_input_embeddings().weight
    linears = [module for module in network.modules() if isinstance(module, nn.Linear)]
    matrices = {table, *(linear.weight for linear in linears)}
    for tensor in (*network.parameters(), *network.buffers()):
        if tensor.is_floating_point():  # a copy, since the file that is mapped may change
            dtype = tensor.dtype if tensor in matrices else torch.float32
            tensor.data = tensor.data.to(dtype, copy=True)
    for module in network.modules():
        if isinstance(module, nn.Embedding) and module.weight is table:
            module.register_forward_hook(lambda _module, _inputs, output: output.float())
    for linear in linears:  # no cycle of references, or a replaced model would stay in memory
        vars(linear)["forward"] = partial(_product, weight=linear.weight, bias=linear.bias)
    return network


def _product(inputs: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    return differentiable_linear(inputs, weight.float(), bias)


class _PositionProjection(nn.Module):
    """A linear layer that keeps its output for one input: DeBERTa's relative positions."""

    positions: Tensor
    projected: Tensor

    def __init__(self, linear: nn.Linear, positions: Tensor) -> None:
        super().__init__()
        self.weight, self.bias = linear.weight, linear.bias
        self.register_buffer("positions", positions, persistent=False)
        self.register_buffer("projected", torch.empty(0), persistent=False)

    def forward(self, inputs: Tensor) -> Tensor:
        """Project `inputs`, which are (batch, length, width)."""
        if inputs.shape != self.positions.shape or not torch.allclose(
            inputs[0, :4], self.positions[0, :4], atol=1e-5
        ):
            return _product(inputs, self.weight, self.bias)
        if not self.projected.numel():
            self.projected = _product(inputs, self.weight, self.bias)
        return self.projected


def _keep_position_projections(network: Any) -> None:
    """Save DeBERTa from projecting 512 positions in each call, which costs as much as 85 tokens."""
    encoder = getattr(network.base_model, "encoder", None)
    if network.config.model_type != "deberta-v2" or not hasattr(encoder, "rel_embeddings"):
        return
    positions = network.base_model.encoder.get_rel_embedding()[None]  # (1, positions, width)
    for module in list(network.modules()):
        for name in ("query_proj", "key_proj"):
            if isinstance(linear := getattr(module, name, None), nn.Linear):
                setattr(module, name, _PositionProjection(linear, positions))

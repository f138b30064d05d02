"""Loading and saving a transformers encoder-decoder with its tokenizer."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import torch
import transformers
from transformers import AutoConfig, AutoModelForSeq2SeqLM, AutoTokenizer

from nhg_core.errors import InputError
from nhg_core.logs import log
from nhg_core.models.backbone.caveats import NOTE_KEY, caveat
from nhg_core.models.backbone.network import Backbone
from nhg_core.models.backbone.source import (
    pretrained_folder,
)
from nhg_core.models.backbone.t5 import T5Backbone
from nhg_core.models.backbone.tokenizer import SubwordVocabulary
from nhg_core.models.oom import is_oom
from nhg_core.text.config import TextConfig

_MAX_LENGTH = 1_024
_POSITION_KEYS = [f"max_{side}position_embeddings" for side in ("", "encoder_", "decoder_")]


def open_backbone(name: str, prompt: str, text: TextConfig) -> tuple[Backbone, SubwordVocabulary]:
    """Load a backbone by its hub name or from a folder. No code of the model's own is ever run."""

    def check(folder: Path) -> None:
        with _explaining_failure(name):
            _check_architecture(folder, name)

    with pretrained_folder(name, check=check) as folder:
        with _explaining_failure(name):
            transformer, tokenizer = _read(folder, name)
        if note := caveat(folder):
            setattr(transformer.config, NOTE_KEY, note)
    config = transformer.config
    size = transformer.get_output_embeddings().weight.shape[0]
    start = _special_ids(transformer, "decoder_start") or _special_ids(transformer, "bos")
    ends = [token for token in _special_ids(transformer, "eos") if 0 <= token < size]
    if not start or not ends:
        raise InputError(f"the backbone {name} sets no decoder_start_token_id or no eos_token_id")
    opening = start[:1] + _special_ids(transformer, "forced_bos")[:1]
    parts = (config, getattr(config, "encoder", None), getattr(config, "decoder", None))
    limits = [getattr(part, key, None) for part in parts for key in _POSITION_KEYS]
    max_length = min(_MAX_LENGTH, *filter(None, [tokenizer.model_max_length, *limits]))
    vocabulary = SubwordVocabulary(tokenizer, text, prompt, ends, size, max_length)
    return _network(transformer, opening, ends), vocabulary


def save_backbone(network: Any, vocabulary: Any, folder: Path) -> None:
    """Save a backbone and its tokenizer in the form that plain transformers opens."""
    with _quietly():
        network.transformer.save_pretrained(folder)
        vocabulary.tokenizer.save_pretrained(folder)
    for file in folder.glob("*.safetensors"):  # safetensors ignores the umask
        shutil.copymode(folder / "config.json", file)


@contextmanager
def _explaining_failure(name: str) -> Iterator[None]:
    try:
        with _quietly():
            yield
    except InputError:
        raise
    except Exception as error:  # transformers, the tokenizers and safetensors each have their own
        if is_oom(error):
            raise
        cause = " ".join(str(error).split())[:300]
        raise InputError(f"cannot load the backbone {name}: {cause}") from None


def _check_architecture(folder: Path, name: str) -> None:
    config = AutoConfig.from_pretrained(folder, trust_remote_code=False)
    if not config.is_encoder_decoder:
        raise InputError(
            f"the backbone {name} is a {config.model_type}, which is not an encoder-decoder: "
            "choose one such as google/flan-t5-base"
        )


def _read(folder: Path, name: str) -> tuple[Any, Any]:
    _check_architecture(folder, name)
    tokenizer = AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
    # Without its files, transformers makes up a tokenizer of special tokens alone.
    if len(tokenizer) <= len(tokenizer.all_special_ids) + 1:
        raise InputError(f"the backbone {name} has no tokenizer: save one in the same folder")
    transformer, loading_info = AutoModelForSeq2SeqLM.from_pretrained(
        folder,
        trust_remote_code=False,
        dtype=torch.float32,
        attn_implementation="eager",  # the one that gives its attention weights
        use_kernels=False,  # or on a GPU it would fetch native code from the hub, and run it
        output_loading_info=True,
    )
    if missing := sorted(loading_info["missing_keys"]):
        raise InputError(f"the backbone {name} lacks {len(missing)} weights, such as {missing[0]}")
    return transformer, tokenizer


def _special_ids(transformer: Any, role: str) -> list[int]:
    """Return the distinct ids that the generation config, or else the config, gives a role."""
    for config in (transformer.generation_config, transformer.config):
        if (value := getattr(config, f"{role}_token_id", None)) is not None:
            return list(dict.fromkeys(value)) if isinstance(value, list) else [value]
    return []


@torch.no_grad()
def _network(transformer: Any, opening: list[int], ends: list[int]) -> Backbone:
    """Give a T5 our own decoder, if that scores a probe as transformers' forward pass does.

    It runs T5's inner layers, which a release of transformers may change.
    """
    general = Backbone(transformer, opening, ends)
    if transformer.config.model_type != "t5" or len(opening) > 1:
        return general
    sources, headlines = torch.tensor([[4, 3, 2]]), torch.tensor([[[3, 2, 4]]])
    expected = general.score(general.encode(sources), headlines)
    with suppress(AttributeError, IndexError, TypeError, ValueError):
        fast = T5Backbone(transformer, opening, ends)
        actual = fast.score(fast.encode(sources), headlines)
        if torch.allclose(actual, expected, rtol=1e-3, atol=1e-2, equal_nan=True):
            return fast
    log.warning(
        "NHG's T5 decoder does not match transformers %s: using transformers' own, which is slower",
        transformers.__version__,
    )
    return general


@contextmanager
def _quietly() -> Iterator[None]:
    logging = transformers.utils.logging
    verbosity, has_bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if has_bars:
            logging.enable_progress_bar()

"""Reading and writing a transformers encoder-decoder with its tokenizer."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import torch
import transformers
from transformers import AutoConfig, AutoModelForSeq2SeqLM, AutoTokenizer

from nhg_core.errors import InputError
from nhg_core.models.backbone.caveats import CARD, NOTE_KEY, caveat
from nhg_core.models.backbone.network import Backbone
from nhg_core.models.backbone.source import (
    CONFIG,
    check_folder,
    hub_file,
    is_hub_name,
    pinned,
    split_revision,
)
from nhg_core.models.backbone.t5 import T5Backbone
from nhg_core.models.backbone.tokenizer import SubwordVocabulary
from nhg_core.models.oom import is_oom
from nhg_core.storage.folders import local_copy
from nhg_core.text.config import TextConfig

_MOST_POSITIONS = 1_024
_POSITION_KEYS = [f"max_{side}position_embeddings" for side in ("", "encoder_", "decoder_")]


def open_backbone(name: str, prompt: str, text: TextConfig) -> tuple[Backbone, SubwordVocabulary]:
    """By its Hugging Face name, or from a folder. No code of the model's own is ever run."""
    with _located(name) as (place, revision, folder):
        try:
            with _quietly():
                transformer, tokenizer = _read(place, revision, name)
        except InputError:
            raise
        except Exception as error:  # the hub, the tokenizers and safetensors each have their own
            if is_oom(error):
                raise
            cause = " ".join(str(error).split())[:300]
            raise InputError(f"cannot load the backbone {name}: {cause}") from None
        if note := caveat(folder):
            setattr(transformer.config, NOTE_KEY, note)
    config = transformer.config
    start, end, first = (
        _special_id(transformer, f"{role}_token_id")
        for role in ("decoder_start", "eos", "forced_bos")
    )
    start = _special_id(transformer, "bos_token_id") if start is None else start
    if start is None or end is None:
        raise InputError(f"the backbone {name} sets no decoder_start_token_id or no eos_token_id")
    opening = [start] if first is None else [start, first]
    kind = T5Backbone if config.model_type == "t5" and first is None else Backbone
    size = transformer.get_output_embeddings().weight.shape[0]
    parts = (config, getattr(config, "encoder", None), getattr(config, "decoder", None))
    limits = [getattr(part, key, None) for part in parts for key in _POSITION_KEYS]
    positions = min(_MOST_POSITIONS, *filter(None, [tokenizer.model_max_length, *limits]))
    return kind(transformer, opening, end), SubwordVocabulary(
        tokenizer, text, prompt, end, size, positions
    )


def save_backbone(network: Any, vocabulary: Any, folder: Path) -> None:
    """As plain transformers opens it."""
    with _quietly():
        network.transformer.save_pretrained(folder)
        vocabulary.tokenizer.save_pretrained(folder)
    for file in folder.glob("*.safetensors"):  # safetensors ignores the umask
        shutil.copymode(folder / "config.json", file)


@contextmanager
def _located(name: str) -> Iterator[tuple[str, str | None, Path]]:
    """The name and the commit that transformers is given, and the folder of config and card."""
    if is_hub_name(name):
        name = pinned(name)  # or each file could come from another commit
        folder = hub_file(name, CONFIG).parent
        with suppress(InputError):  # not every model has one
            hub_file(name, CARD)
        yield *split_revision(name), folder
        return
    with local_copy(name) as folder:
        check_folder(folder, name)
        yield str(folder), None, folder


def _read(place: str, revision: str | None, name: str) -> tuple[Any, Any]:
    config = AutoConfig.from_pretrained(place, revision=revision, trust_remote_code=False)
    if not config.is_encoder_decoder:
        raise InputError(
            f"the backbone {name} is a {config.model_type}, which is not an encoder-decoder: "
            "choose one such as google/flan-t5-base"
        )
    tokenizer = AutoTokenizer.from_pretrained(place, revision=revision, trust_remote_code=False)
    # Without its files, transformers makes up a tokenizer of special tokens alone.
    if len(tokenizer) <= len(tokenizer.all_special_ids) + 1:
        raise InputError(f"the backbone {name} has no tokenizer: save one in the same folder")
    transformer, account = AutoModelForSeq2SeqLM.from_pretrained(
        place,
        revision=revision,
        trust_remote_code=False,
        dtype=torch.float32,
        attn_implementation="eager",  # the one that gives its attention weights
        use_kernels=False,  # or on a GPU it would fetch native code from the hub, and run it
        output_loading_info=True,
    )
    if missing := sorted(account["missing_keys"]):
        raise InputError(f"the backbone {name} lacks {len(missing)} weights, such as {missing[0]}")
    return transformer, tokenizer


def _special_id(transformer: Any, key: str) -> int | None:
    values = (getattr(it, key, None) for it in (transformer.generation_config, transformer.config))
    value = next((it for it in values if it is not None), None)
    return value[0] if isinstance(value, list) else value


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

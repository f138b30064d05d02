"""Loading and saving a transformers encoder-decoder or decoder-only model with its tokenizer."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import torch
import transformers
from transformers import AutoConfig, AutoModelForCausalLM, AutoModelForSeq2SeqLM, AutoTokenizer
from transformers.models.auto.modeling_auto import (
    MODEL_FOR_CAUSAL_LM_MAPPING_NAMES,
    MODEL_FOR_MASKED_LM_MAPPING_NAMES,
)

from nhg_core.errors import InputError
from nhg_core.logs import log
from nhg_core.models.backbone.caveats import NOTE_KEY, caveat
from nhg_core.models.backbone.chat import ChatTemplate
from nhg_core.models.backbone.decoder_only import DecoderOnlyBackbone
from nhg_core.models.backbone.network import Backbone
from nhg_core.models.backbone.replies import ReplyVocabulary
from nhg_core.models.backbone.seq2seq import Seq2SeqBackbone
from nhg_core.models.backbone.source import pretrained_folder
from nhg_core.models.backbone.t5 import T5Backbone
from nhg_core.models.backbone.tokenizer import SubwordVocabulary
from nhg_core.models.oom import is_oom
from nhg_core.models.vocabulary import EOS_ID
from nhg_core.text.config import TextConfig

_MAX_LENGTH = 1_024
_POSITION_KEYS = [f"max_{side}position_embeddings" for side in ("", "encoder_", "decoder_")]
_ATTENTION_LAYERS = {"full_attention", "sliding_attention", "chunked_attention"}
_ANOTHER = "choose one such as google/flan-t5-base or HuggingFaceTB/SmolLM2-360M-Instruct"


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
    as_backbone = _as_seq2seq if transformer.config.is_encoder_decoder else _as_decoder_only
    with _quietly():
        return as_backbone(transformer, tokenizer, name, prompt, text)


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


def _check_architecture(folder: Path, name: str) -> Any:
    """Return the class that loads the model in a folder."""
    config = AutoConfig.from_pretrained(folder, trust_remote_code=False)
    if config.is_encoder_decoder:
        return AutoModelForSeq2SeqLM
    family = config.model_type
    # BERT's family has a causal class too, for those that were trained as decoders.
    is_encoder = family in MODEL_FOR_MASKED_LM_MAPPING_NAMES and not getattr(
        config, "is_decoder", False
    )
    if is_encoder or family not in MODEL_FOR_CAUSAL_LM_MAPPING_NAMES:
        raise InputError(
            f"the backbone {name} is a {family}, which cannot write text, as it is neither an "
            f"encoder-decoder nor a decoder-only language model: {_ANOTHER}"
        )
    if set(getattr(config.get_text_config(), "layer_types", None) or ()) - _ATTENTION_LAYERS:
        raise _unsupported(name, family)
    return AutoModelForCausalLM


def _unsupported(name: str, family: str) -> InputError:
    return InputError(
        f"the backbone {name} is a {family}, whose layers are not the plain causal attention that "
        f"NHG runs in a decoder-only model: {_ANOTHER}"
    )


def _read(folder: Path, name: str) -> tuple[Any, Any]:
    auto_class = _check_architecture(folder, name)
    tokenizer = AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
    # Without its files, transformers makes up a tokenizer of special tokens alone.
    if len(tokenizer) <= len(tokenizer.all_special_ids) + 1:
        raise InputError(f"the backbone {name} has no tokenizer: save one in the same folder")
    transformer, loading_info = auto_class.from_pretrained(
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


def _as_seq2seq(
    transformer: Any, tokenizer: Any, name: str, prompt: str, text: TextConfig
) -> tuple[Backbone, SubwordVocabulary]:
    size = transformer.get_output_embeddings().weight.shape[0]
    start = _special_ids(transformer, "decoder_start") or _special_ids(transformer, "bos")
    ends = [token for token in _special_ids(transformer, "eos") if 0 <= token < size]
    if not start or not ends:
        raise InputError(f"the backbone {name} sets no decoder_start_token_id or no eos_token_id")
    opening = start[:1] + _special_ids(transformer, "forced_bos")[:1]
    max_length = min(_MAX_LENGTH, _positions(transformer.config, tokenizer))
    vocabulary = SubwordVocabulary(tokenizer, text, prompt, ends, size, max_length)
    return _seq2seq_network(transformer, opening, ends), vocabulary


def _as_decoder_only(
    transformer: Any, tokenizer: Any, name: str, prompt: str, text: TextConfig
) -> tuple[Backbone, SubwordVocabulary]:
    size = transformer.get_output_embeddings().weight.shape[0]
    with _explaining_failure(name):
        chat = ChatTemplate(tokenizer) if tokenizer.chat_template else None
    named = _special_ids(transformer, "eos") or [tokenizer.eos_token_id]
    named += chat.end_of_turn if chat else []
    ends = [token for token in dict.fromkeys(named) if token is not None and 0 <= token < size]
    if not ends:
        raise InputError(f"the backbone {name} sets no eos_token_id")
    if not chat and tokenizer("a").input_ids[-1] in ends:  # a prompt is to be continued
        tokenizer.add_bos_token = tokenizer("a").input_ids[0] == tokenizer.bos_token_id
        tokenizer.add_eos_token = False
    # What is saved and exported. Its own settings for sampling were for another task.
    padding = ends[0] if tokenizer.pad_token_id is None else tokenizer.pad_token_id
    transformer.generation_config = transformers.GenerationConfig(
        bos_token_id=tokenizer.bos_token_id, eos_token_id=ends, pad_token_id=padding
    )
    positions = _positions(transformer.config.get_text_config(), tokenizer)
    max_length = min(_MAX_LENGTH, 2 * positions // 3)  # a headline may be half as long again
    vocabulary = ReplyVocabulary(tokenizer, chat, text, prompt, ends, size, max_length)
    if not (network := _decoder_only_network(transformer, ends, positions)):
        raise _unsupported(name, transformer.config.model_type)
    return network, vocabulary


def _positions(config: Any, tokenizer: Any) -> int:
    """The most ids that a network can read, or else more than NHG ever gives it."""
    parts = (config, getattr(config, "encoder", None), getattr(config, "decoder", None))
    limits = [getattr(part, key, None) for part in parts for key in _POSITION_KEYS]
    limits += [tokenizer.model_max_length, 2 * _MAX_LENGTH]
    return int(min(limit for limit in limits if limit and limit > 0))


def _special_ids(transformer: Any, role: str) -> list[int]:
    """Return the distinct ids that the generation config, or else the config, gives a role."""
    for config in (transformer.generation_config, transformer.config):
        if (value := getattr(config, f"{role}_token_id", None)) is not None:
            return list(dict.fromkeys(value)) if isinstance(value, list) else [value]
    return []


@torch.no_grad()
def _decoder_only_network(transformer: Any, ends: list[int], positions: int) -> Backbone | None:
    """Give a model our own attention. None unless it then scores a probe as it did before."""
    probe = [token for token in range(EOS_ID + 1, len(ends) + 9) if token not in ends][:8]
    ids = torch.tensor([probe])
    logits = transformer(input_ids=ids[:, :-1], use_cache=False).logits[:, 3:]
    expected = logits.log_softmax(dim=-1).gather(2, ids[:, 4:, None]).mT
    with suppress(AttributeError, LookupError, RuntimeError, TypeError, ValueError):
        network = DecoderOnlyBackbone(transformer, ends, positions)
        encoding = network.encode(ids[:, :4])
        actual = network.score(encoding, ids[:, None, 4:])
        has_cache = len(encoding) > 2
        if has_cache and torch.allclose(actual, expected, rtol=1e-3, atol=1e-3, equal_nan=True):
            return network
    return None


@torch.no_grad()
def _seq2seq_network(transformer: Any, opening: list[int], ends: list[int]) -> Backbone:
    """Give a T5 our own decoder, if that scores a probe as transformers' forward pass does.

    It runs T5's inner layers, which a release of transformers may change.
    """
    general = Seq2SeqBackbone(transformer, opening, ends)
    if transformer.config.model_type != "t5" or len(opening) > 1:
        return general
    sources, headlines = torch.tensor([[4, 3, 2]]), torch.tensor([[[3, 2, 4]]])
    with _first_layers(transformer):
        expected = general.score(general.encode(sources), headlines)
    with suppress(AttributeError, IndexError, TypeError, ValueError):
        fast = T5Backbone(transformer, opening, ends)
        with _first_layers(transformer):
            actual = fast.score(fast.encode(sources), headlines)
        if torch.allclose(actual, expected, rtol=1e-3, atol=1e-2, equal_nan=True):
            return fast
    log.warning(
        "NHG's T5 decoder does not match transformers %s: using transformers' own, which is slower",
        transformers.__version__,
    )
    return general


@contextmanager
def _first_layers(transformer: Any) -> Iterator[None]:
    """Cut a T5 short. Its other layers are alike, and can stay in their file until they are run."""
    stacks = (transformer.encoder, transformer.decoder)
    whole = {stack: stack.block for stack in stacks if hasattr(stack, "block")}
    try:
        for stack, blocks in whole.items():
            stack.block = blocks[:2]
        yield
    finally:
        for stack, blocks in whole.items():
            stack.block = blocks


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

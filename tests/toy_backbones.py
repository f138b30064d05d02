"""Tiny random transformers, with a tokenizer that spells the toy stories in pieces."""

import string
import tempfile
from functools import cache

import tokenizers
import torch
import transformers

from nhg_core.models.config import ModelConfig
from nhg_core.models.decode_config import DecodeConfig
from nhg_core.models.folder import Model
from nhg_core.text.config import TextConfig
from tests.toy import stories

_T5 = {"d_model": 32, "d_kv": 8, "d_ff": 64, "num_layers": 2, "num_heads": 4}
_BART = {
    "d_model": 32,
    "max_position_embeddings": 128,
    **dict.fromkeys(("encoder_layers", "decoder_layers"), 2),
    **dict.fromkeys(("encoder_attention_heads", "decoder_attention_heads"), 4),
    **dict.fromkeys(("encoder_ffn_dim", "decoder_ffn_dim"), 64),
    "bos_token_id": 3,
    "forced_eos_token_id": None,
}

KINDS = {
    "t5": ("t5", _T5),
    "flan": ("t5", {**_T5, "feed_forward_proj": "gated-gelu", "tie_word_embeddings": False}),
    "bart": ("bart", {**_BART, "decoder_start_token_id": 1, "init_std": 0.3}),
    "pegasus": ("pegasus", {**_BART, "decoder_layers": 1, "init_std": 0.3}),
}

_LAYERS = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 4}
_ROTARY = {**_LAYERS, "intermediate_size": 64, "num_key_value_heads": 2, "head_dim": 8}
CHATML = (
    "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)
# It writes its own first token and today's date, and its roles are plain text.
INST = (
    "{{ bos_token }}{{ strftime_now('%d %b %Y') }}{% for m in messages %}"
    "{% if m.role == 'user' %}[INST] {{ m.content | trim }} [/INST]"
    "{% elif m.role == 'system' %}<<SYS>>{{ m.content }}<</SYS>>"
    "{% else %} {{ m.content }}{{ eos_token }}{% endif %}{% endfor %}"
)
# Each decoder-only family's sizes, and its chat template.
DECODERS = {
    "gpt2": ({**_LAYERS, "max_position_embeddings": 192}, None),
    "llama": (_ROTARY, CHATML),
    "qwen2": (_ROTARY, CHATML),
    "mistral": ({**_ROTARY, "sliding_window": 5}, INST),
    "gemma2": ({**_ROTARY, "sliding_window": 5, "attn_logit_softcapping": 1.0}, CHATML),
}


@cache
def _byte_level_bpe():
    tokenizer = tokenizers.Tokenizer(tokenizers.models.BPE())
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = tokenizers.decoders.ByteLevel()
    trainer = tokenizers.trainers.BpeTrainer(
        vocab_size=480,
        special_tokens=["<s>", "<|endoftext|>", "<|im_start|>", "<|im_end|>"],
        initial_alphabet=tokenizers.pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    tokenizer.train_from_iterator([text for pair in stories(200) for text in pair], trainer)
    tokenizer.add_tokens(["<think>", "?\n"])
    tokenizer.post_processor = tokenizers.processors.TemplateProcessing(
        single="<s> $A", special_tokens=[("<s>", 0)]
    )
    return tokenizer.to_str()


def tiny_decoder(folder, family="llama", seed=0, sizes=None, template=None):
    """Save a decoder-only model in `folder`. Its tokenizer spells by bytes, and cannot pad."""
    torch.manual_seed(seed)
    sizes, template = (sizes, template) if sizes else DECODERS[family]
    tokenizer = transformers.PreTrainedTokenizerFast(
        tokenizer_object=tokenizers.Tokenizer.from_str(_byte_level_bpe()),
        bos_token="<s>",
        eos_token="<|endoftext|>",
        chat_template=template,
    )
    ids = {"bos_token_id": 0, "eos_token_id": 1, "pad_token_id": None}
    config = transformers.AutoConfig.for_model(
        family, vocab_size=len(tokenizer) + 4, initializer_range=0.3, **ids | sizes
    )
    transformers.AutoModelForCausalLM.from_config(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return str(folder)


@cache
def tiny_tokenizer():
    tokenizer = tokenizers.Tokenizer(tokenizers.models.BPE(unk_token="<unk>"))
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.Metaspace()
    tokenizer.decoder = tokenizers.decoders.Metaspace()
    trainer = tokenizers.trainers.BpeTrainer(
        vocab_size=240,
        special_tokens=["<pad>", "</s>", "<unk>", "<s>"],
        initial_alphabet=[*string.ascii_letters, *string.digits, *".,'#-$%"],
        show_progress=False,
    )
    tokenizer.train_from_iterator([text for pair in stories(200) for text in pair], trainer)
    tokenizer.post_processor = tokenizers.processors.TemplateProcessing(
        single="$A </s>", special_tokens=[("</s>", 1)]
    )
    names = {"pad_token": "<pad>", "eos_token": "</s>", "unk_token": "<unk>", "bos_token": "<s>"}
    return transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer, **names)


def tiny_backbone(folder, kind="t5", seed=0):
    """Save one in `folder`. Its output layer is a little wider than its tokenizer, as T5's is."""
    if kind in DECODERS:
        return tiny_decoder(folder, kind, seed)
    torch.manual_seed(seed)
    tokenizer, (family, sizes) = tiny_tokenizer(), KINDS[kind]
    ids = {"pad_token_id": 0, "eos_token_id": 1, "decoder_start_token_id": 0}
    config = transformers.AutoConfig.for_model(family, vocab_size=len(tokenizer) + 4, **ids | sizes)
    network = transformers.AutoModelForSeq2SeqLM.from_config(config)
    if kind == "flan":
        network.lm_head.weight = torch.nn.Parameter(torch.randn_like(network.lm_head.weight) / 4)
    if kind == "t5":  # or it would only ever repeat the padding that it starts from
        network.shared.weight.data[0] /= 100
    if kind == "bart":
        network.generation_config.forced_bos_token_id = 3
    network.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return str(folder)


def random_backbone(kind="t5", seed=0, **settings):
    with tempfile.TemporaryDirectory() as folder:
        config = ModelConfig(backbone=tiny_backbone(folder, kind, seed), **settings)
        return Model.pretrained(folder, config, TextConfig(), DecodeConfig())

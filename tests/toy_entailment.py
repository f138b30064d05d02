"""A tiny random entailment model, and a stand-in for one that needs no torch."""

import string

LABELS = ("contradiction", "neutral", "entailment")
_SIZES = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
KINDS = {
    "deberta-v2": {
        **_SIZES,
        "intermediate_size": 32,
        "pooler_hidden_size": 16,
        "relative_attention": True,
        "position_buckets": 16,
        "pos_att_type": ["p2c", "c2p"],
        "share_att_key": True,
        "norm_rel_ebd": "layer_norm",
        "position_biased_input": False,
    },
    "bert": {**_SIZES, "intermediate_size": 32},
}


def tiny_entailment(folder, kind="deberta-v2", labels=LABELS, seed=0):
    """Save one in `folder` in half precision, as the default is, and return the folder's name."""
    import tokenizers
    import torch
    import transformers

    special = {f"{role}_token": f"[{role.upper()}]" for role in ("pad", "cls", "sep", "unk")}
    pieces = [*special.values(), *string.ascii_letters, *string.digits, *string.punctuation]
    vocabulary = {piece: index for index, piece in enumerate(pieces)}
    tokenizer = tokenizers.Tokenizer(tokenizers.models.BPE(vocabulary, [], unk_token="[UNK]"))
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
    tokenizer.post_processor = tokenizers.processors.TemplateProcessing(
        single="[CLS] $A [SEP]",
        pair="[CLS] $A [SEP] $B [SEP]",
        special_tokens=[("[CLS]", 1), ("[SEP]", 2)],
    )
    torch.manual_seed(seed)
    config = transformers.AutoConfig.for_model(
        kind,
        vocab_size=len(pieces),
        id2label=dict(enumerate(labels)),
        initializer_range=0.3,
        **KINDS[kind],
    )
    network = transformers.AutoModelForSequenceClassification.from_config(config)
    network.half().save_pretrained(folder)
    fast = transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer, **special)
    fast.save_pretrained(folder)
    return str(folder)


def entails_all(premises, hypotheses):
    """An `Entailment` that believes every headline."""
    return [0.99] * len(hypotheses)


def entails_none(premises, hypotheses):
    """An `Entailment` that believes no headline."""
    return [0.01] * len(hypotheses)

"""The surveyed systems and the parts that no preset uses, at the size of a toy."""

import torch

from nhg_core.annotation.record import Annotations
from nhg_core.models.decode_config import DecodeConfig
from nhg_core.models.folder import Model
from nhg_core.models.vocabulary import WordVocabulary
from nhg_core.text.config import TextConfig
from pipelines.settings import load_settings

NEURAL_PRESETS = (
    *("abs", "abs-plus", "abs-amr", "luong", "lvt2k", "ras-elman", "ras-lstm", "copynet"),
    *("pointer-softmax", "len-emb", "len-init", "ssnt", "asc-fsc"),
    *("rnn-context-words", "rnn-context-chars"),
)
PARTS = {
    "bow": "encoder=bow decoder=nnlm attention=none",
    "tdnn": "encoder=tdnn encoder_layers=2 window=2 attention=none decoder=lstm",
    "plain-rnn": "encoder=rnn decoder=elman inputs=word,position",
    "stacked-gru": (
        "encoder_layers=2 decoder_layers=3 attention=copy-aware output=copy length=embedding"
    ),
    "nnlm-copynet": "decoder=nnlm output=copynet encoder=tdnn amr=true batch_vocabulary=4",
    "two-way-ssnt": "system=ssnt",
}
NEURAL = (*NEURAL_PRESETS, *PARTS)


def settings_of(name, *changes):
    parts = [f"model.{part}" for part in PARTS.get(name, "").split()]
    return load_settings("survey" if parts else name, None, [*parts, *changes])


def annotations_of(text):
    """Invented ones: a capital makes a name, and each word hangs from an earlier one."""
    words = [word.strip("<>,.") or "mark" for word in text.split()]

    def graph(position):
        below = (child for child in (2 * position + 1, 2 * position + 2) if child < len(words))
        edges = "".join(f" :ARG{child % 2} {graph(child)}" for child in below)
        return f"(v{position} / {words[position]}{edges})"

    return Annotations(
        pos=" ".join("NNP" if word.istitle() else ("NN", "VB")[len(word) % 2] for word in words),
        ner=" ".join("GPE" if word.istitle() else "O" for word in words),
        amr=graph(0),
    )


def source_of(model, text, wanted_bytes=9):
    return model.encode_source(text, None, annotations_of(text), wanted_bytes)


def random_system(name, *changes, words=("a", "bb", "cccc"), seed=0, scale=2.0):
    torch.manual_seed(seed)
    sizes = ["model.embedding_size=6", "model.hidden_size=8", "model.encoder_size=4"]
    config = settings_of(name, *sizes, *changes).model
    model = Model.build(config, WordVocabulary(words), TextConfig(), DecodeConfig())
    with torch.no_grad():
        for weight in model.network.parameters():
            weight *= scale
    model.network.eval()
    return model


def first_step(model, source):
    network = model.network
    encoding = network.encode_sources([source])
    return network.step(
        encoding, network.init_state(encoding, 1), torch.zeros(1, 1, dtype=torch.long)
    )

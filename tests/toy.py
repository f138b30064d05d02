"""Invented news, small random networks and a brute-force view of them."""

import csv
import itertools
import json
import random
from collections import Counter

import pyarrow as pa
import pyarrow.parquet as pq
import torch

from nhg_core.corpus.format import CORPUS
from nhg_core.models.config import ModelConfig
from nhg_core.models.decode_config import DecodeConfig
from nhg_core.models.folder import Model
from nhg_core.models.interface import pad
from nhg_core.models.vocabulary import EOS_ID, WordVocabulary
from nhg_core.text.config import TextConfig
from nhg_core.text.tokenise import UNK, normalise, split_tokens

CPU = torch.device("cpu")

ARCHITECTURES = {
    "paper": {"encoder": "gru", "decoder": "gru", "attention": "bahdanau"},
    "small": {
        "encoder": "lstm",
        "decoder": "lstm",
        "attention": "copy-aware",
        "output": "copy",
        "tie_embeddings": True,
    },
    "one-way-lstm-copy": {
        "encoder": "lstm",
        "bidirectional": False,
        "decoder": "lstm",
        "attention": "bahdanau",
        "output": "copy",
    },
    "one-way-gru": {"bidirectional": False, "attention": "copy-aware"},
}

BACKBONES = ("t5", "flan", "bart", "pegasus", "gpt2", "llama", "gemma2")  # of toy_backbones.py

TOWNS = ["Arlow", "Brenn", "Calder", "Dunmere", "Eskby", "Farrow", "Glenholt", "Harn"]
VERBS = {"opened": "opens", "closed": "closes", "sold": "sells", "painted": "paints"}
THINGS = ["bridge", "library", "harbour", "school", "market", "tunnel", "museum", "ferry"]
DAYS = ["Monday", "Tuesday", "Friday", "Sunday"]
OPENINGS = ["The town of", "The council of", "After a long debate the mayor of", "Nearby"]
AGES = ["old", "new", "small", "famous", "only"]


def stories(count, seed=0):
    """Distinct (sentence, headline) pairs, as tokens. The headline follows from the sentence."""
    choices = list(itertools.product(OPENINGS, TOWNS, VERBS, AGES, THINGS, DAYS))
    return [
        (
            f"{start} {town} {verb} its {age} {thing} on {day} , officials said .",
            f"{town} {VERBS[verb]} {thing}",
        )
        for start, town, verb, age, thing, day in random.Random(seed).sample(choices, count)
    ]


def write_articles(file, count=300):
    with file.open("w", newline="", encoding="utf-8") as stream:
        rows = [
            (
                f"{title} on {text.split()[-5]}",
                text.replace(" ,", ",").replace(" .", ". More soon."),
            )
            for text, title in stories(count)
        ]
        csv.writer(stream).writerows([("title", "text"), *rows])
    return str(file)


def write_corpus(folder, text=None, duc2003=None, annotate=None, **splits):
    text = text or TextConfig()
    with CORPUS.publishing(str(folder)) as staging:
        for name, pairs in splits.items():
            sources, headlines = zip(*pairs, strict=True)
            columns = {
                "id": [f"{name}-{row}" for row in range(len(pairs))],
                "source": [normalise(source, text) for source in sources],
                "headline": [normalise(headline, text) for headline in headlines],
                "source_written": sources,
                "headline_written": headlines,
            }
            if annotate:
                notes = [annotate(source)._asdict() for source in sources]
                columns |= {key: [note[key] for note in notes] for key in notes[0] if notes[0][key]}
            (staging / name).mkdir()
            pq.write_table(pa.table(columns), staging / name / "0.parquet")
        if duc2003:
            (staging / "duc").mkdir()
            lines = [json.dumps({"source": s, "references": [h] * 4}) for s, h in duc2003]
            (staging / "duc" / "duc2003.jsonl").write_text("\n".join(lines) + "\n")
        kept = {name: len(pairs) for name, pairs in splits.items()}
        counts = {"read": sum(kept.values()), "kept": kept, "dropped": {}}
        fields = {"fingerprint": "toy", "text": text.model_dump(), "settings": {}, "counts": counts}
        CORPUS.write_manifest(staging, fields)
    return str(folder)


def counted_vocabulary(texts, size):
    """The most frequent words of normalised texts, counted plainly; ties go by spelling."""
    counts = Counter(word for text in texts for word in split_tokens(text) if word != UNK)
    return WordVocabulary(sorted(counts, key=lambda word: (-counts[word], word))[: size - 2])


def random_model(architecture="small", words=("a", "bb", "cccc"), seed=0, scale=4.0, text=None):
    """`scale` sharpens the distributions, so that the best headline is not always the shortest."""
    if architecture in BACKBONES:
        from tests.toy_backbones import random_backbone

        return random_backbone(architecture, seed)
    torch.manual_seed(seed)
    config = ModelConfig(embedding_size=6, hidden_size=8, **ARCHITECTURES[architecture])
    model = Model.build(config, WordVocabulary(words), text or TextConfig(), DecodeConfig())
    with torch.no_grad():
        for weight in model.network.parameters():
            weight *= scale
    model.network.eval()
    return model


def without_attention(model):
    """Make the model's network give no attention weights."""
    step = model.network.step
    model.network.step = lambda *arguments: step(*arguments)._replace(attention=None)
    return model


def every_headline(model, source, lengths):
    """The ids of each headline of these lengths that the network can write, with its end mark."""
    words = {*range(EOS_ID + 1, len(model.vocabulary)), *(source.ids * model.network.copies)}
    return [(*ids, EOS_ID) for n in lengths for ids in itertools.product(sorted(words), repeat=n)]


def log_probs_of(model, source, headlines):
    encoding = model.network.encode(pad([source.ids], CPU))
    return model.network.score(encoding, pad(headlines, CPU)[None]).sum(dim=-1)[0]


def gradient(model):
    """The network's whole gradient as one vector. Clears it."""
    flat = torch.cat([weight.grad.flatten() for weight in model.network.trained_weights().values()])
    model.network.zero_grad()
    return flat

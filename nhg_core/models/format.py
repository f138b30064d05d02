"""What a model folder holds. Reading its manifest needs no torch."""

from nhg_core.storage.folders import FolderFormat

WEIGHTS = "weights.safetensors"
VOCABULARY = "vocabulary.json"
BACKBONE = "backbone"  # in place of those two, as transformers saves a model
TENSORBOARD = "tensorboard"
TRAINED_ON = "trained-on.bin"  # hashes of the articles that it or an ancestor learnt from

MODEL = FolderFormat(
    "model",
    version=1,
    entries=frozenset({WEIGHTS, VOCABULARY, BACKBONE, TENSORBOARD, TRAINED_ON}),
    extras=frozenset({TENSORBOARD, TRAINED_ON}),
)

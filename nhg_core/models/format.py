"""What a model folder holds. Reading its manifest needs no torch."""

from nhg_core.storage.folders import FolderFormat

WEIGHTS = "weights.safetensors"
VOCABULARY = "vocabulary.json"
BACKBONE = "backbone"  # in place of those two, as transformers saves a model
TENSORBOARD = "tensorboard"

MODEL = FolderFormat(
    "model", version=1, entries=frozenset({WEIGHTS, VOCABULARY, BACKBONE, TENSORBOARD})
)

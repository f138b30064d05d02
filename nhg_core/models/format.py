"""What a model folder holds. Reading its manifest needs no torch."""

import json

from nhg_core.corpus.overlap import NO_HASHES, Hashes, from_bytes
from nhg_core.logs import log
from nhg_core.storage.folders import FolderFormat, file_system, reaching

WEIGHTS = "weights.safetensors"
VOCABULARY = "vocabulary.json"
BACKBONE = "backbone"  # in place of those two, as transformers saves a model
ENTAILMENT = "entailment"  # the model of the support score, in the same form
SPELLINGS = "spellings.json"  # the usual case of the corpus's words, under general rules
TENSORBOARD = "tensorboard"
TRAINED_ON = "trained-on.bin"  # hashes of the articles that it or an ancestor learnt from
TUNING_RECIPE = "tuning_recipe"  # in the manifest: a digest of what the model was tuned with

MODEL = FolderFormat(
    "model",
    version=1,
    entries=frozenset(
        {WEIGHTS, VOCABULARY, BACKBONE, ENTAILMENT, SPELLINGS, TENSORBOARD, TRAINED_ON}
    ),
    extras=frozenset({TENSORBOARD, TRAINED_ON}),
)


def read_words(model_url: str) -> list[str]:
    """Read a model's words, commonest first. A backbone has none."""
    fs, path = file_system(model_url)
    with reaching("read", model_url):
        file = f"{path}/{VOCABULARY}"
        return list(json.loads(fs.cat_file(file))) if fs.isfile(file) else []


def read_trained_on(model_url: str) -> Hashes:
    """Read the sorted hashes of the articles that a model or its ancestors learnt from."""
    MODEL.read_manifest(model_url)
    fs, path = file_system(model_url)
    # A registry keeps the list beside a version's model folder too.
    with reaching("read", model_url):
        for folder in (path, path.rpartition("/")[0]):
            if fs.isfile(file := f"{folder}/{TRAINED_ON}"):
                return from_bytes(fs.cat_file(file), model_url)
    log.warning("%s has no record of the articles that it was trained on", model_url)
    return NO_HASHES

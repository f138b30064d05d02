"""A corpus that was exported to parallel text: what its folder holds, and reading it back."""

from dataclasses import replace

from data_prep.config import DataConfig
from data_prep.corpora.base import RawCorpus
from data_prep.corpora.parallel import open_parallel_files
from data_prep.readers.listing import list_files
from nhg_core.corpus.format import DUC_FOLDER
from nhg_core.errors import InputError
from nhg_core.storage.folders import FolderFormat
from nhg_core.text.config import TextConfig

STEMS = {"train": "train", "validation": "valid", "test": "test"}  # of each split's files
SUFFIXES = {"source": "src", "headline": "tgt"}
REFERENCES, VOCABULARY = "references", "vocabulary"

_PAIR_FILES = {f"{stem}.{suffix}" for stem in STEMS.values() for suffix in SUFFIXES.values()}

EXPORT = FolderFormat(
    "parallel text",
    version=1,
    entries=frozenset({*_PAIR_FILES, REFERENCES, VOCABULARY, DUC_FOLDER}),
)


def open_exported(url: str, config: DataConfig) -> RawCorpus:
    """Open an export's pairs, with the text settings of the corpus that they came from."""
    try:
        text = TextConfig.model_validate(EXPORT.read_manifest(url).get("text"))
    except ValueError:
        raise InputError(f"the manifest of {url} is damaged: export the corpus again") from None
    files = [file for file in list_files(url) if file.rpartition("/")[2] in _PAIR_FILES]
    known = {"tokenized": True, "language": text.language, "encoding": "utf-8"}
    raw = open_parallel_files(files, config.model_copy(update=known))
    # The corpus had no overlap. With <unk> for their names, distinct stories now look alike.
    return replace(raw, text=text, policy=replace(raw.policy, drop_overlap=False))

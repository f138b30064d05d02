"""The model that a stage begins with: a new one, or one that was trained before."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, cast

import torch

from nhg_core.corpus.evaluation_set import spread
from nhg_core.corpus.reading import Corpus
from nhg_core.errors import InputError
from nhg_core.models.backbone.caveats import NOTE_KEY
from nhg_core.models.backbone.source import split_revision
from nhg_core.models.counts import CorpusStatistic
from nhg_core.models.folder import Model, load_model
from nhg_core.models.vocabulary import Source, WordVocabulary
from nhg_core.training.batches import make_pair
from nhg_core.training.config import TrainingConfig
from nhg_core.training.memory import check_network_fits

if TYPE_CHECKING:
    from nhg_core.models.backbone.network import Backbone
    from nhg_core.models.backbone.subwords import SubwordVocabulary

_PAIRS_TO_CHECK = 100
_PAIRS_TO_COUNT = 200_000
_MOST_UNREADABLE = 0.1


def cold_start(
    words: list[str], corpus: Corpus, config: TrainingConfig, device: torch.device
) -> Model:
    vocabulary = WordVocabulary(words)
    check_network_fits(config.model, vocabulary, device)
    model = Model.build(config.model, vocabulary, corpus.text, config.decode)
    for part in model.network.modules():
        if isinstance(part, CorpusStatistic):
            part.count(_counted_sources(model, corpus))
    return model.to(device)


def _counted_sources(model: Model, corpus: Corpus) -> Iterator[Source]:
    rows, _ = corpus.training_data(validation_size=1)
    rows = rows.select_columns(["source_written", "headline_written"])
    for block in rows.select(spread(len(rows), _PAIRS_TO_COUNT)).iter(1_000):
        yield from (make_pair(model, *texts).source for texts in zip(*block.values(), strict=True))


def pretrained_start(
    name: str, corpus: Corpus, config: TrainingConfig, device: torch.device
) -> Model:
    model = Model.pretrained(name, config.model, corpus.text, config.decode)
    rows, _ = corpus.training_data(validation_size=1)
    texts = list(map(model.tokens, rows[spread(len(rows), _PAIRS_TO_CHECK)]["source_written"]))
    share = cast("SubwordVocabulary", model.vocabulary).unreadable_share(texts)
    if share > _MOST_UNREADABLE:
        raise InputError(
            f"the backbone {name} cannot read this corpus: its tokenizer lacks {share:.0%} of the "
            "characters. Choose one that was pretrained on the corpus's language"
        )
    # Having learnt from lower case alone, it would take a cased article for another task.
    if all(word == word.lower() for words in texts for word in words):
        model.config = model.config.model_copy(update={"lowercase": True})
    repository, commit = split_revision(name)
    model.config = model.config.model_copy(update={"backbone": repository})
    record = {"name": repository, "note": _note(model)} | ({"commit": commit} if commit else {})
    model.origin = {"backbone": record}
    return model.to(device)


def warm_start(url: str, corpus: Corpus, config: TrainingConfig, device: torch.device) -> Model:
    model = load_model(url, device)
    theirs = model.text.model_dump()
    for key, value in corpus.text.model_dump().items():
        if theirs[key] != value:
            raise InputError(
                f"the model {url} reads text with {key}={theirs[key]}, "
                f"but the corpus {corpus.url} has {key}={value}"
            )
    model.decode = config.decode
    if record := model.origin.get("backbone"):
        record["note"] = record.get("note") or _note(model)
    return model


def _note(model: Model) -> str | None:
    return getattr(cast("Backbone", model.network).transformer.config, NOTE_KEY, None)

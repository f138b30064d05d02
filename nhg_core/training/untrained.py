"""A backbone as a model folder before any training: where MLE starts, and what it must beat."""

from typing import TYPE_CHECKING, cast

import torch

from nhg_core import __version__
from nhg_core.corpus.evaluation_set import evenly_spaced_rows
from nhg_core.corpus.overlap import NO_HASHES, to_bytes
from nhg_core.corpus.reading import Corpus, open_corpus
from nhg_core.errors import InputError
from nhg_core.models.backbone.languages import check_language
from nhg_core.models.backbone.prompt import Prompt
from nhg_core.models.backbone.source import pinned, split_revision
from nhg_core.models.entailment import EntailmentModel
from nhg_core.models.folder import Model, save_model
from nhg_core.models.format import MODEL, TRAINED_ON
from nhg_core.models.interface import HOST
from nhg_core.models.pretrained import untrained_origin, with_own_prompt
from nhg_core.training.config import TrainingConfig

if TYPE_CHECKING:
    from nhg_core.models.backbone.tokenizer import SubwordVocabulary

_PAIRS_TO_CHECK = 100
_MAX_UNREADABLE = 0.1


def pretrained_start(corpus: Corpus, config: TrainingConfig, device: torch.device) -> Model:
    """The backbone of `config`, set up for a corpus that its tokenizer is known to read."""
    name, settings, language = config.model.backbone or "", config.model, corpus.text.language
    if settings.as_written:
        check_language(name, language)
    model = Model.pretrained(name, settings, corpus.text, config.decode).for_tokens()
    rows, _ = corpus.training_data(validation_size=1)
    sample = rows[evenly_spaced_rows(len(rows), _PAIRS_TO_CHECK)]["source_written"]
    texts = list(map(model.tokens, sample))
    share = cast("SubwordVocabulary", model.vocabulary).unreadable_share(texts)
    if share > _MAX_UNREADABLE:
        raise InputError(
            f"the backbone {name} cannot read this corpus: its tokenizer lacks {share:.0%} of the "
            "characters. Choose one that was pretrained on the corpus's language"
        )
    # Words between spaces are no unit for a language that has none.
    as_written = settings.as_written and corpus.has_texts and language.has_spaces
    entailment = settings.entailment if as_written and language.has_english_rules else None
    # Having learnt from lower case alone, it would take a cased article for another task.
    is_lower = all(word == word.lower() for words in texts for word in words)
    model = model.changed(
        backbone=split_revision(name)[0],
        as_written=as_written,
        entailment=entailment and split_revision(entailment)[0],
        lowercase=settings.lowercase or (is_lower and not as_written),
    )
    model.entailment = EntailmentModel.load(entailment) if entailment else None
    model.origin = untrained_origin(name, model)
    return model.to(device)


def write_untrained(corpus_url: str, out: str, config: TrainingConfig) -> None:
    """Write the model folder of the backbone that training on this corpus would start from."""
    settings = config.model.model_copy(update={"backbone": pinned(config.model.backbone or "")})
    with open_corpus(corpus_url) as corpus, MODEL.publishing(out) as folder:
        model = pretrained_start(corpus, config.model_copy(update={"model": settings}), HOST)
        if Prompt(model.config.prompt).has_length:  # which means nothing to it yet
            model = with_own_prompt(model)
        model.origin.corpus, model.origin.code_version = corpus.manifest.fingerprint, __version__
        (folder / TRAINED_ON).write_bytes(to_bytes(NO_HASHES))
        save_model(model, folder)

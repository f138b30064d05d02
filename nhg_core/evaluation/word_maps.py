"""For a few examples, the article's words that each word of the listed headline drew on."""

from collections.abc import Sequence
from typing import NamedTuple

from nhg_core.corpus.evaluation_set import EvaluationSet
from nhg_core.logs import log
from nhg_core.models.format import MODEL
from nhg_core.models.origin import read_origin
from nhg_core.text.config import TextConfig
from nhg_core.text.language import Language
from nhg_core.text.tokenise import UNK, normalise, split_tokens, tokenise, tokenise_benchmark

# Evaluation gets a light node, and a step that is killed for its memory cannot fall back.
_MOST_PARAMETERS = 300_000_000
_MOST_SOURCE_WORDS = 400
_FOLDED = TextConfig()


class WordMap(NamedTuple):
    """The weight that each word of a headline gave each word of its article."""

    kind: str  # "attention" or "copy"
    source: list[str]
    headline: list[str]
    weights: list[list[float]]  # (headline, source)


def word_maps(model_url: str, items: EvaluationSet, headlines: Sequence[str]) -> list[WordMap]:
    """A map for each headline: attention where the model writes it again, and else a copy map."""
    attentions: list[WordMap | None] = [None] * len(headlines)
    if is_cheap_to_run(model_url):
        try:
            attentions = _attention(model_url, items, headlines)
        except Exception as error:  # no picture is worth losing a finished run for
            log.warning("evaluate: showing copy maps, since the model cannot run here: %s", error)
    sources = items.written or items.sources
    if items.is_as_written:
        text = TextConfig(language=items.language, version=2)
        sources, headlines = ([tokenise(one, text) for one in own] for own in (sources, headlines))
    return [
        _shortened(attention or copy_map(source, headline, items.language))
        for attention, source, headline in zip(attentions, sources, headlines, strict=True)
    ]


def copy_map(source: str, headline: str, language: Language) -> WordMap:
    """A map that shares each headline word evenly among the positions where the article has it."""
    by_character = TextConfig(language=language, unit="characters", version=2)
    article, words = (
        split_tokens(tokenise_benchmark(line, by_character) if not language.has_spaces else line)
        for line in (source, headline)
    )
    keys = [normalise(word, _FOLDED) for word in article]
    matches = ([key == normalise(word, _FOLDED) != UNK for key in keys] for word in words)
    weights = [[is_same / max(sum(row), 1) for is_same in row] for row in matches]
    return WordMap("copy", article, words, weights)


def is_cheap_to_run(model_url: str) -> bool:
    """Whether evaluation may load a model that has weights, to run it on a few examples."""
    origin, config = read_origin(model_url), MODEL.read_manifest(model_url).get("model", {})
    # A printed headline is chosen among checked candidates, which takes too long to do again.
    is_checking = config.get("as_written") or config.get("entailment")
    return origin.is_trained and origin.parameters <= _MOST_PARAMETERS and not is_checking


def _attention(
    model_url: str, items: EvaluationSet, headlines: Sequence[str]
) -> list[WordMap | None]:
    from nhg_core.generation.attention_map import attention_maps
    from nhg_core.generation.headline_generator import HeadlineGenerator, as_scored
    from nhg_core.models.folder import load_model
    from nhg_core.models.interface import HOST

    model = load_model(model_url, HOST)
    config = model.decode.for_protocol(items.protocol)
    # The whole beam, since other hardware may have ranked two close candidates the other way.
    generator = HeadlineGenerator(model, config, config.beam)
    beams = generator.from_tokenized(items.written or items.sources, annotations=items.annotations)
    maps: list[WordMap | None] = []
    for beam, listed in zip(beams, headlines, strict=True):
        same = [ranked for ranked in beam if as_scored([ranked.headline], model, items) == [listed]]
        maps.append(WordMap("attention", *attention_maps(model, same[:1])[0]) if same else None)
    return maps


def _shortened(word_map: WordMap) -> WordMap:
    weights = [row[:_MOST_SOURCE_WORDS] for row in word_map.weights]
    return word_map._replace(source=word_map.source[:_MOST_SOURCE_WORDS], weights=weights)

"""Which constraints a search has: those of print, or those of benchmark text."""

import re
from functools import partial
from itertools import islice

from nhg_core.decoding import fact_rules, text_rules
from nhg_core.decoding.constraints import Constraint, SearchRequest
from nhg_core.decoding.length_mask import WholeWithinLimit
from nhg_core.decoding.word_rules import Avoid, Forms, Ids, Include
from nhg_core.generation.batch_search import SearchRules
from nhg_core.generation.options import Wording
from nhg_core.models.backbone.prompt import wanted_length
from nhg_core.models.backbone.replies import ReplyVocabulary
from nhg_core.models.decode_config import DecodeConfig
from nhg_core.models.folder import Model
from nhg_core.models.vocabulary import Source
from nhg_core.text.detokenise import detokenise
from nhg_core.text.dictionary import is_ordinary
from nhg_core.text.tokenise import normalise, tokenise_headline

_RANGE_BYTES = 5  # by which fixRng may fall short
_BEAM_TO_FIT = 12  # for an article whose first search gave no headline within the limit
_WORDS_FOR_LANGUAGE = 100
_OVER_THE_USUAL, _LONG_WORD = 15, 8  # characters


def rules_for_benchmarks(model: Model, config: DecodeConfig) -> SearchRules:
    """The rules for benchmark text, which are only those that the settings ask for."""
    with_digits = model.text.model_copy(update={"mask_digits": False})

    def join(tokens: list[str]) -> str:
        return normalise(model.separator.join(tokens), with_digits)

    hard, soft = _byte_rules(config)
    return SearchRules(join, is_printed=False, hard=hard, soft=soft + _repeat_rules(model, config))


def rules_for_print(model: Model, config: DecodeConfig, wording: Wording) -> SearchRules:
    """The rules for a headline that people will read."""
    language, as_written, in_pieces = (
        model.text.language,
        model.config.as_written,
        _in_pieces(model),
    )
    has_limit = config.max_bytes is not None or config.max_chars is not None
    ending = text_rules.NoDanglingEnd(has_limit, language)
    is_filled = config.max_bytes is not None and config.length_control != "limit"
    hard, soft = _byte_rules(config) if is_filled else ([], [])
    whole = is_whole(model, config)
    if whole or config.max_chars:
        hard.append(WholeWithinLimit(config.max_chars, config.max_bytes))
    if as_written and not has_limit:
        soft += _usual_limit(model, config)
    (hard if whole else soft).append(ending)
    if whole and as_written:
        hard.append(text_rules.NoUnfinishedEnd(language))
    (hard if whole and as_written else soft).extend(_repeat_rules(model, config))

    hard += [
        text_rules.NoPlaceholders(as_written),
        text_rules.OnlyArticleNumbers(language, in_pieces),
        fact_rules.OnlyArticleQuotations(in_pieces),
    ]
    if language.has_spaces:
        hard.append(fact_rules.WholeDoubledNames(in_pieces))
    else:
        hard.append(text_rules.OnlyArticleLatinWords())
    if _writes_english(model):
        is_doubtful = model.vocabulary.is_subword and model.text.version == 1
        hard.append(fact_rules.OnlyArticleNames(in_pieces, is_doubtful))
        hard.append(fact_rules.WholeAmounts(in_pieces, bare_dollars=as_written))
        # A chat model insists on title case until it has learnt otherwise, and copies well in it.
        is_reply = isinstance(model.vocabulary, ReplyVocabulary)
        if as_written and (model.origin.has_learnt or not is_reply):
            soft.append(fact_rules.SentenceCase(in_pieces))

    if as_written:
        wording = Wording(*(tuple(map(model.vocabulary.readable, phrases)) for phrases in wording))
    beams = 1
    if wording.avoid:
        hard.append(Avoid(wording.avoid, in_pieces))
    if wording.include:
        hard.append(include := Include(wording.include, partial(_spellings, model)))
        beams = include.beams
    join = " ".join if as_written else partial(detokenise, config=model.text)
    retry_beam = _BEAM_TO_FIT if whole else 0
    # Without a limit, what fails is nearly always the usual length, and no wider beam is needed.
    relaxes_first = as_written and not has_limit
    return SearchRules(
        join,
        True,
        hard,
        soft,
        retry_beam,
        beams,
        keeps_min_words=as_written,
        relaxes_first=relaxes_first,
    )


def search_request(
    model: Model, config: DecodeConfig, source: Source, article: str, is_printed: bool
) -> SearchRequest:
    """One source with the limits that the settings give it. The rules of print read `article`."""
    ends_at_max_bytes = config.max_bytes is not None and config.length_control != "limit"
    return SearchRequest(
        source,
        model.vocabulary,
        config.min_words,
        config.max_words * model.text.language.tokens_per_word,
        article,
        ends_at_max_bytes,
        must_fill=ends_at_max_bytes and config.length_control == "fixlen",
        keeps_every_end=is_printed and is_whole(model, config),
    )


def is_whole(model: Model, config: DecodeConfig) -> bool:
    """Whether printed headlines may end only where the network would end them."""
    if config.max_bytes is not None:
        return config.length_control == "limit"
    return config.max_chars is not None or model.config.as_written


def _byte_rules(config: DecodeConfig) -> tuple[list[Constraint], list[Constraint]]:
    """The hard constraints, and the soft ones, of a search that is steered to `max_bytes`."""
    if config.max_bytes is None:
        return [], []
    least = text_rules.MinBytes(config.max_bytes - _RANGE_BYTES)
    soft: list[Constraint] = [least] if config.length_control == "fixrng" else []
    return [text_rules.MaxBytes(config.max_bytes)], soft


def _usual_limit(model: Model, config: DecodeConfig) -> list[Constraint]:
    """With no limit, a backbone's likeliest headline is often its article's first sentence."""
    limit = (wanted_length(model.config, config, model.origin) or 0) + _OVER_THE_USUAL
    return [WholeWithinLimit(limit, None)] if config.min_words * _LONG_WORD <= limit else []


def _repeat_rules(model: Model, config: DecodeConfig) -> list[Constraint]:
    if config.allow_repeats:
        return []
    return [text_rules.no_repeats(model.text.language, _in_pieces(model))]


def _in_pieces(model: Model) -> bool:
    return model.vocabulary.is_subword or not model.text.language.has_spaces


def _writes_english(model: Model) -> bool:
    """Text settings of version 1 call any language but Chinese English, so its words decide."""
    text, vocabulary = model.text, model.vocabulary
    if not text.language.has_english_rules or vocabulary.is_subword or text.version > 1:
        return text.language.has_english_rules
    words = list(islice(filter(str.isalpha, vocabulary.entries()), _WORDS_FOR_LANGUAGE))
    return 2 * sum(map(is_ordinary, words)) > len(words)


def _spellings(model: Model, phrase: str, request: SearchRequest) -> list[Forms]:
    """The ids of a phrase as it was given, and in the cases that a headline may want it."""
    match = re.search(rf"(?<!\w){re.escape(phrase)}(?!\w)", request.article, re.IGNORECASE)
    in_article = match[0] if match and not match[0].isupper() else phrase
    forms = dict.fromkeys([in_article, phrase, in_article[:1].upper() + in_article[1:]])
    copy_from = request.source if model.network.copies else None

    def ids_of(text: str) -> Ids:
        written = text if model.config.as_written else tokenise_headline(text, model.text)
        return tuple(model.vocabulary.encode_target(model.tokens(written), copy_from)[:-1])

    def forms_of(text: str) -> Forms:
        first, word, both = ids_of(text), ids_of("a"), ids_of(f"a {text}")
        is_apart = model.vocabulary.is_subword and both[: len(word)] == word != both
        return Forms(first, both[len(word) :] if is_apart else first)

    return [each for each in dict.fromkeys(map(forms_of, forms)) if each.first]

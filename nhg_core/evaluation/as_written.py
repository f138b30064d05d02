"""Examples for people to read: from the tokens that are scored back to text as it is written."""

import re
from collections.abc import Sequence

from nhg_core.checks.content_words import readable
from nhg_core.corpus.evaluation_set import EvaluationSet
from nhg_core.text.config import TextConfig
from nhg_core.text.detokenise import detokenise
from nhg_core.text.language import Language
from nhg_core.text.postprocess import PostProcessor
from nhg_core.text.tokenise import UNK, normalise, split_tokens

_SOME_NUMBER = "[number]"  # for a masked one that the article does not have
_PART = re.compile(r"[#0-9]+(?:[.,][#0-9]+)*|[^\W\d]+|[$%£€]")
_UNK_IN_ANY_CASE = re.compile(UNK, re.IGNORECASE)
_MASKED = TextConfig()
_CHARACTERS_READ = 5_000
_MOST_NAMED = 3  # numbers that a mask may stand for


def written_articles(items: EvaluationSet) -> list[str]:
    """Each article as written or, where the corpus has only its tokens, those joined again."""
    if items.is_as_written:
        return items.sources
    return items.texts or [joined(text, items.language) for text in items.written or items.sources]


def written_references(items: EvaluationSet) -> list[tuple[str, ...]]:
    """Each article's references, likewise."""
    if items.is_as_written or items.protocol == "duc":  # DUC's were never tokenised
        return items.references
    if items.reference_texts:
        return [(text,) for text in items.reference_texts]
    return [
        tuple(joined(unmasked(text, article), items.language) for text in texts)
        for texts, article in zip(items.references, items.written or items.sources, strict=True)
    ]


def written_headline(tokens: str, article: str, language: Language) -> str:
    """A headline that was scored as tokens, with the digits and the case of its article."""
    text = joined(unmasked(tokens, article), language)
    if not language.has_spaces:
        return text
    cased = PostProcessor(article[:_CHARACTERS_READ], language).process(text)
    return _UNK_IN_ANY_CASE.sub(UNK, cased or text)


def written_words(tokens: Sequence[str], source: Sequence[str], language: Language) -> list[str]:
    """Tokens one for one, with the digits of their source's, and marks in their usual spelling."""
    words = unmasked("\t".join(tokens), " ".join(source)).split("\t") if tokens else []
    return [joined(word, language) for word in words]


def joined(tokens: str, language: Language) -> str:
    """Tokens as text, with ordinary spaces, quotation marks and brackets."""
    if not language.has_spaces:
        return readable(tokens, language)
    return detokenise(split_tokens(tokens), TextConfig(language=language, version=2))


def unmasked(tokens: str, article: str) -> str:
    """Give each masked number, such as `#.#`, the digits of the article's number of that shape.

    Of several, it takes the one with the mask's neighbours. Where that leaves a doubt, it names
    them all, since a guess would pass for the model's own mistake.
    """
    if "#" not in tokens:
        return tokens
    written: list[str] = _PART.findall(article[:_CHARACTERS_READ])
    theirs, ours = map(_in_context, (written, _PART.findall(tokens)))
    contexts = iter(ours)

    def restored(part: re.Match[str]) -> str:
        before, shape, after = next(contexts)
        if "#" not in part[0]:
            return part[0]
        fits = [
            (number, (left == before) + (right == after))
            for number, (left, own, right) in zip(written, theirs, strict=True)
            if own == shape
        ]
        best = max((fit for _, fit in fits), default=0)
        numbers = list(dict.fromkeys(number for number, fit in fits if fit == best))
        if len(numbers) == 1:
            return numbers[0]
        return f"[{' or '.join(numbers)}]" if 0 < len(numbers) <= _MOST_NAMED else _SOME_NUMBER

    return _PART.sub(restored, tokens)


def _in_context(parts: Sequence[str]) -> list[tuple[str, str, str]]:
    """Each word or number as a model of tokens reads it, between those before and after it."""
    keys = ["", *(normalise(part, _MASKED) for part in parts), ""]
    return list(zip(keys, keys[1:], keys[2:], strict=False))

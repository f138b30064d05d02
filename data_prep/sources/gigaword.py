"""English Gigaword and Annotated Gigaword, as in section 3.2 of Ayana et al. (2017)."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from data_prep.config import DataConfig
from data_prep.records import Article, Dropped, Pair
from data_prep.sources.base import Policy, RawCorpus, text_config
from data_prep.sources.gigaword_annotations import entity_tags, tree_annotations
from data_prep.sources.gigaword_months import split_of
from data_prep.sources.gigaword_sgml import read_documents
from data_prep.sources.wire_filter import rejection, without_punctuation
from nhg_core.annotation.record import NO_ANNOTATIONS, Annotations
from nhg_core.errors import InputError
from nhg_core.text.cleaning import strip_dateline
from nhg_core.text.normalise import normalise, split_tokens
from nhg_core.text.sentences import opening, split_sentences
from nhg_core.text.tokenise import tokenise

_TREE = re.compile(r"\((?:ROOT)? ?\((?:[A-Z]+ .*)?\) ?\)$", re.DOTALL)
_LEAF = re.compile(r" ([^ \t\r\n()]+)\)")
_ENTITY = re.compile(r"&(amp|lt|gt);", re.IGNORECASE)
_CHARACTERS = {"amp": "&", "lt": "<", "gt": ">"}
_DATELINE_DASH = re.compile(r"--|_|- ")
_PARAGRAPH_BREAK = "\f"


@dataclass(frozen=True)
class Gigaword(RawCorpus):
    rush: bool  # reproduce the original scripts, accidents included
    entities: bool  # whether to read those of Annotated Gigaword

    def read(self, part: str) -> Iterator[Article | Dropped]:
        file_name = part.rpartition("/")[2]
        lent = ""  # the original keeps a headline until it meets a paragraph, in any document
        for document in read_documents(part, self.text.sentences):
            if isinstance(document, Dropped):
                yield document
                continue
            split = split_of(document.id, file_name)
            headline = lent or document.headline
            lent = headline if self.rush and not document.paragraphs else ""
            if split is None:
                yield Dropped("duc_month", document.id)
            elif document.type != "story" and not self.rush:
                yield Dropped("not_a_story", document.id)
            elif not (headline or (self.policy.keep_unlabelled and document.paragraphs)):
                yield Dropped("no_headline", document.id)
            elif not document.paragraphs:
                yield Dropped("no_text", document.id)
            else:
                body, known = _PARAGRAPH_BREAK.join(document.paragraphs), NO_ANNOTATIONS
                if self.entities and _TREE.match(body):
                    known = Annotations(ner=entity_tags(body, document.sentences))
                yield Article(document.id, headline, body, split, known)

    def provided_annotations(self) -> set[str]:
        return {"pos", "ner", "parse"} if all(map(_has_trees, self.parts)) else set()

    def annotations(self, article: Article, pair: Pair) -> Annotations:
        if not _TREE.match(article.body):
            return NO_ANNOTATIONS
        return tree_annotations(article.body, article.annotations.ner, split_tokens(pair.source))

    def extract(self, article: Article) -> Pair | str:
        if self.rush:
            source, headline = self._as_rush(article.body), self._as_rush(article.headline)
        else:
            source, headline = self._opening(article.body), self._tokens(article.headline)
        if not source:
            return "no_text"
        if article.split != "test":  # published results are on unfiltered test months
            reason = rejection(
                normalise(source, self.text),
                normalise(headline, self.text),
                rush=self.rush,
                sentences=self.text.sentences,
            )
            if reason:
                return reason
        elif self.rush and "." not in source.split(" "):
            source += " UNK"  # the original reads on into the </P> tag, an unknown word
        headline = without_punctuation(headline, rush=self.rush)
        return Pair(source, headline) if headline or not article.headline else "no_headline"

    def _tokens(self, text: str) -> str:
        if _TREE.match(text):
            return _unescape(" ".join(_LEAF.findall(text))).replace("\\/", "/")
        return tokenise(_unwrap(text), self.text)

    def _opening(self, body: str) -> str:
        if _TREE.match(body):  # a tree a line, and a sentence a tree
            return self._tokens(" ".join(body.splitlines()[: self.text.sentences]))
        paragraphs = [_unwrap(paragraph) for paragraph in body.split(_PARAGRAPH_BREAK)]
        if _DATELINE_DASH.search(paragraphs[0], 0, 100):  # rare: datelines have their own tag
            paragraphs[0] = strip_dateline(paragraphs[0])
        if len(paragraphs) == 1:
            return tokenise(opening(paragraphs[0], self.text.sentences), self.text)
        sentences = (sentence for text in paragraphs for sentence in split_sentences(text))
        return " ".join(tokenise(s, self.text) for s in islice(sentences, self.text.sentences))

    def _as_rush(self, text: str) -> str:
        """Tokens up to the first full stop, with `&` and `/` escaped as the treebank has them."""
        if _TREE.match(text):
            tokens = _LEAF.findall(text)
        else:
            tokens = []
            for sentence in split_sentences(_unwrap(text)):
                written = tokenise(sentence, self.text).replace("&", "&amp;")
                tokens += written.replace("/", "\\/").split(" ")
                if "." in tokens:
                    break
        return " ".join(tokens[: tokens.index(".") + 1] if "." in tokens else tokens)


def open_gigaword(files: list[str], config: DataConfig) -> RawCorpus:
    rush = config.recipe == "rush"
    if rush and config.sentences != 1:
        raise InputError("the rush recipe takes one sentence: leave `sentences` at 1")
    policy = Policy(
        config.min_count,
        split_origin="Gigaword's standard months",
        ledger="kept",
        keep_unlabelled=config.keep_unlabelled,
    )
    return Gigaword(
        tuple(files), text_config("en", config), policy, rush, "ner" in config.annotation_fields
    )


def _has_trees(file: str) -> bool:
    documents = (found for found in read_documents(file, 1) if not isinstance(found, Dropped))
    return next((bool(_TREE.match(d.paragraphs[0])) for d in documents if d.paragraphs), True)


def _unwrap(text: str) -> str:
    return _unescape(text.replace("\n", " "))


def _unescape(text: str) -> str:
    return _ENTITY.sub(lambda entity: _CHARACTERS[entity[1].lower()], text) if "&" in text else text

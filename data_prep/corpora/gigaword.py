"""English Gigaword and Annotated Gigaword, as in section 3.2 of Ayana et al. (2017).

The split by months, and the filter that drops pairs whose headline is not a summary, are those of
Rush et al. (2015).
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice

from data_prep.config import DataConfig
from data_prep.corpora.base import Policy, RawCorpus, text_config
from data_prep.corpora.gigaword_sgml import entity_tags, read_documents, tree_annotations
from data_prep.readers.records import Article, Dropped, Pair
from nhg_core.annotation.record import NO_ANNOTATIONS, Annotations
from nhg_core.errors import InputError
from nhg_core.text.datelines import strip_dateline
from nhg_core.text.language import ENGLISH
from nhg_core.text.sentences import opening, split_sentences
from nhg_core.text.tokenise import normalise, split_tokens, tokenise

# The held-out months of each news agency.
_VALIDATION = {
    "afp": "199406 199502 199702 200308 200506 200601 200703",
    "apw": "199606 199708 199807 200204 200205 200210 200309 200608 200907",
    "cna": "200003 200102 200504 200710 200803 200912 201005",
    "ltw": "199503 199509 199803 200310 200407 200512",
    "nyt": "199512 199704 199709 200003 200203 200205 200306 200307 201011",
    "xin": "199510 199901 199904 199908 200212 200306 200406 200407 200702",
}
_TEST = {
    "afp": "199511 199604 199703 200606 200701 200704 200811",
    "apw": "199605 199608 199707 199808 200305 200412 200506 200708 200908",
    "cna": "200103 200112 200308 200904 200910 201007 201012",
    "ltw": "200312 200605 200606 200608 200805 200906",
    "nyt": "199612 199809 199910 200305 200505 200601 200808 201004 201005",
    "xin": "199704 199802 200106 200310 200411 200511 200711 200804 200902",
}
_SPLITS = {
    (agency, month): split
    for split, table in (("validation", _VALIDATION), ("test", _TEST))
    for agency, months in table.items()
    for month in months.split()
}
_DUC_MONTHS = ("199810", "199811", "199812")  # all of DUC2004 comes from these
_EARLIER_NAMES = {"afe": "afp", "xie": "xin"}  # in DUC and in Gigaword's first edition
_NAME = re.compile(r"([a-z]{3})(?:_eng_)?(\d{6})(\d\d\.\d+)?", re.IGNORECASE)

# What editors write into the headline field. Digits are masked before these are matched.
_MARKS = """adds adv## ap attention background byline corrects dateline djlfx edits embargo
embargoed gmt grafs incorporates inserts ld-writethru ny### overline quotes recaps recasts
repetition retransmitting thruout undated update update# updates urgent writethru""".split()  # noqa: SIM905
_MARK_ANYWHERE = re.compile("|".join(_MARKS))
_MARK_AS_WORD = re.compile(rf"(?<![^\W\d_])(?:{'|'.join(_MARKS)})(?![^\W\d_])")
_NOT_A_STATEMENT = re.compile(r"\?|-[lr]rb-| (?:i|by|:|-) ")

_SOURCE_TOKENS = (11, 99)  # the upper limit is for each sentence asked for
_HEADLINE_TOKENS = (4, 49)
_SHARED_WORD_LETTERS = 4

_PUNCTUATION = ['"', "'", "''", "`", "``", "!", "?", ".", ",", "=", "-", "--", "\\/", "/", "-rrb-"]
# The original list misspells the left bracket, which therefore survives.
_RUSH_PUNCTUATION = frozenset({*_PUNCTUATION, "-llb-"})
_DEFAULT_PUNCTUATION = frozenset({*_PUNCTUATION, "-lrb-"})

_TREE = re.compile(r"\((?:ROOT)? ?\((?:[A-Z]+ .*)?\) ?\)$", re.DOTALL)
_LEAF = re.compile(r" ([^ \t\r\n()]+)\)")
_ENTITY = re.compile(r"&(amp|lt|gt);", re.IGNORECASE)
_CHARACTERS = {"amp": "&", "lt": "<", "gt": ">"}
_DATELINE_DASH = re.compile(r"--|_|- ")
_PARAGRAPH_BREAK = "\f"


@dataclass(frozen=True)
class Gigaword(RawCorpus):
    """Raw Gigaword, plain or annotated. Each file is an input shard."""

    rush: bool  # reproduce the original scripts, accidents included
    entities: bool  # whether to read the named entities of Annotated Gigaword
    encoding: str | None = None

    def read(self, shard: str) -> Iterator[Article | Dropped]:
        file_name = shard.rpartition("/")[2]
        carried_headline = ""  # the original keeps one until it meets a paragraph, in any document
        for document in read_documents(shard, self.text.sentences, self.encoding):
            if isinstance(document, Dropped):
                yield document
                continue
            split = split_of(document.id.partition(".")[0], file_name)
            headline = carried_headline or document.headline
            carried_headline = headline if self.rush and not document.paragraphs else ""
            if split is None:
                yield Dropped("duc_month", document.id)
            elif document.type != "story" and not self.rush:
                yield Dropped("not_a_story", document.id)
            elif not (headline or (self.policy.keep_unlabelled and document.paragraphs)):
                yield Dropped("no_headline", document.id)
            elif not document.paragraphs:
                yield Dropped("no_text", document.id)
            else:
                body, annotations = _PARAGRAPH_BREAK.join(document.paragraphs), NO_ANNOTATIONS
                if self.entities and _TREE.match(body):
                    annotations = Annotations(ner=entity_tags(body, document.markup))
                yield Article(document.id, headline, body, split, annotations=annotations)

    def provided_annotations(self) -> set[str]:
        has_trees = all(_has_trees(shard, self.encoding) for shard in self.input_shards)
        return {"pos", "ner", "parse"} if has_trees else set()

    def annotations(self, article: Article, pair: Pair) -> Annotations:
        if not _TREE.match(article.body):
            return NO_ANNOTATIONS
        return tree_annotations(article.body, article.annotations.ner, split_tokens(pair.source))

    def extract(self, article: Article) -> Pair | str:
        if self.rush:
            (source, text), (headline, _) = map(self._as_rush, (article.body, article.headline))
        else:
            (source, text), headline = self._opening(article.body), self._tokens(article.headline)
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
        if article.headline and not headline:
            return "no_headline"
        if not text or _TREE.match(article.headline):  # trees hold only tokens
            return Pair(source, headline)
        return Pair(source, headline, text, _one_line(_unwrap(article.headline)))

    def _tokens(self, text: str) -> str:
        if _TREE.match(text):
            return _unescape(" ".join(_LEAF.findall(text))).replace("\\/", "/")
        return tokenise(_unwrap(text), self.text)

    def _opening(self, body: str) -> tuple[str, str]:
        """The tokens of the first sentences, and their text on one line."""
        if _TREE.match(body):  # a tree a line, and a sentence a tree
            return self._tokens(" ".join(body.splitlines()[: self.text.sentences])), ""
        paragraphs = [_unwrap(paragraph) for paragraph in body.split(_PARAGRAPH_BREAK)]
        if _DATELINE_DASH.search(paragraphs[0], 0, 100):  # rare: datelines have their own tag
            paragraphs[0] = strip_dateline(paragraphs[0])
        if len(paragraphs) == 1:
            written = opening(paragraphs[0], self.text.sentences, self.text)
            return tokenise(written, self.text), written
        sentences = (
            sentence for text in paragraphs for sentence in split_sentences(text, self.text)
        )
        first = list(islice(sentences, self.text.sentences))
        return " ".join(tokenise(sentence, self.text) for sentence in first), " ".join(first)

    def _as_rush(self, text: str) -> tuple[str, str]:
        """Tokens up to the first full stop, escaped as the treebank has them, and their text."""
        sentences = []
        if _TREE.match(text):
            tokens = _LEAF.findall(text)
        else:
            tokens = []
            for sentence in split_sentences(_unwrap(text), self.text):
                sentences.append(sentence)
                written = tokenise(sentence, self.text).replace("&", "&amp;")
                tokens += written.replace("/", "\\/").split(" ")
                if "." in tokens:
                    break
        tokens = tokens[: tokens.index(".") + 1] if "." in tokens else tokens
        return " ".join(tokens), " ".join(sentences)


def open_gigaword(files: list[str], config: DataConfig) -> RawCorpus:
    """Open Gigaword's files under the recipe that the settings name."""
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
        tuple(files),
        text_config(ENGLISH, config, version=1),
        policy,
        rush,
        "ner" in config.annotation_fields,
        config.encoding,
    )


@lru_cache(maxsize=64)  # the ids of one day differ only after their full stop
def split_of(document_id: str, file_name: str) -> str | None:
    """A document's split, or None if its month is left out. An id outranks the file's name."""
    match = _NAME.match(document_id) or _NAME.match(file_name)
    if match is None:
        return "train"
    agency, month = match[1].lower(), match[2]
    if month in _DUC_MONTHS:
        return None
    return _SPLITS.get((_EARLIER_NAMES.get(agency, agency), month), "train")


def canonical_id(document_id: str) -> str | None:
    """One spelling for `XIE19990101.0001` and `XIN_ENG_19990101.0001`; None for other ids."""
    match = _NAME.fullmatch(document_id)
    if match is None or match[3] is None:
        return None
    agency = match[1].lower()
    return f"{_EARLIER_NAMES.get(agency, agency)}{match[2]}{match[3]}"


def rejection(source: str, headline: str, *, rush: bool, sentences: int | None) -> str | None:
    """Why a normalised pair is dropped, if it is. `rush` finds marks inside words: "jAPan".

    An article without a headline is judged by its source alone.
    """
    spaced = f" {source} "  # every token is between two spaces, so it needs no splitting
    if " . " not in spaced:
        return "no_full_stop"
    if (_MARK_ANYWHERE if rush else _MARK_AS_WORD).search(headline):
        return "editing_mark"
    if _NOT_A_STATEMENT.search(headline):
        return "headline_form"
    length, (shortest, longest) = source.count(" ") + 1, _SOURCE_TOKENS
    if length < shortest or (sentences and length > longest * sentences):
        return "source_length"
    if not headline:
        return None
    headline_tokens = headline.split(" ")
    if not _HEADLINE_TOKENS[0] <= len(headline_tokens) <= _HEADLINE_TOKENS[1]:
        return "headline_length"
    for token in headline_tokens:
        if len(token) >= _SHARED_WORD_LETTERS and f" {token} " in spaced:
            return None
    return "no_shared_word"


def without_punctuation(headline: str, *, rush: bool) -> str:
    """A tokenised headline without its punctuation tokens."""
    punctuation = _RUSH_PUNCTUATION if rush else _DEFAULT_PUNCTUATION
    return " ".join([token for token in headline.split(" ") if token.lower() not in punctuation])


def _has_trees(file: str, encoding: str | None) -> bool:
    documents = (
        record for record in read_documents(file, 1, encoding) if not isinstance(record, Dropped)
    )
    return next(
        (
            bool(_TREE.match(document.paragraphs[0]))
            for document in documents
            if document.paragraphs
        ),
        True,
    )


def _unwrap(text: str) -> str:
    return _unescape(text.replace("\n", " "))


def _one_line(text: str) -> str:
    return " ".join(text.split()) if "  " in text else text.strip()


def _unescape(text: str) -> str:
    return _ENTITY.sub(lambda entity: _CHARACTERS[entity[1].lower()], text) if "&" in text else text

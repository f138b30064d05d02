"""Users' own articles, in any format that `data_prep.readers` reads."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain, islice, pairwise

from data_prep.config import DataConfig
from data_prep.corpora.base import (
    Policy,
    RawCorpus,
    language_of,
    punctuation_balance,
    sample_texts,
    text_config,
)
from data_prep.corpora.news_articles import fix_encoding, is_default_data
from data_prep.corpora.parallel import benchmark_pair, benchmark_tokens
from data_prep.readers.columns import ArchiveOptions
from data_prep.readers.records import Article, Dropped, Pair
from data_prep.readers.shards import (
    find_input_shards,
    read_archive,
    shard_name,
    shard_revision,
    shard_split,
)
from data_prep.readers.tables import RECORDS_SAMPLED, RECORDS_SURVEYED
from nhg_core.text.cleaning import clean_article, shared_openings
from nhg_core.text.headlines import clean_headline, recurring_site_names
from nhg_core.text.removals import Removals
from nhg_core.text.sentences import opening
from nhg_core.text.story_start import is_fragment
from nhg_core.text.tokenise import tokenise, tokenise_headline

# Only what cannot be a sentence or a headline goes. Gigaword's filter would take most of an
# archive, whose headlines may well hold a colon or a question.
MIN_SOURCE_TOKENS = 3
MAX_SENTENCE_TOKENS = 200
MAX_HEADLINE_TOKENS = 100

_SAMPLE_CHARACTERS = 4000


@dataclass(frozen=True)
class Archive(RawCorpus):
    """A user's archive: tables with a headline and a body for each article."""

    options: ArchiveOptions
    tokenized: bool  # a copy of a benchmark, such as Hugging Face's `gigaword`
    is_default_corpus: bool = False
    site_names: frozenset[str] = frozenset()  # which recur in its first headlines
    boilerplate: frozenset[str] = frozenset()  # sentences that open several of its first articles

    @property
    def has_stories(self) -> bool:
        return not self.tokenized

    def read(self, shard: str) -> Iterator[Article | Dropped]:
        return read_archive(shard, self.options)

    def name(self, shard: str) -> str:
        return shard_name(shard)

    def revision(self, shard: str) -> str | None:
        return shard_revision(shard)

    def extract(self, article: Article) -> Pair | str:
        pair = self._pair(article)
        if isinstance(pair, str) or not (article.rejected and pair.headline):
            return pair
        if self.tokenized:
            text, tokens = "", benchmark_tokens(article.rejected, self.text)
        else:
            text = clean_headline(article.rejected, self.site_names)
            tokens = tokenise_headline(text, self.text)
        if tokens in ("", pair.headline) or tokens.count(" ") >= MAX_HEADLINE_TOKENS:
            return pair
        return pair._replace(rejected=tokens, rejected_text=text)

    def _pair(self, article: Article) -> Pair | str:
        if self.tokenized:
            return benchmark_pair(article, self)
        if self.is_default_corpus:
            article = fix_encoding(article)
        removals, sentences = Removals(), self.text.sentences
        title = clean_headline(article.headline, self.site_names, removals)
        headline = tokenise_headline(title, self.text)
        if not (headline or self.policy.keep_unlabelled):
            return "no_headline"
        repeats_rejected = article.rejected and article.body.startswith(f"{article.rejected}\n")
        above = article.rejected if repeats_rejected else title
        cleaned = clean_article(article.body, sentences, above, self.boilerplate)
        if cleaned.is_notice:
            return "notice"
        first, _, rest = cleaned.text.partition("\n\n")
        if rest and is_fragment(first):  # cleaning left it, so it opens a table or a list
            return "not_prose"
        written = opening(cleaned.text, sentences, self.text)
        if not (source := tokenise(written, self.text)):
            return "no_text"
        length = source.count(" ") + 1
        if length < MIN_SOURCE_TOKENS or (sentences and length > MAX_SENTENCE_TOKENS * sentences):
            return "source_length"
        if headline.count(" ") >= MAX_HEADLINE_TOKENS:
            return "headline_length"
        return Pair(source, headline, written, title, (*removals, *cleaned.removals))

    def provided_annotations(self) -> set[str]:
        if not self.options.graphs:
            return set()
        records = islice(chain.from_iterable(map(self.read, self.input_shards)), RECORDS_SURVEYED)
        articles = (record for record in records if isinstance(record, Article))
        return {"amr"} if any(article.annotations.amr for article in articles) else set()


def archive_options(config: DataConfig) -> ArchiveOptions:
    """The settings that the readers need."""
    shared = set(ArchiveOptions.model_fields)
    return ArchiveOptions(
        **config.model_dump(include=shared, exclude_none=True),
        graphs="amr" in config.annotation_fields,
    )


def open_archive(source: str, config: DataConfig) -> RawCorpus:
    """Open an archive, and tell from its first records its language and whether it is tokenised."""
    options = archive_options(config)
    shards = tuple(find_input_shards(source, options))
    sample = _sample(chain.from_iterable(read_archive(shard, options) for shard in shards))
    texts = sample_texts(sample)
    language = language_of(texts, config)
    text, has_splits = text_config(language, config), "train" in map(shard_split, shards)
    if not has_splits:  # with splits, Chinese is a data set like LCSTS, whose texts stay whole
        text = text.model_copy(update={"sentences": config.sentences})
    tokenized = config.tokenized
    if tokenized is None:
        tokenized = has_splits and all(map(_is_benchmark, texts)) and punctuation_balance(texts) > 0
    if tokenized and text.sentences == config.sentences:
        text = text.model_copy(update={"sentences": config.without_context().sentences})
    policy = (
        Policy(None, whole_test_sets=True)
        if tokenized
        else Policy(config.min_count, always_hold_out=True, drop_duplicates=True)
    )
    policy = replace(policy, keep_unlabelled=config.keep_unlabelled)
    archive = Archive(shards, text, policy, options, tokenized, is_default_data(source))
    if tokenized:
        return archive
    site_names = recurring_site_names([(article.headline, article.body) for article in sample])
    stories = [
        (clean_headline(article.headline, site_names), article.body)
        for before, article in pairwise([Article("", "", ""), *sample])
        # Several headlines that were tried for one story do not make it boilerplate.
        if not (article.body == before.body and (article.weight or article.rejected))
    ]
    return replace(archive, site_names=site_names, boilerplate=shared_openings(stories, text))


def _sample(records: Iterable[Article | Dropped]) -> list[Article]:
    """An archive's first articles, cut short."""
    return [
        record._replace(
            headline=record.headline[:_SAMPLE_CHARACTERS],
            body=record.body.lstrip()[:_SAMPLE_CHARACTERS],
        )
        for record in islice(records, RECORDS_SAMPLED)
        if isinstance(record, Article)
    ]


def _is_benchmark(text: str) -> bool:
    return text.replace("UNK", "") == text.replace("UNK", "").lower()

"""The steps, called without Beam and with tiny batches, against a plain version in memory."""

import hashlib
from collections import Counter
from dataclasses import dataclass

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from data_prep.corpora.base import Policy, RawCorpus
from data_prep.job import extraction, keys, selection, selector, writing
from data_prep.job.plan import JobPlan
from data_prep.readers.records import Article, Pair
from data_prep.scratch import Scratch
from nhg_core.corpus.format import SPLITS
from nhg_core.text.config import TextConfig
from tests.data_prep.samples import rows

SHARE = 0.2


@dataclass(frozen=True)
class InMemory(RawCorpus):
    articles: tuple[Article, ...]

    def read(self, shard):
        return iter(self.articles)

    def extract(self, article):
        return Pair(article.body, article.headline)


def run_steps(articles, policy, folder):
    source = InMemory(("only",), TextConfig(), policy, tuple(articles))
    job = JobPlan(source, None, False, SHARE, SHARE, Scratch(f"{folder}/scratch"), str(folder))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(extraction, "BATCH_RECORDS", 4)
        patch.setattr(selection, "SHARD_ROWS", 5)
        patch.setattr(selector, "HASHES_IN_MEMORY", 7)
        patch.setattr(keys, "BYTES_IN_MEMORY", 200)
        read = list(extraction.read_input_shard(0, job))
        batches = [done for batch in read for done in extraction.extract_pairs(batch, job)]
        shards = list(selection.select(batches[::-1], job))  # a shuffle keeps no order
        shards = [done for shard in shards for done in writing.count_words(shard, job)]
        for shard in writing.build_vocabularies(shards, job):
            list(writing.write_shard(shard, job))
    return {
        split: [(row["id"], row["source"], row["headline"]) for row in rows(folder, split)]
        for split in SPLITS
    }


def plain_version(articles, min_count):
    present = {article.split or "train" for article in articles}

    def split_of(article):
        digest = hashlib.blake2b(article.body.encode(), digest_size=8).digest()
        fraction = int.from_bytes(digest, "little") / 2**64
        held_out = "test" if fraction < SHARE else "validation" if fraction > 1 - SHARE else "train"
        return article.split or ("train" if held_out in present else held_out)

    tested = {article.body for article in articles if split_of(article) != "train"}
    kept, seen = {split: [] for split in SPLITS}, set()
    for article in articles:
        overlaps = split_of(article) == "train" and article.body in tested
        if not overlaps and (article.body, article.headline) not in seen:
            seen.add((article.body, article.headline))
            kept[split_of(article)].append(article)

    def masked(article, side):
        counts = Counter(word for a in kept["train"] for word in getattr(a, side).split())
        words = getattr(article, side).split()
        return " ".join(w if not counts or counts[w] >= min_count else "<unk>" for w in words)

    return {
        split: [(a.id, masked(a, "body"), masked(a, "headline")) for a in kept[split]]
        for split in SPLITS
    }


def texts(most):
    return st.lists(st.sampled_from("abcde"), min_size=1, max_size=most).map(" ".join)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(
    st.lists(st.tuples(texts(1), texts(3), st.sampled_from([None] * 9 + ["test"])), max_size=40),
    st.integers(1, 4),
)
def test_batched_steps_equal_the_plain_version(tmp_path_factory, records, min_count):
    articles = [Article(str(number), *record) for number, record in enumerate(records)]
    policy = Policy(min_count, always_hold_out=True, drop_duplicates=True)
    folder = tmp_path_factory.mktemp("steps")
    assert run_steps(articles, policy, folder) == plain_version(articles, min_count)


def test_the_keys_of_each_batch_are_fetched_once(tmp_path, monkeypatch):
    reads, get = Counter(), Scratch.get
    monkeypatch.setattr(Scratch, "get", lambda self, name: reads.update([name]) or get(self, name))
    articles = [
        Article(str(n), "abc"[n % 3], f"{'abcde'[n % 5]} {'x' * (n % 7)}y") for n in range(40)
    ]
    policy = Policy(1, always_hold_out=True, drop_duplicates=True)
    assert run_steps(articles, policy, tmp_path) == plain_version(articles, 1)
    assert [count for name, count in reads.items() if name.startswith("keys/")] == [1] * 10

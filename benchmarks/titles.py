"""How often a story is read from its first sentence when its title is pasted above it.

    python benchmarks/titles.py ARCHIVE [--rows 1000] [--skip 0] [--errors]

A try passes if the first sentence is the one that the body alone gives. "Plain" is the cleaning of
a corpus, which does not look for an unknown title. The last line counts the bodies with no title
above them whose first sentence differs between the two.
"""

import argparse
import textwrap
from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice

from data_prep.config import DataConfig
from data_prep.corpora.articles import open_archive
from data_prep.readers.records import Article
from nhg_core.text.cleaning import clean_article
from nhg_core.text.sentences import opening


def first_sentence(text: str, may_have_title: bool) -> str:
    return opening(clean_article(text, 1, may_have_title=may_have_title).text, 1)


def layouts(title: str, body: str) -> Iterator[tuple[str, str, str]]:
    """Each way to paste a story: its name, what stands above the body, and the body."""
    paragraphs = [line for line in body.split("\n\n") if line.strip()]
    yield "on the line above", f"{title}\n", body
    yield "an empty line between", f"{title}\n\n", body
    yield "a byline between", f"{title}\nBy Orla Venn\n", body
    yield "no empty line anywhere", f"{title}\n", "\n".join(paragraphs)
    yield "wrapped at 72", f"{title}\n", "\n\n".join(textwrap.fill(each, 72) for each in paragraphs)


def form_of(title: str) -> str:
    if title.endswith("?"):
        return "ends in ?"
    if title.endswith(tuple("\"'”’»")):
        return "ends in a quotation mark"
    if title.endswith((".", "!")):
        return "ends in . or !"
    is_sentence = any(len(word) > 4 and word.islower() for word in title.split())
    return "sentence case" if is_sentence else "title case or capitals"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("archive")
    parser.add_argument("--rows", type=int, default=1000)
    parser.add_argument("--skip", type=int, default=0)
    parser.add_argument("--errors", action="store_true")
    options = parser.parse_args()
    archive = open_archive(options.archive, DataConfig())
    records = chain.from_iterable(map(archive.read, archive.input_shards))
    articles = (record for record in records if isinstance(record, Article))
    tries, plain, found, changed = (Counter[str]() for _ in range(4))
    for article in islice(articles, options.skip, options.skip + options.rows):
        title = " ".join(article.headline.split())
        for layout, above, body in layouts(title, article.body):
            before, expected = first_sentence(body, False), first_sentence(body, True)
            got, groups = first_sentence(above + body, True), (layout, form_of(title))
            tries.update(groups)
            plain.update(groups * (first_sentence(above + body, False) == before))
            found.update(groups * (got == expected))
            changed[layout] += before != expected
            if options.errors and got != expected:
                print(f"missed, {layout}: {(above + body)[:220]!r}")
            if options.errors and before != expected:
                print(f"changed, {layout}: {body[:220]!r}")
    print(f"{'':26}{'tries':>7}{'plain':>8}{'now':>8}{'bare bodies changed':>21}")
    for group in sorted(tries, key=lambda group: group not in changed):
        shares = "".join(f"{each[group] / tries[group]:8.1%}" for each in (plain, found))
        print(f"{group:26}{tries[group]:7}{shares}{changed.get(group, ''):>21}")


if __name__ == "__main__":
    main()

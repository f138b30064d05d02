"""Puts raw news through `nhg generate`, and counts the headlines that could not be printed.

    python benchmarks/printable.py MODEL ARCHIVE... [--articles 500] [--max-bytes 60] [--show 20]

Each archive gives its first articles, up to an even share; one that has too few leaves the rest to
those after it. The checks here share no code with the search. The status is 1 if any fails.
"""

import argparse
import json
import re
import subprocess
import sys
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from data_prep.readers.articles import read_file
from data_prep.readers.columns import ArchiveOptions
from data_prep.readers.records import Article
from data_prep.readers.unpacking import open_files

_NUMBER = re.compile(r"\d+(?:[.,]\d+)*")
_PLACEHOLDER = re.compile(r"#|<unk>|\bunk\b|-[lr][rsc]b-|``|''", re.IGNORECASE)


def bodies(archive: str) -> Iterator[str]:
    """Yield the text of each article in an archive."""
    for name, stream in open_files(archive):
        if name.endswith((".sgm", ".csv", ".csv.gz", ".jsonl")):
            records = read_file(stream, name, ArchiveOptions())
            yield from (row.body for row in records if isinstance(row, Article) and row.body)


def faults(headline: str, article: str, max_bytes: int) -> dict[str, bool]:
    """Check one headline for each kind of fault."""
    return {
        "empty": not headline,
        "placeholder": bool(_PLACEHOLDER.search(headline)),
        "number not in the article": bool(
            {*_NUMBER.findall(headline)} - {*_NUMBER.findall(article)}
        ),
        "over the limit": len(headline.encode()) > max_bytes,
    }


def main() -> None:
    """Generate the headlines, and print the faulty ones and a sample of the rest."""
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("model")
    parser.add_argument("archives", nargs="+")
    parser.add_argument("--articles", type=int, default=500)
    parser.add_argument("--max-bytes", type=int, default=60)
    parser.add_argument("--show", type=int, default=20)
    options = parser.parse_args()
    articles: list[str] = []
    for done, archive in enumerate(options.archives):
        share = (options.articles - len(articles)) // (len(options.archives) - done)
        articles += islice(bodies(archive), share)
    command = [str(Path(sys.executable).with_name("nhg")), "generate", "--model", options.model]
    command += ["--format", "jsonl", "--max-bytes", str(options.max_bytes)]
    lines = "".join(f"{json.dumps(article)}\n" for article in articles)
    written = subprocess.run(command, input=lines.encode(), stdout=subprocess.PIPE, check=True)
    headlines = written.stdout.decode().split("\n")[:-1]
    checked = [faults(*pair, options.max_bytes) for pair in zip(headlines, articles, strict=True)]
    for row, headline in enumerate(headlines):
        if any(checked[row].values()) or row % max(len(headlines) // options.show, 1) == 0:
            labels = (f"[{fault}]" for fault, is_there in checked[row].items() if is_there)
            print(f"{row + 1:5} {headline}", *labels)
    print(
        f"{len(articles)} articles:", {key: sum(row[key] for row in checked) for key in checked[0]}
    )
    sys.exit(any(any(row.values()) for row in checked))


if __name__ == "__main__":
    main()

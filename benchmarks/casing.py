"""How well case is restored: lower-case true titles, post-process them, and compare.

    python benchmarks/casing.py NEWS.csv.gz [--rows even] [--errors]

The file needs the columns `title`, in sentence case, and `text`. Develop on the even rows, counted
from 0, and report the odd ones.
"""

import argparse
import csv
import gzip
from itertools import islice
from pathlib import Path

from nhg_core.text.cleaning import clean_body
from nhg_core.text.language import ENGLISH
from nhg_core.text.postprocess import PostProcessor
from nhg_core.text.word_lists import WORD

_MOST_ROWS = 2000
_SENTENCES = 10


def read_pairs(path: Path, first: int) -> list[tuple[str, str]]:
    """The title and cleaned article of every second row."""
    csv.field_size_limit(1 << 30)
    opener = gzip.open if path.suffix == ".gz" else open
    with opener(path, "rt", encoding="utf-8", newline="") as file:
        rows = islice(csv.DictReader(file), first, 2 * _MOST_ROWS, 2)
        return [
            (" ".join(row["title"].split()), clean_body(row["text"], _SENTENCES)) for row in rows
        ]


def report(name: str, headlines: list[str], titles: list[str]) -> None:
    """Print the share of words and of whole headlines that are spelt as their titles are."""
    pairs = list(zip(headlines, titles, strict=True))
    words = sum(len(WORD.findall(title)) for title in titles)
    right = sum(
        ours == theirs
        for headline, title in pairs
        for ours, theirs in zip(WORD.findall(headline), WORD.findall(title), strict=False)
    )
    whole = sum(headline == title for headline, title in pairs)
    print(
        f"{name}: {right / words:.1%} of {words} words, "
        f"{whole / len(pairs):.1%} of {len(pairs)} headlines"
    )


def main() -> None:
    """Run the benchmark on the file that the command line names."""
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("file", type=Path, help="a CSV file, plain or gzipped")
    parser.add_argument("--rows", choices=["even", "odd"], default="odd")
    parser.add_argument("--errors", action="store_true", help="print each wrong headline")
    arguments = parser.parse_args()
    pairs = read_pairs(arguments.file, first=int(arguments.rows == "odd"))
    if not pairs:
        parser.error(f"{arguments.file} has no {arguments.rows} rows")
    titles = [title for title, _ in pairs]
    restored = [PostProcessor(article, ENGLISH).process(title.lower()) for title, article in pairs]
    for headline, title in zip(restored, titles, strict=True):
        if arguments.errors and headline != title:
            print(f"- {title}\n+ {headline}")
    report("first word only", [title.capitalize() for title in titles], titles)
    report("restored", restored, titles)


if __name__ == "__main__":
    main()

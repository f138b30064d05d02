"""Measures the headlines that `nhg generate --output FILE.jsonl` wrote for an archive.

    python benchmarks/printable.py ARCHIVE NAME=FILE... [--max-chars 70] [--judge N] [--sheet FILE]

A file may cover only the archive's first articles, and then all systems are measured on those. Each
is tested against the first. The counts of faults share no code with the search.

`--judge N` asks facebook/bart-large-mnli about the first N headlines. NHG itself never uses that
model, so no headline was chosen to please it. `--sheet` writes the first articles with their
headlines and the editors' own, shuffled and unnamed, for a blind reading; its key goes beside it.
"""

import argparse
import json
import random
import re
import unicodedata
from functools import cache
from itertools import islice
from pathlib import Path
from statistics import fmean
from typing import Any

from data_prep.readers.columns import ArchiveOptions
from data_prep.readers.headline_rows import read_headline_rows
from nhg_core.scoring.bootstrap import paired_tests
from nhg_core.scoring.corpus_scores import percentage_array

JUDGE = "facebook/bart-large-mnli"
JUDGED_CHARACTERS = 1_200

_NUMBER = re.compile(r"\d+(?:[.,]\d+)*")
_WORD = re.compile(r"[^\W\d_]+")
_LONGEST_SMALL_WORD = 4  # letters; a longer one in lower case shows that a headline is no title

Written = dict[str, Any]  # a line of `--output`


def faults(headline: str, article: str, max_chars: int) -> dict[str, list[str]]:
    """One headline's faults by kind. A name is a later word with a capital, outside title case."""
    words, text = _WORD.findall(_folded(headline)), _folded(article).lower()
    is_title = not any(word.islower() and len(word) > _LONGEST_SMALL_WORD for word in words)
    names = [] if is_title else [word for word in words[1:] if not word.islower()]
    return {
        "empty": [] if headline else [""],
        "over the limit": [headline] if len(headline) > max_chars else [],
        "number not in the article": [n for n in _NUMBER.findall(headline) if n not in article],
        "name not in the article": [name for name in names if name.lower() not in text],
    }


def entailed(headlines: list[str], articles: list[str]) -> list[bool]:
    """Whether entailment is the judge's likeliest label. An empty headline is not entailed."""
    return [
        bool(headline) and _is_entailed(headline, article[:JUDGED_CHARACTERS])
        for headline, article in zip(headlines, articles, strict=True)
    ]


@cache
def _is_entailed(headline: str, premise: str) -> bool:
    judge, precision = _judge()
    with precision:
        return bool(judge({"text": premise, "text_pair": headline})["label"] == "entailment")


@cache
def _judge() -> tuple[Any, Any]:
    """The judge, and the context in which it multiplies in bfloat16 if the CPU has that."""
    from transformers import pipeline

    from nhg_core.kernels.low_precision import LinearPrecision
    from nhg_core.runtime import has_bfloat16

    judge: Any = pipeline("text-classification", model=JUDGE)
    return judge, LinearPrecision("bfloat16" if has_bfloat16(judge.device) else "float32")


def write_sheet(file: Path, articles: list[str], systems: dict[str, list[str]]) -> None:
    """Write the sheet for a blind reading, and FILE.key with each headline's system."""
    shuffler, sheet, key = random.Random(1), [], []
    for number, article in enumerate(articles):
        named = [(name, lines[number]) for name, lines in systems.items()]
        named = shuffler.sample(named, len(named))
        headlines = [headline for _, headline in named]
        sheet.append({"number": number, "article": article, "headlines": headlines})
        key.append({"number": number, "systems": [name for name, _ in named]})
    for path, records in ((file, sheet), (Path(f"{file}.key"), key)):
        lines = (json.dumps(record, ensure_ascii=False) for record in records)
        path.write_text("\n".join(lines) + "\n", encoding="utf-8")


def main() -> None:
    """Print each system's scores, and every headline that has a fault."""
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("archive")
    parser.add_argument("systems", nargs="+", metavar="NAME=FILE")
    parser.add_argument("--max-chars", type=int, default=70)
    parser.add_argument("--judge", type=int, default=0)
    parser.add_argument("--sheet", type=Path)
    parser.add_argument("--sheet-size", type=int, default=100)
    options = parser.parse_args()
    systems: dict[str, list[Written]] = {}
    for name, _, file in (system.partition("=") for system in options.systems):
        systems[name] = list(map(json.loads, Path(file).read_bytes().splitlines()))
    size = min(map(len, systems.values()))
    rows = list(islice(read_headline_rows(options.archive, ArchiveOptions()), size))
    references, articles = [(row.headline,) for row in rows], [row.body for row in rows]
    if options.sheet:
        shown = {name: [line["headline"] for line in lines] for name, lines in systems.items()}
        shown["editors"] = [row.headline.strip() for row in rows]
        write_sheet(options.sheet, articles[: options.sheet_size], shown)

    first = None
    for name, lines in systems.items():
        headlines = [line["headline"] for line in lines[:size]]
        scores = percentage_array(headlines, references, "gigaword")
        print(f"{name}, {size} articles: ROUGE", *(f"{mean:.2f}" for mean in scores.mean(axis=0)))
        if first is not None:
            print("  ROUGE-1 against the first system:", paired_tests(scores, first)[0])
        first = scores if first is None else first
        print(f"  {fmean(map(len, headlines)):.1f} characters")
        print(
            f"  {100 * fmean(bool(line['warnings']) for line in lines[:size]):.1f}% with a warning"
        )
        checked = [
            faults(*pair, options.max_chars) for pair in zip(headlines, articles, strict=True)
        ]
        for kind in checked[0]:
            faulty = [
                (h, row[kind]) for h, row in zip(headlines, checked, strict=True) if row[kind]
            ]
            print(f"  {kind}: {len(faulty)}", *(each for each in faulty if each[0]), flush=True)
        if count := min(options.judge, size):
            print(f"  entailed: {sum(entailed(headlines[:count], articles[:count]))} of {count}")


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKD", text).encode("ascii", "replace").decode().replace(".", "")


if __name__ == "__main__":
    main()

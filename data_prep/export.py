"""Export a corpus folder to parallel text, as OpenNMT and fairseq take it."""

import argparse
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from data_prep.corpora.exported import EXPORT, REFERENCES, STEMS, SUFFIXES, VOCABULARY
from nhg_core.console import guard_console
from nhg_core.corpus.format import COLUMNS, DUC_FOLDER, DUC_SETS
from nhg_core.corpus.reading import Corpus, open_corpus
from nhg_core.errors import InputError, exit_on_input_error
from nhg_core.text.tokenise import UNK, normalise
from nhg_core.training.stop_signals import interrupt_on_signals

_SPECIAL_TOKENS = {UNK, "<s>", "</s>", "<pad>", "<blank>"}  # each toolkit adds its own


def export_corpus(url: str, output: str) -> dict[str, int]:
    """Write the folder `output`, whole or not at all, and return the lines of each set."""
    EXPORT.check_destination(output)
    with open_corpus(url) as corpus, EXPORT.publishing(output, is_checked=True) as folder:
        lines = {split: count for split in STEMS if (count := _write_split(corpus, split, folder))}
        for name in DUC_SETS:
            if items := corpus.evaluation_set(name):
                _append(folder / DUC_FOLDER / name / "input.txt", items.sources)
                for writer in range(max(map(len, items.references))):
                    references = ("".join(texts[writer : writer + 1]) for texts in items.references)
                    _append(folder / DUC_FOLDER / name / f"task1_ref{writer}.txt", references)
                lines[name] = items.size
        text = corpus.text.model_dump(mode="json")
        fields = {"corpus": corpus.manifest.fingerprint, "text": text, "lines": lines}
        EXPORT.write_manifest(folder, fields)
    return lines


def _write_split(corpus: Corpus, split: str, folder: Path) -> int:
    count, words = 0, {side: Counter[str]() for side in SUFFIXES}
    for block in corpus.stream(split, COLUMNS):
        count += len(block["id"])
        for side, suffix in SUFFIXES.items():
            _append(folder / f"{STEMS[split]}.{suffix}", block[side])
            if split == "train":
                words[side].update(" ".join(block[side]).split(" "))
        if split != "train":  # with their rare words, or any two of those would match
            references = (normalise(text, corpus.text) for text in block["headline_written"])
            _append(folder / REFERENCES / f"{STEMS[split]}.txt", references)
    for side, suffix in SUFFIXES.items() if split == "train" and count else ():
        # Both toolkits split a vocabulary's lines at any space, such as the one inside "3 1/2".
        ranked = [
            (word, times)
            for word, times in sorted(words[side].items(), key=lambda item: (-item[1], item[0]))
            if word not in _SPECIAL_TOKENS and word.split() == [word]
        ]
        _append(folder / VOCABULARY / f"opennmt.{suffix}", (f"{w}\t{n}" for w, n in ranked))
        _append(folder / VOCABULARY / f"dict.{suffix}.txt", (f"{w} {n}" for w, n in ranked))
    return count


def _append(file: Path, lines: Iterable[str]) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    with file.open("a", encoding="utf-8", errors="replace", newline="\n") as stream:
        stream.writelines(f"{line}\n" for line in lines)


def main() -> None:
    """Run `python -m data_prep.export`."""
    guard_console()
    parser = argparse.ArgumentParser(
        prog="python -m data_prep.export", description=__doc__, allow_abbrev=False
    )
    parser.add_argument("--input", required=True, metavar="CORPUS", help="corpus folder or URL")
    parser.add_argument("--output", required=True, metavar="DIR", help="folder or URL to write")
    arguments = parser.parse_args()
    interrupt_on_signals()  # so that staged files are removed
    with exit_on_input_error():
        try:
            lines = export_corpus(arguments.input, arguments.output)
        except KeyboardInterrupt:
            raise InputError(f"stopped before {arguments.output} was finished") from None
        print(
            arguments.output, *(f"{count:>11,}  {name}" for name, count in lines.items()), sep="\n"
        )


if __name__ == "__main__":
    main()

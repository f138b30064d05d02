"""Write NIST's DUC folders as line files, which `nhg generate` and `nhg score` take."""

import argparse

from data_prep.duc.reading import read_duc
from data_prep.scratch import write_file
from nhg_core.console import guard_console
from nhg_core.errors import InputError, exit_on_input_error
from nhg_core.storage.folders import file_system


def write_line_files(source: str, output: str, encoding: str | None = None) -> None:
    """Write each set of `source` as input.txt and its files of references, into a new folder."""
    duc = read_duc(source, encoding=encoding)
    fs, path = file_system(output)
    if fs.exists(path) and fs.ls(path):
        raise InputError(f"{output} is not empty: choose a new folder")
    for name, all_documents in duc.by_set.items():
        documents = duc.sets.get(name, all_documents)
        files = {"input.txt": [document.source for document in documents]}
        for number in range(min(len(document.references) for document in documents)):
            files[f"task1_ref{number}.txt"] = [
                document.references[number] for document in documents
            ]
        for file, lines in files.items():
            write_file(f"{output}/{name}/{file}", "".join(f"{line}\n" for line in lines).encode())
        print(f"{output}/{name}: {len(documents)} inputs, {len(files) - 1} references each")


if __name__ == "__main__":
    guard_console()
    parser = argparse.ArgumentParser(prog="python -m data_prep.duc", description=__doc__)
    parser.add_argument("--input", required=True, metavar="DIR", help="NIST's folders or tar files")
    parser.add_argument("--output", required=True, metavar="DIR", help="a new folder")
    parser.add_argument("--encoding", metavar="NAME", help="of the files; recognised unless given")
    arguments = parser.parse_args()
    with exit_on_input_error():
        write_line_files(arguments.input, arguments.output, arguments.encoding)

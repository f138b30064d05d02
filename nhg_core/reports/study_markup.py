"""A study's tables in Markdown, LaTeX and HTML. What a user wrote stays text in each."""

import re
from collections.abc import Iterator
from itertools import chain

from nhg_core.reports.study_tables import Best, StudyDocument, Table
from nhg_core.reports.templating import render_template
from nhg_core.storage.digests import digest
from nhg_core.text.word_lists import without_accents

# A lone < cannot open a tag, nor a lone & an entity, and they read better without a backslash.
_MARKDOWN_SIGNS = re.compile(r"[\\`*_\[\]|~$#]|[<&](?! )")
_LATEX_SIGNS = str.maketrans(
    {
        **{sign: f"\\{sign}" for sign in "&%$#_{}"},
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}\allowbreak{}",  # a signature has few spaces
        "±": r"$\pm$",
        "–": "--",
        # At the start of a row, these would be read as arguments of the command before.
        "[": "{[}",
        "*": "{*}",
    }
)


def as_markdown(document: StudyDocument) -> str:
    """The title, the tables and the notes in GitHub's Markdown."""
    tables = ("\n".join(_markdown_lines(table)) for table in document.tables)
    notes = "\n".join(f"- {_markdown(note)}" for note in document.notes)
    return "\n\n".join([f"# {_markdown(document.title)}", *tables, notes]) + "\n"


def as_latex(document: StudyDocument) -> str:
    """The tables as LaTeX floats for `\\input`. The notes are the first one's caption."""
    texts = (document.title, *document.notes)
    sentences = (text if text[-1] in ".?!" else f"{text}." for text in texts)
    captions = [" ".join(sentences), "Paired differences in ROUGE, with their p-values."]
    # Two studies in one paper must not share a label, even if no letter of their titles is Latin.
    words = re.findall("[a-z0-9]+", without_accents(document.title).lower())
    if not without_accents(document.title).isascii() or not words:
        words.append(digest(document.title)[:6])
    labels = [f"tab:{'-'.join(words)}{suffix}" for suffix in ("", "-differences")]
    floats = map(_latex_lines, document.tables, captions, labels)
    lines = [r"% Needs \usepackage{booktabs,graphicx}", *chain.from_iterable(floats)]
    return "\n".join(lines) + "\n"


def as_html(document: StudyDocument) -> str:
    """The title, the tables and the notes as a page that loads nothing."""
    return render_template("study.html", **document._asdict())


def _markdown(text: str) -> str:
    return _MARKDOWN_SIGNS.sub(r"\\\g<0>", " ".join(text.split()))


def _markdown_lines(table: Table) -> Iterator[str]:
    """Cells are padded, so that it reads as a table in a terminal too."""
    header = table.header
    groups = {
        name: [list(map(_markdown, row)) for row in rows] for name, rows in table.groups.items()
    }
    every_row = [header, *(row for rows in groups.values() for row in rows)]
    widths = [max(3, *map(len, column)) for column in zip(*every_row, strict=True)]
    is_text = [index < table.text_columns for index in range(len(header))]

    def line(cells: list[str]) -> str:
        columns = zip(cells, widths, is_text, strict=True)
        padded = (cell.ljust(width) if left else cell.rjust(width) for cell, width, left in columns)
        return f"| {' | '.join(padded)} |"

    yield line(header)
    rules = zip(widths, is_text, strict=True)
    yield line(["-" * width if left else "-" * (width - 1) + ":" for width, left in rules])
    for name, rows in groups.items():
        yield f"| **{_markdown(name)}** |"
        yield from map(line, rows)


def _latex(text: str) -> str:
    escaped = " ".join(text.split()).translate(_LATEX_SIGNS)
    return rf"\textbf{{{escaped}}}" if isinstance(text, Best) else escaped


def _latex_lines(table: Table, caption: str, label: str) -> Iterator[str]:
    def line(cells: list[str]) -> str:
        # \midrule and its like would take a leading ( for the start of an argument.
        return "{}" * cells[0].startswith("(") + " & ".join(map(_latex, cells)) + r" \\"

    count = len(table.header)
    yield r"\begin{table*}"
    yield r"\centering"
    yield r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%"  # never enlarged
    yield rf"\begin{{tabular}}{{{('l' * table.text_columns).ljust(count, 'r')}}}"
    yield r"\toprule"
    yield line(table.header)
    for name, rows in table.groups.items():
        yield r"\midrule"
        yield rf"\multicolumn{{{count}}}{{l}}{{\textit{{{_latex(name)}}}}} \\"
        yield from map(line, rows)
    yield r"\bottomrule"
    yield r"\end{tabular}}"
    yield rf"\caption{{{_latex(caption)}}}"
    yield rf"\label{{{label}}}"
    yield r"\end{table*}"

"""A study's tables in Markdown, LaTeX and HTML. What a user wrote stays text in each."""

import re
from collections.abc import Iterator

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined

from nhg_core.studies.tables import StudyDocument, Table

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
        "|": r"\textbar{}",
        "–": "--",
        # At the start of a row, these would be read as arguments of the command before.
        "[": "{[}",
        "*": "{*}",
    }
)


def as_markdown(document: StudyDocument) -> str:
    tables = ("\n".join(_markdown_lines(table)) for table in document.tables)
    notes = "\n".join(f"- {_markdown(note)}" for note in document.notes)
    return "\n\n".join([f"# {_markdown(document.title)}", *tables, notes]) + "\n"


def as_latex(document: StudyDocument) -> str:
    """Floats for `\\input`. The notes are the first one's caption."""
    sentences = (it if it[-1] in ".?!" else f"{it}." for it in (document.title, *document.notes))
    captions = [" ".join(sentences), "Paired differences."]
    floats = (_latex_lines(*pair) for pair in zip(document.tables, captions, strict=False))
    lines = [r"% Needs \usepackage{booktabs,graphicx}", *(line for it in floats for line in it)]
    return "\n".join(lines) + "\n"


def as_html(document: StudyDocument) -> str:
    loader = ChoiceLoader([PackageLoader("nhg_core.studies"), PackageLoader("nhg_core.reports")])
    pages = Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    return pages.get_template("study.html").render(document._asdict())


def _markdown(text: str) -> str:
    return _MARKDOWN_SIGNS.sub(r"\\\g<0>", " ".join(text.split()))


def _markdown_lines(table: Table) -> Iterator[str]:
    """Padded, so that it reads as a table in a terminal too."""
    header = table.header
    groups = {
        name: [list(map(_markdown, it)) for it in rows] for name, rows in table.groups.items()
    }
    every_row = [header, *(row for rows in groups.values() for row in rows)]
    widths = [max(3, *map(len, column)) for column in zip(*every_row, strict=True)]
    is_text = [place < table.text_columns for place in range(len(header))]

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
    return " ".join(text.split()).translate(_LATEX_SIGNS)


def _latex_lines(table: Table, caption: str) -> Iterator[str]:
    def line(cells: list[str]) -> str:
        # \midrule and its like would take a leading ( for the start of an argument.
        return "{}" * cells[0].startswith("(") + " & ".join(map(_latex, cells)) + r" \\"

    count = len(table.header)
    yield r"\begin{table*}"
    yield r"\centering"
    yield r"\resizebox{\linewidth}{!}{%"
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
    yield r"\end{table*}"

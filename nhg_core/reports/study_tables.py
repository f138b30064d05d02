"""A study's results as cells of plain text, worded and rounded once for every format."""

import csv
import io
import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined

from nhg_core.evaluation.study_results import LEVEL
from nhg_core.reports.formatting import (
    FEW_ITEMS,
    SET_LABELS,
    describe_scoring,
    difference_text,
    length_unit,
)
from nhg_core.scoring.bootstrap import RESAMPLES
from nhg_core.scoring.rouge import METRIC_LABELS, METRICS

Results = Mapping[str, Any]

_NONE = "–"


class Table(NamedTuple):
    header: list[str]
    groups: dict[str, list[list[str]]]  # rows, under a line that names their set
    text_columns: int  # so many of the first hold words, and the rest figures


class StudyDocument(NamedTuple):
    title: str
    tables: list[Table]
    notes: list[str]


def document_of(results: Results) -> StudyDocument:
    tables = [_scores(results), *([_comparisons(results)] if results["comparisons"] else [])]
    return StudyDocument(results["title"], tables, list(_notes(results)))


def _scores(results: Results) -> Table:
    sets, rows = results["sets"], results["rows"]
    cells = {_caption(results, name): [_cells(row, name) for row in rows] for name in sets}
    found = [row for group in cells.values() for row in group]
    optional = ("Paper (1 / 2 / L)", "Over limit")
    shown = [key for key in found[0] if key not in optional or any(it[key] for it in found)]
    groups = {name: [[it[key] or _NONE for key in shown] for it in cells[name]] for name in cells}
    unit = length_unit(next(iter(sets.values()))).capitalize()
    return Table([unit if key == "Words" else key for key in shown], groups, text_columns=1)


def _cells(row: Results, set_name: str) -> dict[str, str]:
    scores = row["scores"].get(set_name)
    rouge = [_with_interval(scores, it) for it in METRICS] if scores else ["not measured", "", ""]
    paper = row["paper"].get(set_name, {})
    scores = scores or {}
    return {
        "System": row["name"],
        **dict(zip(METRIC_LABELS.values(), rouge, strict=True)),
        "Paper (1 / 2 / L)": " / ".join(f"{figure:.2f}" for figure in paper.values()),
        "Words": _number(scores.get("mean_words"), "{:.1f}"),
        "Bytes": _number(scores.get("mean_bytes"), "{:.1f}"),
        "Over limit": _number(scores.get("over_limit"), "{:.1f}%"),
        "Parameters": _number(row["parameters"], "{:,}"),
        "Training": _number(row["training_minutes"], "{:,.1f} min"),
    }


def _with_interval(scores: Results, metric: str) -> str:
    low, high = scores["intervals"][metric]
    return f"{scores[metric]:.2f} ({low:.2f}–{high:.2f})"


def _number(value: float | None, pattern: str) -> str:
    return "" if value is None else pattern.format(value)


def _comparisons(results: Results) -> Table:
    groups: dict[str, list[list[str]]] = {}
    for it in results["comparisons"]:
        pair = f"{it['better']} over {it['than']}"
        if len(it["metrics"]) < len(METRICS):
            pair += f", in {' and '.join(METRIC_LABELS[name] for name in it['metrics'])}"
        tests = [difference_text(it["tests"][name]) if it["tests"] else _NONE for name in METRICS]
        row = [it["claim"] or _NONE, pair, it["verdict"], *tests]
        groups.setdefault(SET_LABELS[it["set"]], []).append(row)
    return Table(["Claim", "Rows", "Verdict", *METRIC_LABELS.values()], groups, text_columns=3)


def _caption(results: Results, name: str) -> str:
    return f"{SET_LABELS[name]}: {describe_scoring(results['sets'][name])}"


def _notes(results: Results) -> Iterator[str]:
    if results["note"]:
        yield results["note"]
    for row in results["rows"]:
        if row["not_measured"]:
            yield f"{row['name']} was not measured: {row['not_measured']}"
        if row["note"]:
            yield f"{row['name']}: {row['note']}"
    seeds = ", ".join(map(str, results["seeds"]))
    drawn = f"In brackets, 95% intervals from {RESAMPLES:,} resamples of"
    if len(results["seeds"]) == 1:
        spread = f"seed {seeds}. {drawn} the items: they leave out how much another seed would vary"
    else:
        spread = f"means over seeds {seeds}. {drawn} both the seeds and the items"
    yield f"Preset {results['preset']}, {spread}. Training time includes validation, and MRT's MLE."
    if any(row["bytes"] for row in results["rows"]):
        yield "A headline is scored as far as its row's limit. Lengths are as written, uncut."
    if results["comparisons"]:
        yield (
            f"Differences are tested by the paired bootstrap, two-sided, at p < {LEVEL}, "
            "with no correction for the number of tests."
        )
    for name, it in results["sets"].items():
        if it["items"] < FEW_ITEMS:
            yield f"{SET_LABELS[name]} has under {FEW_ITEMS} items: its intervals are too narrow."


# MERGED studies/markup:
# A study's tables in Markdown, LaTeX and HTML. What a user wrote stays text in each.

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
    loader = PackageLoader("nhg_core.reports")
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


# MERGED studies/spreadsheet:
# A study's table as CSV: a line for each row and set, and one unrounded figure to a cell.

_FORMULA_SIGNS = ("=", "+", "-", "@")


def as_csv(results: Mapping[str, Any]) -> str:
    lines = [_line(row, name) for name in results["sets"] for row in results["rows"]]
    text = io.StringIO()
    writer = csv.DictWriter(text, list(lines[0]), lineterminator="\n")
    writer.writeheader()
    writer.writerows({key: _inert(value) for key, value in line.items()} for line in lines)
    return text.getvalue()


def _line(row: Mapping[str, Any], set_name: str) -> dict[str, Any]:
    scores, paper = row["scores"].get(set_name, {}), row["paper"].get(set_name, {})
    line = {"system": row["name"], "set": set_name}
    for metric in METRICS:
        low, high = scores["intervals"][metric] if scores else (None, None)
        line |= {metric: scores.get(metric), f"{metric}_low": low, f"{metric}_high": high}
    line |= {f"paper_{metric}": paper.get(metric) for metric in METRICS}
    line |= {key: scores.get(key) for key in ("mean_words", "mean_bytes", "over_limit")}
    line["limit_bytes"] = row["bytes"]
    return line | {it: row[it] for it in ("parameters", "training_minutes", "not_measured", "note")}


def _inert(value: object) -> object:
    """A spreadsheet would compute a name such as -ROUGE-1."""
    return f"'{value}" if isinstance(value, str) and value.startswith(_FORMULA_SIGNS) else value

"""Results as plain text."""

from textwrap import indent

from benchmarks.speed.job import Result
from nhg_core.reports.terminal import table_text

_COLUMNS = {  # a row's field: its heading and format
    "rate": ("rate", ",.2f"),
    "spread": ("spread", ".0%"),
    "milliseconds": ("ms each", ",.0f"),
    "cpu_rate": ("per CPU s", ",.2f"),
    "parameters": ("parameters", ","),
    "trained": ("trained", ","),
    "vocabulary": ("vocabulary", ","),
    "mean_words": ("words", ".1f"),
    "empty": ("empty", ","),
    "peak_mb": ("peak MB", ",.0f"),
    "peak_gpu_mb": ("GPU MB", ",.0f"),
    "share_of_peak": ("of peak", ".0%"),
    "ratio": ("ratio", ".2f"),
}


def setting_text(machine: Result, data: Result) -> str:
    """The machine and the data, as the report's first lines."""
    peaks = sorted(machine["peak_multiplies"].items())
    return (
        f"{machine['name']}, {machine['threads']} thread(s), torch {machine['torch']}; "
        f"training chooses {machine['precision']}\n"
        f"Matrix-multiply peak, G operations/s: "
        f"{', '.join(f'{name} {2 * peak / 1e9:,.0f}' for name, peak in peaks)}\n"
        f"{data['pairs']:,} pairs, of {data['source_words']:.1f} and "
        f"{data['headline_words']:.1f} words on average"
    )


def texts_text(texts: Result) -> str:
    """What the pretrained path works on, as a line."""
    return (
        f"The pretrained path reads {texts['article_ids']:.0f} ids of an article of "
        f"{texts['article_characters']:,.0f} characters on average, "
        f"and {texts['pair_ids']:.0f} ids in training"
    )


def comparison_text(key: str, result: Result) -> str:
    """One comparison's table and ratios."""
    rows = result["rows"]
    fields = [field for field in _COLUMNS if any(_has(row, field) for row in rows)]
    table = [["", *(result["unit"] if name == "rate" else _COLUMNS[name][0] for name in fields)]]
    for row in rows:
        cells = (format(row[name], _COLUMNS[name][1]) if _has(row, name) else "" for name in fields)
        table.append([("NHG " if row["side"] == "ours" else "") + row["label"], *cells])
    lines = [f"{key}: {result['title']}", indent(table_text(table), "  ")]
    lines += [f"  {row['label']} failed: {row['error']}" for row in rows if "error" in row]
    if "equal_ratio" in result:
        lines.append(f"  {result['equal_ratio']:.2f} times, at equal parameters and in float32")
    if "ratio" in result:
        lines.append(f"  {result['ratio']:.2f} times the fastest peer ({result['key_variant']})")
    if "patched_ratio" in result:
        lines.append(f"  {result['patched_ratio']:.2f} times, counting the patched peers too")
    if "float32_ratio" in result:
        lines.append(f"  {result['float32_ratio']:.2f} times, float32 against float32")
    return "\n".join(lines)


def limit_text(key: str, result: Result) -> str:
    """One limit's line."""
    return f"{key}: failed: {result['error']}" if "error" in result else f"{key}: {result['text']}"


def _has(row: Result, field: str) -> bool:
    """Whether a row has a figure for a column. One pass has no spread."""
    return field in row and (field != "spread" or len(row["rates"]) > 1)

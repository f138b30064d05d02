"""`nhg score`: ROUGE of a file of headlines against files of references."""

import json
from collections.abc import Sequence
from typing import Annotated

import typer

from nhg_core.errors import InputError


def score(
    hypotheses: Annotated[
        str, typer.Argument(metavar="HYP", help="Headlines, one a line; - is standard input.")
    ],
    references: Annotated[
        list[str], typer.Argument(metavar="REF...", help="Reference files, line for line.")
    ],
    protocol: Annotated[
        str,
        typer.Option(
            metavar="duc|gigaword|lcsts|unicode",
            help="duc: recall on 75 bytes. gigaword: F1. lcsts: F1 on characters. "
            "unicode: F1 on whole words, for other languages.",
        ),
    ],
    as_json: Annotated[bool, typer.Option("--json", help="Print unrounded JSON.")] = False,
    against: Annotated[
        str | None,
        typer.Option(metavar="HYP", help="Another system's headlines, for a paired test."),
    ] = None,
    per_line: Annotated[
        bool, typer.Option("--per-line", help="Print each line's recall, precision and F1.")
    ] = False,
    others: Annotated[
        bool | None,
        typer.Option(
            "--others/--no-others", help="Add rouge-score, BLEU and chrF, which take longer."
        ),
    ] = None,
    encoding: Annotated[
        str | None, typer.Option(metavar="NAME", help="Of the files; recognised unless given.")
    ] = None,
) -> None:
    """Score headlines against references, exactly as ROUGE-1.5.5 does."""
    from nhg_core.reports.terminal import other_measures_text, score_text
    from nhg_core.scoring.corpus_scores import SystemScores
    from nhg_core.scoring.external import other_measures
    from nhg_core.scoring.input_checks import read_parallel
    from nhg_core.scoring.protocols import find_protocol

    if per_line and (against is not None or others):
        raise InputError("--per-line gives one system's ROUGE: leave out --against and --others")
    urls = [hypotheses] if against is None else [hypotheses, against]
    systems, texts = read_parallel(urls, references, find_protocol(protocol), encoding)
    if per_line:
        _print_lines(systems[0], texts, protocol, as_json)
        return

    scores = SystemScores(systems[0], texts, protocol)
    result = scores.summary()
    if against is not None:
        baseline = SystemScores(systems[1], texts, protocol)
        tests = scores.against(baseline)
        result["against"] = {"file": against, **baseline.summary(), "paired_tests": tests}
    if as_json:
        if others:
            result["other_measures"] = other_measures(systems[0], texts, protocol)
        print(json.dumps(result))
        return
    print(score_text(result), flush=True)
    if others:
        print(f"\n{other_measures_text(other_measures(systems[0], texts, protocol))}")
    elif others is None:
        print("\nOther measures: --others adds rouge-score ROUGE-1, 2 and L, BLEU and chrF.")


def _print_lines(
    hypotheses: Sequence[str], references: Sequence[Sequence[str]], protocol: str, as_json: bool
) -> None:
    from nhg_core.scoring.corpus_scores import item_scores
    from nhg_core.scoring.rouge import METRICS, Score

    columns = [f"{metric}_{field}" for metric in METRICS for field in Score._fields]
    if not as_json:
        print("line", *columns, sep="\t")
    for number, scores in enumerate(item_scores(hypotheses, references, protocol), start=1):
        values = [round(100 * fraction, 3) for score in scores for fraction in score]
        if as_json:
            print(json.dumps({"line": number, **dict(zip(columns, values, strict=True))}))
        else:
            print(number, *(f"{value:.3f}" for value in values), sep="\t")

"""`nhg generate`: writes a headline for each article of a file."""

import json
import sys
from itertools import islice
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from nhg_core.cpus import loading_quickly
from nhg_core.errors import InputError
from pipelines.cli.options import not_empty

if TYPE_CHECKING:
    from nhg_core.decoding.reranking import RankedHeadline

Device = Annotated[
    Literal["auto", "cpu", "cuda"],
    typer.Option(help="auto takes a GPU if there is one. CUDA_VISIBLE_DEVICES says which."),
]

_LINE_SEPARATORS = {code: f"\\u{code:04x}" for code in (0x85, 0x2028, 0x2029)}  # legal in JSON


def generate(
    model: Annotated[
        str, typer.Option("--model", metavar="MODEL", callback=not_empty, help="A model folder.")
    ],
    file: Annotated[
        str,
        typer.Argument(
            metavar="[FILE|-]", help="An article a line, or a table; - is standard input."
        ),
    ] = "-",
    file_format: Annotated[
        Literal["text", "csv", "tsv", "jsonl", "json", "parquet", "xlsx", "xml"] | None,
        typer.Option("--format", help="Of the input, in place of what its name or content tells."),
    ] = None,
    column: Annotated[
        str | None,
        typer.Option(
            metavar="NAME|N",
            callback=not_empty,
            help="The table's column of articles, by its name or counted from 1.",
        ),
    ] = None,
    encoding: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", callback=not_empty, help="Of the input. Recognised unless given."
        ),
    ] = None,
    tokenized: Annotated[
        bool, typer.Option("--tokenized", help="Benchmark text in, benchmark text out.")
    ] = False,
    case: Annotated[
        Literal["sentence", "title"] | None,
        typer.Option(help="Of the headlines. The default is sentence."),
    ] = None,
    candidates: Annotated[
        int | None,
        typer.Option(metavar="N", help="Write up to N scored headlines, as one line of JSON."),
    ] = None,
    beam: Annotated[
        int | None, typer.Option(metavar="N", help="Hypotheses kept; 1 is greedy.")
    ] = None,
    max_bytes: Annotated[
        int | None, typer.Option(metavar="N", help="The longest headline, in UTF-8 bytes.")
    ] = None,
    length_control: Annotated[
        Literal["limit", "fixlen", "fixrng"] | None,
        typer.Option(help="fixlen fills --max-bytes, and fixrng ends within 5 bytes of it."),
    ] = None,
    target_bytes: Annotated[
        int | None,
        typer.Option(metavar="N", help="The length that len-emb and len-init aim at, uncut."),
    ] = None,
    min_words: Annotated[
        int | None, typer.Option(metavar="N", help="The shortest headline, in tokens.")
    ] = None,
    length_penalty: Annotated[
        float | None, typer.Option(metavar="X", help="A higher one favours longer headlines.")
    ] = None,
    selection: Annotated[
        Literal["likeliest", "mbr"] | None,
        typer.Option(help="mbr takes the candidate that agrees most with the others."),
    ] = None,
    repeats: Annotated[
        bool | None,
        typer.Option("--repeats/--no-repeats", help="Whether a headline may repeat a word."),
    ] = None,
    precision: Annotated[
        Literal["float32", "bfloat16", "int8"] | None,
        typer.Option(help="Of the matrix products. The last two are faster, and approximate."),
    ] = None,
    shortlist: Annotated[
        int | None,
        typer.Option(metavar="N", help="Write only the N most frequent words and the article's."),
    ] = None,
    device: Device = "auto",
) -> None:
    """Write one headline for each line or row of input, in order.

    Search options that are not given take the model's own settings.
    """
    from data_prep.readers.bodies import read_bodies
    from nhg_core.generation.options import GenerationOptions, OptionError

    if tokenized and case:
        raise InputError("--case cannot go with --tokenized, which writes benchmark text")
    try:  # mistakes are named before the wait for torch and the model
        options = GenerationOptions(
            tokenized=tokenized,
            case=case,
            candidates=1 if candidates is None else candidates,
            beam=beam,
            max_bytes=max_bytes,
            length_control=length_control,
            target_bytes=target_bytes,
            min_words=min_words,
            length_penalty=length_penalty,
            selection=selection,
            repeats=repeats,
            precision=precision,
            shortlist=shortlist,
        )
    except OptionError as error:
        raise InputError(f"--{error.option.replace('_', '-')} {error.fault}") from None
    bodies = read_bodies(file, file_format, column, encoding)

    with loading_quickly():
        from nhg_core.generation.predictor import ARTICLES_AT_ONCE, Predictor, best_headline
        from nhg_core.runtime import RuntimeConfig, reuse_freed_memory

        reuse_freed_memory()
        predictor = Predictor.load(model, runtime=RuntimeConfig(device=device))
    as_line = _json_line if candidates else best_headline
    size = 1 if file == "-" and sys.stdin.isatty() else ARTICLES_AT_ONCE
    while batch := list(islice(bodies, size)):
        ranked = predictor.generate(batch, options)
        sys.stdout.buffer.write("".join(f"{as_line(each)}\n" for each in ranked).encode())
        sys.stdout.buffer.flush()


def _json_line(candidates: "list[RankedHeadline]") -> str:
    listed = [
        {"headline": c.headline, "score": c.score, "log_prob": c.log_prob} for c in candidates
    ]
    line = json.dumps({"candidates": listed}, ensure_ascii=False)
    return line.translate(_LINE_SEPARATORS)

"""`nhg generate`: writes a headline for each article of a file."""

import os
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from nhg_core.cpus import loading_quickly
from nhg_core.errors import InputError
from nhg_core.logs import log
from nhg_core.progress import Progress
from pipelines.cli.options import not_empty, text_option

if TYPE_CHECKING:
    from data_prep.readers.bodies import Body
    from nhg_core.generation.options import GenerationOptions
    from nhg_core.generation.predictor import Predictor

Device = Annotated[
    Literal["auto", "cpu", "cuda"],
    typer.Option(help="auto takes a GPU if there is one. CUDA_VISIBLE_DEVICES says which."),
]

ModelName = Annotated[
    str | None,
    text_option(
        "--model",
        "MODEL",
        "A model folder, or a pretrained model's hub name or folder. The default is pretrained.",
    ),
]
NoEntailment = Annotated[
    bool, typer.Option("--no-entailment", help="Rank and check by words alone, which is faster.")
]

# A backbone takes seconds for each article on a CPU, so its headlines come out a few at a time.
_BACKBONE_ARTICLES = {"cpu": 16, "cuda": 128}
_WARNINGS_SHOWN = 40


def generate(
    file: Annotated[
        str,
        typer.Argument(
            metavar="[FILE|-]", help="An article a line, or a table; - is standard input."
        ),
    ] = "-",
    model: ModelName = None,
    registry: Annotated[
        str | None, text_option("--registry", "DIR", "Use whichever of its versions is live.")
    ] = None,
    output: Annotated[
        str | None,
        text_option(
            "--output",
            "FILE",
            "Write ids, headlines, support and warnings to a .csv, .jsonl, .xlsx or .parquet file.",
        ),
    ] = None,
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
    id_column: Annotated[
        str | None,
        text_option("--id-column", "NAME|N", "The table's column of ids, for --output."),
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
        typer.Option(help="Of the headlines. The default is the model's own, or else sentence."),
    ] = None,
    candidates: Annotated[
        int | None,
        typer.Option(metavar="N", help="Write up to N scored headlines, as one line of JSON."),
    ] = None,
    beam: Annotated[
        int | None, typer.Option(metavar="N", help="Hypotheses kept; 1 is greedy.")
    ] = None,
    max_chars: Annotated[
        int | None, typer.Option(metavar="N", help="The longest headline, in characters.")
    ] = None,
    include: Annotated[
        list[str] | None,
        typer.Option(metavar="WORD", help="A word or phrase that each headline must have."),
    ] = None,
    avoid: Annotated[
        list[str] | None,
        typer.Option(metavar="WORD", help="A word or phrase that no headline may have."),
    ] = None,
    no_entailment: NoEntailment = False,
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
        Literal["float32", "bfloat16", "int8", "auto"] | None,
        typer.Option(help="Of the matrix products. bfloat16 and int8 are faster, and approximate."),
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
    from data_prep.readers.bodies import Body, read_bodies, read_bodies_with_ids
    from data_prep.readers.pipes import is_pipe
    from nhg_core.generation.options import GenerationOptions, OptionError
    from nhg_core.reports.headline_table import COLUMNS, json_line, writing_table

    if model and registry:
        raise InputError("give --model or --registry, not both")
    if id_column and not output:
        raise InputError("--id-column needs --output: standard output holds only headlines")
    if output and _is_input(output, file):
        raise InputError(f"--output {output} would replace the articles: choose another name")
    if tokenized and case:
        raise InputError("--case cannot go with --tokenized, which writes benchmark text")
    try:  # mistakes are named before the wait for torch and the model
        options = GenerationOptions(
            tokenized=tokenized,
            case=case,
            candidates=1 if candidates is None else candidates,
            beam=beam,
            max_bytes=max_bytes,
            max_chars=max_chars,
            include=tuple(include or ()),
            avoid=tuple(avoid or ()),
            entailment=not no_entailment,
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
    read = partial(read_bodies, file, file_format, column, encoding)

    def count() -> int | None:
        """The number of articles, where the input can be read twice."""
        return sum(1 for _ in read()) if not is_pipe(file) and os.path.isfile(file) else None

    with ExitStack() as stack:
        table, total = None, None
        if output:
            columns = (*COLUMNS, "candidates") if candidates else COLUMNS
            table = stack.enter_context(writing_table(output, columns))
            bodies = read_bodies_with_ids(file, file_format, column, encoding, id_column)
            if table.is_sheet:
                table.check_room((total := count()) or 0)
        else:
            bodies = map(Body, read())
        predictor = _load(model, registry, device, options.entailment and not tokenized)
        size = _batch_size(predictor, file)
        if predictor.model.config.backbone and (total := total or count()):
            log.info(f"writing headlines for {total:,} articles")
        tally = _Tally(total, shows_warnings=not output)
        while batch := list(islice(bodies, size)):
            rows = list(_rows(predictor, batch, options, lists_candidates=bool(candidates)))
            if table:
                for row in rows:
                    table.add(row)
            else:
                lines = (
                    json_line({"candidates": row["candidates"]}) if candidates else row["headline"]
                    for row in rows
                )
                sys.stdout.buffer.write("".join(f"{line}\n" for line in lines).encode())
                sys.stdout.buffer.flush()
            tally.add(batch, rows)
    tally.finish(output)


def _is_input(output: str, file: str) -> bool:
    from nhg_core.storage.paths import lies_within

    with suppress(OSError, ValueError):  # also a hard link, and `< FILE`
        written = os.stat(os.path.expanduser(output.removeprefix("file://")))
        if os.path.samestat(written, os.stat(sys.stdin.fileno() if file == "-" else file)):
            return True
    return lies_within(output, file) and lies_within(file, output)


def _load(model: str | None, registry: str | None, device: str, entailment: bool) -> "Predictor":
    with ExitStack() as stack:
        number = None
        if registry:
            from nhg_core.registry.store import Registry

            store = Registry(registry)
            number, version = store.live()
            model = str(stack.enter_context(store.checked_copy(version)))
        with loading_quickly():
            from nhg_core.generation.predictor import Predictor
            from nhg_core.runtime import RuntimeConfig, reuse_freed_memory

            reuse_freed_memory()
            runtime = RuntimeConfig.model_validate({"device": device})
            return Predictor.load(model, number, runtime, entailment)


def _batch_size(predictor: "Predictor", file: str) -> int:
    from nhg_core.generation.predictor import ARTICLES_AT_ONCE

    if file == "-" and sys.stdin.isatty():
        return 1
    model = predictor.model
    return (
        _BACKBONE_ARTICLES[model.network.device.type] if model.config.backbone else ARTICLES_AT_ONCE
    )


def _rows(
    predictor: "Predictor",
    bodies: "list[Body]",
    options: "GenerationOptions",
    lists_candidates: bool,
) -> Iterator[dict[str, Any]]:
    """Each article's row of the output. Benchmark text is not checked."""
    from nhg_core.generation.predictor import best_headline

    articles = [body.text for body in bodies]
    ranked = predictor.generate(articles, options)
    checks = None if options.tokenized else predictor.check(articles, ranked, options)
    for index, (body, candidates) in enumerate(zip(bodies, ranked, strict=True)):
        results = [check.to_json() for check in checks[index]] if checks else []
        row: dict[str, Any] = {"id": body.id, "headline": best_headline(candidates)}
        row |= results[0] if results else {"support": None, "warnings": []}
        if lists_candidates:
            row["candidates"] = [
                {"headline": each.headline, "score": each.score, "log_prob": each.log_prob}
                | (results[rank] if results else {})
                for rank, each in enumerate(candidates)
            ]
        yield row


class _Tally:
    """What standard error is told: how far the work is, the first warnings, and their counts."""

    def __init__(self, total: int | None, shows_warnings: bool) -> None:
        self._progress = Progress("finished", total, "articles")
        self._most_shown = _WARNINGS_SHOWN if shows_warnings else 0
        self._done, self._empty, self._shown, self._kinds = 0, 0, 0, Counter[str]()
        self._id_column: str | None = None

    def add(self, bodies: "list[Body]", rows: list[dict[str, Any]]) -> None:
        self._id_column = self._id_column or bodies[0].id_column
        for row in rows:
            self._done += 1
            self._empty += not row["headline"]
            for warning in row["warnings"]:
                self._kinds[warning["kind"]] += 1
                # The commonest kind would crowd out the graver ones, so it is only counted.
                if warning["kind"] != "uncertain" and self._shown < self._most_shown:
                    self._shown += 1
                    log.warning(f"article {self._done}: {warning['kind']}: {warning['text']}")
        self._progress.advance(len(rows))

    def finish(self, output: str | None) -> None:
        if output:
            ids = f"from the column {self._id_column!r}" if self._id_column else "that count from 1"
            empty = f"; {self._empty:,} have no headline" if self._empty else ""
            log.info(f"wrote {self._done:,} rows to {output}, with ids {ids}{empty}")
        if self._kinds.total() > self._shown:
            counts = ", ".join(f"{count:,} {kind}" for kind, count in self._kinds.most_common())
            log.warning(f"warnings in all: {counts}" + ("" if output else ". --output keeps each"))

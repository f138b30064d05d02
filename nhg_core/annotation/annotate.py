"""Filling in the annotations that a source lacks, for corpora and for generation alike."""

from collections.abc import Collection, Sequence

from nhg_core.annotation.amr import parse_graphs, parser_command
from nhg_core.annotation.approximate_amr import approximate_graphs, is_approximate
from nhg_core.annotation.constituency import parse
from nhg_core.annotation.link_grammar import link_grammar
from nhg_core.annotation.record import NO_ANNOTATIONS, Annotations
from nhg_core.annotation.tagger import require_tagger, tag
from nhg_core.errors import InputError
from nhg_core.text.language import Language
from nhg_core.text.tokenise import split_tokens


def require_tools(fields: Collection[str], language: Language, approximate: bool = False) -> None:
    """Raise `InputError` unless `annotate` can fill these fields of `Annotations` here."""
    if unknown := set(fields).difference(Annotations._fields):
        raise ValueError(f"not fields of Annotations: {sorted(unknown)}")
    if fields and not language.has_english_rules:
        raise InputError(
            f"annotations ({', '.join(sorted(fields))}) are made only for English, and this text's "
            f"language is {language}: choose settings or a preset that need none"
        )
    if {"pos", "ner", "parse"}.intersection(fields) or ("amr" in fields and approximate):
        require_tagger()
    if "parse" in fields:
        link_grammar()
    if "amr" in fields and not approximate:
        parser_command()


def annotate(
    written: Sequence[str],
    known: Sequence[Annotations] | None,
    fields: Collection[str],
    language: Language,
    approximate: bool = False,
) -> list[Annotations]:
    """Return `known`, with each of `fields` filled where it is empty and the text is not.

    `written` holds tokens as they were written, joined by spaces. All graphs of the result are
    `approximate` ones, or none is: a known graph of the other kind counts as missing.
    """
    result = [NO_ANNOTATIONS] * len(written) if known is None else list(known)
    if len(result) != len(written):
        raise ValueError(f"{len(result)} annotations for {len(written)} texts")
    if not fields:
        return result
    if "amr" in fields:
        result = [
            own if is_approximate(own.amr) == approximate else own._replace(amr="")
            for own in result
        ]
    tokens = [split_tokens(text) for text in written]
    missing = {
        field: [row for row, has in enumerate(result) if tokens[row] and not getattr(has, field)]
        for field in fields
    }
    require_tools([field for field, rows in missing.items() if rows], language, approximate)

    def fill(row: int, field: str, value: str) -> None:
        if field in fields and not getattr(result[row], field):
            result[row] = result[row]._replace(**{field: value})

    if rows := sorted({*missing.get("pos", ()), *missing.get("ner", ())}):
        for row, tagged in zip(rows, tag([tokens[row] for row in rows]), strict=True):
            fill(row, "pos", " ".join(tagged.pos))
            fill(row, "ner", " ".join(tagged.ner))
    if rows := missing.get("parse", []):
        for row, tree in zip(rows, parse([tokens[row] for row in rows]), strict=True):
            fill(row, "parse", tree)
    if rows := missing.get("amr", []):
        if approximate:
            graphs = approximate_graphs([tokens[row] for row in rows])
        else:
            graphs = parse_graphs([written[row] for row in rows])
        for row, graph in zip(rows, graphs, strict=True):
            fill(row, "amr", graph)
    return result

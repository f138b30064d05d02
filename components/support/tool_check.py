"""Which of a study's `data.` settings can be met here, by a tool or by the input's own columns."""

from collections.abc import Callable
from typing import Any, NamedTuple

from data_prep.config import DataConfig
from data_prep.corpora.prepared import PreparedCorpus
from data_prep.duc.reading import read_duc
from data_prep.duc.storing import sets_to_store
from data_prep.inputs import check_annotators, open_source
from nhg_core.errors import InputError
from nhg_core.text import tokenise


class ToolCheck(NamedTuple):
    """The `data.` settings that can be met, and what is missing for the others."""

    settings: str  # as JSON, without what cannot be had
    missing: str  # what to install or supply, or empty


def find_missing_tools(wanted: DataConfig, data: str, duc: str) -> ToolCheck:
    """Report which annotators or columns are unavailable. Bad input still raises `InputError`."""
    source = open_source(data, wanted)
    given = (
        read_duc(duc, graphs="amr" in wanted.annotation_fields, encoding=wanted.encoding)
        if duc
        else None
    )
    sets = sets_to_store(given, data if isinstance(source, PreparedCorpus) else None)
    errors = {}
    for kind in (*wanted.annotate, *(["amr"] if wanted.amr_column else [])):
        alone = DataConfig(annotate=(kind,))
        errors[kind] = _error_of(check_annotators, source, sets, alone)
    usable: dict[str, Any] = {
        "annotate": tuple(kind for kind in wanted.annotate if not errors[kind])
    }
    if errors.get("amr"):
        usable["amr_column"] = None
    if source.text.language.has_chinese_rules and wanted.chinese_unit == "words":
        errors["words"] = _error_of(tokenise.segment_chinese, "")
        usable["chinese_unit"] = "characters" if errors["words"] else "words"
    missing = "; ".join(dict.fromkeys(filter(None, errors.values())))
    return ToolCheck(wanted.model_copy(update=usable).to_parameter(), missing)


def _error_of(check: Callable[..., object], *arguments: object) -> str:
    try:
        check(*arguments)
    except InputError as error:
        return str(error)
    return ""

"""Which of a study's `data.` settings can be met here, by a tool or by the input's own columns."""

from collections.abc import Callable
from typing import Any, NamedTuple

from data_prep.annotators import check_annotators
from data_prep.config import DataConfig
from data_prep.corpora.prepared import PreparedCorpus
from data_prep.duc.reading import read_duc
from data_prep.duc.storing import sets_to_store
from data_prep.inputs import open_source
from nhg_core.errors import InputError
from nhg_core.text import tokenise


class ToolCheck(NamedTuple):
    settings: str  # as JSON, without what cannot be had
    lack: str  # what to install or supply, or empty


def find_missing_tools(wanted: DataConfig, data: str, duc: str) -> ToolCheck:
    """Only a missing tool or column is a lack. A fault in the input still raises `InputError`."""
    source = open_source(data, wanted)
    given = read_duc(duc, graphs="amr" in wanted.annotation_fields) if duc else None
    sets = sets_to_store(given, data if isinstance(source, PreparedCorpus) else None)
    lacks = {}
    for kind in (*wanted.annotate, *(["amr"] if wanted.amr_column else [])):
        alone = DataConfig(annotate=(kind,))
        lacks[kind] = _complaint(check_annotators, source, sets, alone)
    usable: dict[str, Any] = {"annotate": tuple(it for it in wanted.annotate if not lacks[it])}
    if lacks.get("amr"):
        usable["amr_column"] = None
    if not source.text.language.has_spaces and wanted.chinese_unit == "words":
        lacks["words"] = _complaint(tokenise.words, "")
        usable["chinese_unit"] = "characters" if lacks["words"] else "words"
    lack = "; ".join(dict.fromkeys(filter(None, lacks.values())))
    return ToolCheck(wanted.model_copy(update=usable).to_parameter(), lack)


def _complaint(check: Callable[..., object], *arguments: object) -> str:
    try:
        check(*arguments)
    except InputError as error:
        return str(error)
    return ""

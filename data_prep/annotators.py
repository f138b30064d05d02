"""Telling, before any costly work, which tools a job will need. Nothing here imports Beam."""

from data_prep.config import DataConfig
from data_prep.corpora.base import RawCorpus
from data_prep.duc.storing import DucSets, lacking
from nhg_core.annotation.annotate import require_tools
from nhg_core.errors import InputError
from nhg_core.text.language import ENGLISH


def check_annotators(raw: RawCorpus, duc: DucSets, config: DataConfig) -> None:
    """Raise `InputError` if an annotation is asked for that neither input nor a tool can give."""
    if not (wanted := config.annotation_fields):
        return
    require_tools(set(wanted) - raw.provided_annotations(), raw.text.language)
    try:
        require_tools(lacking(duc, wanted), ENGLISH)
    except InputError as error:
        raise InputError(f"for the DUC documents, {error}") from None

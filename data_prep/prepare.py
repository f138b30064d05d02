"""Making a corpus folder from any input: the checks, the job, and the manifest."""

import hashlib
import json
from collections import Counter
from collections.abc import Collection, Iterable
from os.path import commonprefix
from typing import Any

import numpy as np

from data_prep.config import DataConfig
from data_prep.corpora.articles import Archive
from data_prep.corpora.base import RawCorpus, may_be_in
from data_prep.corpora.prepared import PreparedCorpus
from data_prep.duc.overlap import DucOverlap
from data_prep.duc.reading import read_duc
from data_prep.duc.storing import DucSets, sets_to_store, store_duc
from data_prep.inputs import GivenSplits, check_annotators, chosen_columns, open_source, with_given
from data_prep.job.dropped import write_dropped
from data_prep.job.plan import ANNOTATED, CHECKSUMS, MAX_EXAMPLES, TEXTS, TRAINED_ON, JobPlan
from data_prep.job.runner import run_job
from data_prep.job.selection import SELECTION, Selection, check_counts, check_malformed
from data_prep.job.writing import token_counts
from data_prep.scratch import Scratch, write_file
from nhg_core.corpus.format import (
    ANNOTATION_COLUMNS,
    CARRIED_OVER,
    CORPUS,
    DUC_SETS,
    GATE,
    HELD_OUT,
    HELD_OUT_BY_DATE,
    LEDGER,
    PARTS,
    SCORED,
    SPLITS,
    UNLABELLED,
    CorpusManifest,
    Removed,
    SplitInfo,
)
from nhg_core.corpus.overlap import NO_HASHES, Hashes, article_hashes, is_among, to_bytes
from nhg_core.errors import InputError
from nhg_core.logs import log
from nhg_core.models.format import read_trained_on
from nhg_core.redaction import redact
from nhg_core.registry.warm_start import text_settings
from nhg_core.storage.folders import file_system


def prepare_corpus(
    source: str,
    output: str,
    config: DataConfig,
    *,
    duc: str | None = None,
    holdout: bool = False,
    given: GivenSplits | None = None,
    gate: bool = False,
    init: str | None = None,
    list_dropped: bool = False,
) -> CorpusManifest:
    """Make the corpus folder `output`, in place of any earlier one.

    `duc` drops DUC's documents, and stores its test sets in the corpus. `holdout` makes sure that
    all three splits have pairs, by holding out a stable share for each that the input lacks.
    `given` names inputs for single splits, and `gate` holds out pairs for the promotion gate.
    No article that the model `init` has learnt from is kept for scoring.
    `list_dropped` adds a file with a line for each record that this job drops.
    """
    CORPUS.check_destination(output)
    wanted, given = config.annotation_fields, given or {}
    duc_data = (
        None if duc is None else read_duc(duc, graphs="amr" in wanted, encoding=config.encoding)
    )
    main = _open_in_language(source, config, init)
    opened = with_given(main, given, config)
    for line in chosen_columns(opened):
        log.info("%s", line)
    if isinstance(main, Archive):
        _check_apart(source, output)
    earlier = main.manifest if isinstance(main, PreparedCorpus) else None
    present = earlier.annotations if earlier else []
    if earlier and list_dropped and earlier.counts.dropped:
        log.warning("%s no longer has the records that it dropped, so they are not listed", source)
    duc_sets = sets_to_store(duc_data, source if earlier else None)
    if approximate := check_annotators(opened, duc_sets, config):
        log.warning("the AMR graphs are approximate: they come from the dependency parse")
    # A model with other text settings is not started from.
    is_continued = init and text_settings(init).reads_like(main.text)
    trained_on = read_trained_on(init) if init and is_continued else NO_HASHES
    duc_sets, duc_left_out = _without(duc_sets, trained_on)
    with CORPUS.staging(output) as staging:
        _check_writable(staging.scratch, output)
        has_work = duc_data or given or gate or init or list_dropped or set(wanted) - set(present)
        if isinstance(main, PreparedCorpus) and not has_work and _is_ready(main, holdout):
            _copy(source, staging.folder, (*PARTS, LEDGER))
            manifest = main.manifest
        else:
            job = JobPlan(
                raw=opened,
                duc=DucOverlap(duc_data.documents) if duc_data else None,
                holdout=holdout,
                validation_share=config.validation_share,
                test_share=config.test_share,
                scratch=Scratch(staging.scratch),
                output=staging.folder,
                annotations=tuple(c for c in ANNOTATION_COLUMNS if c in (*present, *wanted)),
                annotate=wanted,
                approximate_graphs=approximate,
                gate=gate,
                given=tuple(given),
                root=_root(opened),
                by_date=config.split_by == "date",
                near_duplicates=earlier.near_duplicates is not None
                if earlier
                else opened.policy.drop_duplicates,
                list_dropped=list_dropped,
                sentences_as_context=config.sentences_as_context,
            )
            if trained_on.size:
                job.scratch.put(TRAINED_ON, to_bytes(trained_on))
            manifest = _run(job, source, config)
            for file in manifest.inputs[len(main.input_shards) :]:
                file.is_given = True
            if earlier:
                _inherit(manifest, earlier, len(main.input_shards))
                _copy(source, staging.folder, [LEDGER], prefix="0-")  # before any given input's
            manifest.duc_trained_on |= duc_left_out
        store_duc(duc_sets, wanted, staging.folder, approximate)
        for name in DUC_SETS:
            if duc_data and name not in duc_data.sets:
                log.warning("the DUC folder has no summaries for %s, so it cannot be scored", name)
        CORPUS.write_manifest(staging.folder, manifest.model_dump(mode="json"))
    return manifest


def _is_ready(corpus: PreparedCorpus, holdout: bool) -> bool:
    """Whether a corpus that is given as input can be copied as it is."""
    manifest = corpus.manifest
    if holdout and not all(manifest.counts.kept.get(split) for split in SPLITS):
        return False
    return corpus.policy.min_count == manifest.settings.get("min_count") and not corpus.overlaps()


def _open_in_language(source: str, config: DataConfig, init: str | None) -> RawCorpus:
    """Open the main input. A guess at its language gives way, on a near tie, to that of `init`."""
    raw = open_source(source, config)
    if config.language or isinstance(raw, PreparedCorpus) or raw.text.version == 1:
        log.info("language: %s", raw.text.language)
        return raw
    earlier = text_settings(init).language if init else raw.text.language
    if earlier != raw.text.language and may_be_in(raw, earlier):
        raw = open_source(source, config.model_copy(update={"language": earlier}))
    log.info("language: %s, by a guess. If that is wrong, give --language", raw.text.language)
    return raw


def _without(sets: DucSets, trained_on: Hashes) -> tuple[DucSets, dict[str, int]]:
    """DUC's sets without the documents that were learnt from, and how many those are."""
    kept, left_out = {}, {}
    for name, documents in sets.items():
        hashes = article_hashes([document.source for document in documents], [""] * len(documents))[
            :, 0
        ]
        is_known = is_among(hashes, trained_on)
        if rest := [documents[row] for row in np.flatnonzero(~is_known)]:
            kept[name] = rest
        if is_known.any():
            left_out[name] = int(is_known.sum())
    return kept, left_out


def _root(raw: RawCorpus) -> str:
    names = [redact(raw.name(shard)) for shard in raw.input_shards]
    folder, slash, _ = commonprefix(names).rpartition("/")  # noqa: RUF071 (URLs too)
    return folder + slash


def _check_apart(source: str, output: str) -> None:
    (source_fs, folder), (output_fs, path) = file_system(source), file_system(output)
    if source_fs.protocol == output_fs.protocol and path.startswith(f"{folder}/"):
        raise InputError(
            f"{output} is inside the input {source}, where the next run would read it as "
            "articles: choose a folder outside"
        )


def _check_writable(scratch: str, output: str) -> None:
    try:
        Scratch(scratch).put("probe", b"")
    except OSError as error:  # a bucket tells only when it is written to
        raise InputError(f"cannot write {output}: {error}") from None


def _run(job: JobPlan, source: str, config: DataConfig) -> CorpusManifest:
    log.info("preparing %s", source)
    run_job(job, config.beam_options)
    if not job.scratch.has(SELECTION):
        if job.raw.input_shards and not job.scratch.count("articles") and config.beam_options:
            raise InputError(
                f"the workers wrote nothing: either {source} has no records, or they cannot reach "
                "the output. Workers on other machines need a bucket or a shared disk"
            )
        raise InputError(f"the corpus from {source} would be empty: it has no records")
    selection = Selection.model_validate_json(job.scratch.get(SELECTION))
    for note in selection.notes:
        log.warning("%s", note)
    check_malformed(selection, config.max_malformed)
    check_counts(selection.counts, source, holdout=job.holdout)
    checksums = json.loads(job.scratch.get(CHECKSUMS))
    if job.list_dropped:
        write_dropped(selection.batches, job)

    def checksum(folder: str) -> str:
        return _digest(c for name, c in checksums.items() if name.startswith(f"{folder}/"))

    origins = dict.fromkeys(selection.held_out, HELD_OUT)
    if origins:
        origins["train"] = "the rest"
    if selection.since:
        origins["test"] = HELD_OUT_BY_DATE
    origins |= {GATE: HELD_OUT} | dict.fromkeys(job.given, "given as an input of its own")
    splits = {
        split: SplitInfo(
            origin=origins.get(split, job.raw.policy.split_origin),
            checksum=checksum(split),
            since=selection.since if split == "test" else None,
            tokens=token_counts((name for name in checksums if name.startswith(f"{split}/")), job),
        )
        for split in ("train", *SCORED)
        if selection.counts.kept.get(split)
    }
    for split in job.given:
        if split not in splits:
            reasons = ", ".join(f"{n:,} {reason}" for reason, n in selection.counts.dropped.items())
            raise InputError(f"--{split} leaves no pairs to score; the job dropped {reasons}")
    for split in SPLITS:
        if split not in splits:
            log.warning("the %s split is empty: the input has no pairs for it", split)
    rows = [f"{split} {info.checksum}" for split, info in splits.items()]
    if UNLABELLED in selection.counts.kept:
        rows.append(f"{UNLABELLED} {checksum(UNLABELLED)}")
    rows.append(f"{TEXTS} {checksum(TEXTS)}")
    if job.annotations:
        rows.append(f"{' '.join(job.annotations)} {checksum(ANNOTATED)}")
    return CorpusManifest(
        fingerprint=_digest([job.raw.text.model_dump_json(), *rows]),
        text=job.raw.text,
        settings=_settings(job, config),
        counts=selection.counts,
        splits=splits,
        inputs=selection.files,
        annotations=list(job.annotations),
        metadata=selection.metadata,
        feedback=list(selection.feedback),
        feedback_pairs=selection.feedback,
        detokenised=selection.detokenised,
        removed=selection.removed,
        near_duplicates=selection.near_duplicates,
    )


def _settings(job: JobPlan, config: DataConfig) -> dict[str, Any]:
    # Beam's options may hold credentials, and never change the rows.
    return config.model_dump(mode="json", exclude={"beam_options"}) | {
        "min_count": job.raw.policy.min_count,
        "duc_filter": job.duc is not None,
        "holdout": job.holdout,
    }


def _inherit(manifest: CorpusManifest, earlier: CorpusManifest, own: int) -> None:
    """Keep the record of how a corpus came from its first input. `own` counts its own files."""
    counts = manifest.counts
    counts.read += sum(earlier.counts.dropped.values())
    manifest.inputs = [*earlier.inputs, *manifest.inputs[own:]]
    manifest.duc_trained_on = dict(earlier.duc_trained_on)
    counts.dropped = dict(Counter(earlier.counts.dropped) + Counter(counts.dropped))
    added: dict[str, Any] = {
        key: True for key in ("duc_filter", "holdout") if manifest.settings[key]
    }
    annotate = dict.fromkeys(
        [*earlier.settings.get("annotate", []), *manifest.settings["annotate"]]
    )
    added["min_count"] = manifest.settings["min_count"]
    manifest.settings = earlier.settings | added | {"annotate": list(annotate)}
    for split, info in manifest.splits.items():
        if info.origin == CARRIED_OVER and split in earlier.splits:
            info.origin, info.since = earlier.splits[split].origin, earlier.splits[split].since
    manifest.detokenised = [*earlier.detokenised, *manifest.detokenised]
    removed = dict(earlier.removed)
    for kind, new in manifest.removed.items():  # from given inputs
        old = removed.get(kind, Removed(articles=0, examples=[]))
        examples = [*old.examples, *new.examples][:MAX_EXAMPLES]
        removed[kind] = Removed(articles=old.articles + new.articles, examples=examples)
    manifest.removed = removed


def _copy(source: str, folder: str, entries: Collection[str], prefix: str = "") -> None:
    with CORPUS.reading(source, entries) as corpus:
        for name in corpus.files:
            entry, _, file = name.partition("/")
            write_file(f"{folder}/{entry}/{prefix}{file}", (corpus.path / name).read_bytes())


def _digest(lines: Iterable[str]) -> str:
    return hashlib.sha256("\n".join(lines).encode()).hexdigest()[:16]

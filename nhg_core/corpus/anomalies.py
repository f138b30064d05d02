"""The data check's statistics: finding a broken export in a corpus's ledger, as TFX does.

A symptom is a yes or no for each row, such as "has no text". Healthy news shows every symptom now
and then, so only a group of rows that is full of one is an anomaly. The groups are the rows that
are new since the baseline, those of each file among them, and their worst unbroken stretch.
"""

from collections import Counter
from collections.abc import Iterator
from math import ceil, log
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from pydantic import BaseModel

from nhg_core.corpus.format import CorpusManifest
from nhg_core.corpus.overlap import Hashes, is_among, text_hashes
from nhg_core.text.config import TextConfig

Mask = NDArray[np.bool_]
Rows = NDArray[np.intp]

# By how much a symptom's share of a group must exceed the usual, as a share of the healthy rows.
_LOSS_LIMIT, _REPEAT_LIMIT, _UNRELATED_LIMIT, _MILD_LIMIT = 0.2, 0.1, 0.4, 0.5
_ALL_LOSSES_LIMIT = 0.35
_SHRINK_LIMIT = 0.1
_LENGTH_FACTOR = 2.5  # from the median, either way
_FEWEST_REPEATS = 5
_LEAST_USUAL = 0.05  # a symptom that was never seen is not taken to be impossible
_EVIDENCE = 12.0  # a log-likelihood ratio, which keeps a few rows from raising an alarm
_STRETCH_EVIDENCE = 22.0  # higher, since the worst of all stretches is taken
_STRETCH_SHARE = 0.8
_FEWEST_IN_STRETCH, _STRETCH_OF_NEW = 12, 0.002
_MILD_OF_NEW = 0.02
_MOST_HEADLINES_TRIED = 20  # for one article; an opening with more is that of several
_BAD_WEIGHT = "bad_weight"

_NOUNS = {"headline": "headline", "source": "opening"}
_EDGES = {
    "headline_start": "have a headline that starts with the same words",
    "headline_end": "have a headline that ends in the same words",
    "source_start": "have a text that starts with the same words",
}
_LOSSES = {
    "no_text": "have no text",
    "no_headline": "have no headline",
    "headline_length": "have a headline too long to be one: are headline and body swapped?",
    "source_length": "have a first sentence that is too short or too long",
    "not_prose": "open with a table or a list",
    "notice": "are a cookie, robot, paywall or error notice",
    "cut_text": "are cut off inside their first sentence",
    "malformed": "are malformed",
    _BAD_WEIGHT: "have a weight that is negative or not a number",
}
_BROKEN_FILES = {"cut_short": "is cut short", "empty_file": "holds a file without rows"}


class CorpusProfile(BaseModel):
    """The statistics of a corpus that passed the check, to which a later one is held."""

    corpus: str  # its fingerprint
    text: TextConfig
    read: int  # from the main input
    kept: int  # rows of the ledger
    lost: dict[str, int]  # likewise, by reason
    articles: int = 0  # the different openings among the kept; 0 if they were not counted
    rates: dict[str, float]  # by symptom
    median_lengths: dict[str, float]  # in tokens, of "headline" and "source"
    broken_files: list[str]
    accepted: list[str] = []  # the anomalies that a person let through


class Baseline(NamedTuple):
    """The corpus that a new one is compared with: its profile, and which rows it had."""

    profile: CorpusProfile
    keys: Hashes  # of its rows, sorted
    read: int  # the rows that a later corpus should have at least
    articles: int = 0  # likewise


class Anomaly(NamedTuple):
    """A sign that an export is broken, in words for its user."""

    cause: str
    rows: list[int]  # of the ledger, that show it


class DataCheckResult(NamedTuple):
    """A corpus's anomalies, and what is kept of it if it becomes the baseline."""

    anomalies: list[Anomaly]
    profile: CorpusProfile
    keys: Hashes
    new_rows: int


class _Symptom(NamedTuple):
    """A yes or no for each row, and by how much a group's share of yes may exceed the usual."""

    name: str
    wording: str
    limit: float
    shown: Mask
    applies: Mask
    is_mild: bool = False  # one outlet's habits can show it, so a small group does not count


def find_anomalies(
    ledger: pa.Table, manifest: CorpusManifest, baseline: Baseline | None
) -> DataCheckResult:
    """Find the anomalies among a corpus's rows that are new since the baseline, or among all."""
    reasons, files = _codes(ledger["reason"]), _codes(ledger["file"])
    keys = _keys(ledger, reasons, files)
    is_new = _new_rows(keys, reasons, baseline) & ~reasons.mask(_BAD_WEIGHT)
    is_kept, is_scored = reasons.mask(""), ledger["is_scored"].to_numpy()
    is_counted = _once_an_article(ledger, is_kept, is_new) if manifest.feedback else is_kept
    articles = len(np.unique(ledger["source"].to_numpy()[is_kept]))
    medians = {
        side: float(np.median(lengths)) if lengths.size else 0.0
        for side in ("headline", "source")
        for lengths in [ledger[f"{side}_length"].to_numpy()[is_kept]]
    }
    is_alike = baseline is not None and baseline.profile.text.reads_like(manifest.text)
    usual_lengths = baseline.profile.median_lengths if baseline and is_alike else medians
    symptoms = list(_symptoms(ledger, reasons, is_new, is_counted, usual_lengths))
    habits = list(_habits(ledger, is_counted, is_new))

    read = manifest.counts.read - sum(file.read for file in manifest.inputs if file.is_given)
    broken = list(_broken_files(manifest))
    known = baseline.profile.broken_files if baseline else []
    anomalies = [Anomaly(cause, []) for cause in broken if cause not in known]
    # Feedback may have fewer rows than before for the same articles.
    if baseline and not (
        manifest.feedback and baseline.articles and not check_shrinkage(articles, baseline.articles)
    ):
        anomalies += check_shrinkage(read, baseline.read)
    # Under another `data.sentences`, old rows with a short or overlong first sentence pass for new,
    # and are alike. A fault must then stand out among all rows as well.
    is_recut = baseline is not None and baseline.profile.text.sentences != manifest.text.sentences
    for symptom in symptoms + (habits if baseline and not is_recut else []):
        usual = baseline.profile.rates.get(symptom.name, 0.0) if baseline else None
        # Old rows get new weights too.
        rows = np.flatnonzero((is_new | (symptom.name == _BAD_WEIGHT)) & symptom.applies)
        anomaly = _worst_group(symptom, rows, files, is_scored, usual)
        if anomaly and (
            not is_recut
            or _worst_group(symptom, np.flatnonzero(symptom.applies), files, is_scored, None)
        ):
            anomalies.append(anomaly)
    profile = CorpusProfile(
        corpus=manifest.fingerprint,
        text=manifest.text,
        read=read,
        kept=int(is_kept.sum()),
        articles=articles,
        lost={name: int(reasons.mask(name).sum()) for name in reasons.names if name},
        rates={
            symptom.name: float(symptom.shown.sum() / max(symptom.applies.sum(), 1))
            for symptom in symptoms + habits
        },
        median_lengths=medians,
        broken_files=broken,
    )
    return DataCheckResult(anomalies, profile, np.unique(keys), int(is_new.sum()))


def check_shrinkage(read: int, earlier: int) -> list[Anomaly]:
    """An anomaly if the input has far fewer rows than it had before, or else none."""
    cause = f"the input has {read:,} rows, where it had {earlier:,}: is a part missing?"
    return [Anomaly(cause, [])] if read < (1 - _SHRINK_LIMIT) * earlier else []


class _Codes(NamedTuple):
    """A column of few distinct strings."""

    names: list[str]
    indices: NDArray[np.int32]

    def mask(self, name: str) -> Mask:
        return np.asarray(self.indices == (self.names.index(name) if name in self.names else -1))


def _codes(column: pa.ChunkedArray) -> _Codes:
    names = pc.unique(column)
    return _Codes(names.to_pylist(), pc.index_in(column, value_set=names).to_numpy())


def _keys(ledger: pa.Table, reasons: _Codes, files: _Codes) -> Hashes:
    """Each row's key. A lost row has no text, so it is known by the last kept row before it."""
    keys, positions = ledger["key"].to_numpy(), np.arange(len(ledger))
    is_kept = reasons.mask("")
    opens_file = np.diff(files.indices, prepend=-1) != 0
    anchors = np.maximum.accumulate(np.where(is_kept | opens_file, positions, 0))
    before = np.where(is_kept, keys, text_hashes(files.names)[files.indices])[anchors]
    distance = (positions - anchors).astype(np.uint64)
    return np.where(
        is_kept, keys, (before ^ text_hashes(reasons.names)[reasons.indices]) + distance
    )


def _new_rows(keys: Hashes, reasons: _Codes, baseline: Baseline | None) -> Mask:
    """Which rows are new. Of lost rows, as many are as their count has grown by, in any order."""
    if baseline is None:
        return np.ones(len(keys), dtype=bool)
    is_new = ~is_among(keys, baseline.keys)
    # Rows that are sent again bring their lost neighbours with them.
    copies = max((reasons.mask("") & ~is_new).sum() / max(baseline.profile.kept, 1), 1)
    for name in filter(None, reasons.names):
        rows = np.flatnonzero(reasons.mask(name))
        grown_by = max(len(rows) - ceil(copies * baseline.profile.lost.get(name, 0)), 0)
        likeliest = rows[np.argsort(~is_new[rows], kind="stable")]
        is_new[rows] = False
        is_new[likeliest[:grown_by]] = True
    return is_new


def _once_an_article(ledger: pa.Table, is_kept: Mask, is_new: Mask) -> Mask:
    """The kept rows, without feedback's repeats of an article among the new or the old."""
    rows = np.flatnonzero(is_kept)
    sources, headlines = (ledger[side].to_numpy()[rows] for side in ("source", "headline"))
    tried = np.unique(np.stack([sources, headlines], axis=1), axis=0)[:, 0]
    openings, counts = np.unique(tried, return_counts=True)
    is_counted = np.zeros_like(is_kept)
    is_counted[rows] = is_among(sources, openings[counts > _MOST_HEADLINES_TRIED])
    for part in is_new[rows], ~is_new[rows]:
        is_counted[rows[part][np.unique(sources[part], return_index=True)[1]]] = True
    return is_counted


def _symptoms(
    ledger: pa.Table,
    reasons: _Codes,
    is_new: Mask,
    is_counted: Mask,
    median_lengths: dict[str, float],
) -> Iterator[_Symptom]:
    """The symptoms. Those of kept rows apply only to the ones that are counted."""
    is_kept, every = reasons.mask(""), np.ones(len(ledger), dtype=bool)
    is_swapped = ledger["is_swapped"].to_numpy()
    wording = "have a headline that is longer than their text: are the two swapped?"
    yield _Symptom("swapped", wording, _LOSS_LIMIT, is_swapped, every)
    for name in filter(None, reasons.names):
        wording = _LOSSES.get(name, f"are dropped as {name}")
        yield _Symptom(name, wording, _LOSS_LIMIT, reasons.mask(name) & ~is_swapped, every)
    yield _Symptom(
        "lost", "are dropped, for one reason or another", _ALL_LOSSES_LIMIT, ~is_kept, every
    )
    headlines, sources = (_repeated(ledger[side].to_numpy(), is_counted, is_new) for side in _NOUNS)
    wording = "have the same headline as many others"
    yield _Symptom("repeated headline", wording, _REPEAT_LIMIT, headlines, is_counted)
    # Sound stories often open alike, as with a date.
    wording = "have the same opening as many others"
    yield _Symptom("repeated source", wording, _MILD_LIMIT, sources, is_counted, is_mild=True)
    wording = "have a headline that does not belong to their text: are the rows out of step?"
    is_unrelated = ledger["is_unrelated"].to_numpy() & is_counted
    yield _Symptom("unrelated", wording, _UNRELATED_LIMIT, is_unrelated, is_counted)
    for side, noun in _NOUNS.items():
        lengths, median = ledger[f"{side}_length"].to_numpy(), median_lengths[side]
        for size, shown in (
            ("shorter", lengths * _LENGTH_FACTOR < median),
            ("longer", lengths > median * _LENGTH_FACTOR),
        ):
            wording = f"have a far {size} {noun} than the usual {median:.0f} tokens"
            yield _Symptom(
                f"{size} {side}", wording, _MILD_LIMIT, shown & is_counted, is_counted, is_mild=True
            )


def _habits(ledger: pa.Table, is_counted: Mask, is_new: Mask) -> Iterator[_Symptom]:
    """Symptoms that a house style could explain, so they count only as a change from a baseline."""
    for column, wording in _EDGES.items():
        shown = _repeated(ledger[column].to_numpy(), is_counted, is_new)
        yield _Symptom(
            column, f"{wording} as many others", _UNRELATED_LIMIT, shown, is_counted, True
        )
    wording = "have a headline that is just the start of their text"
    is_copied = ledger["is_copied"].to_numpy() & is_counted
    yield _Symptom("copied", wording, _UNRELATED_LIMIT, is_copied, is_counted)


def _repeated(hashes: Hashes, is_kept: Mask, is_new: Mask) -> Mask:
    """The new rows whose text is far commoner than others, and than it was before.

    So neither a daily column counts, nor an export that sends every row several times.
    """
    new, old = hashes[is_kept & is_new], np.sort(hashes[is_kept & ~is_new])
    values, counts = np.unique(new, return_counts=True)
    before = np.searchsorted(old, values, side="right") - np.searchsorted(old, values)
    typical = float(np.median(counts)) if len(values) >= _FEWEST_REPEATS else 1.0
    is_common = counts >= max(_FEWEST_REPEATS * typical, _STRETCH_OF_NEW * len(new))
    is_common &= counts * max(len(old), 1) >= 3 * before * len(new)
    return is_among(hashes, values[is_common]) & is_kept & is_new


def _broken_files(manifest: CorpusManifest) -> Iterator[str]:
    for file in manifest.inputs:
        if not file.read:
            yield f"{file.name} holds no rows"
        for reason, wording in _BROKEN_FILES.items():
            if reason in file.dropped:
                yield f"{file.name} {wording}: {file.read - file.dropped[reason]:,} rows are whole"


def _worst_group(
    symptom: _Symptom, rows: Rows, files: _Codes, is_scored: Mask, usual: float | None
) -> Anomaly | None:
    """The group of the new `rows` that shows a symptom most surely, if any passes its limit.

    Without a `usual` rate, a part of the rows is compared with the rest.
    """
    shown = symptom.shown[rows]
    if not shown.any():
        return None
    new = "" if usual is None or symptom.name == _BAD_WEIGHT else "new "
    total = int(shown.sum())
    candidates: list[tuple[float, str, Rows, float]] = []

    def consider(label: str, group: Rows, least_evidence: float, least_share: float = 0) -> None:
        count, others = int(symptom.shown[group].sum()), len(rows) - len(group)
        rate = (total - count) / max(others, 1) if usual is None else usual
        evidence = _evidence(count, len(group), rate)
        limit = max(rate + symptom.limit * (1 - rate), least_share)
        is_large = not symptom.is_mild or len(group) >= _MILD_OF_NEW * len(rows)
        if count >= limit * len(group) and evidence >= least_evidence and is_large:
            candidates.append((evidence, label, group, rate))

    by_file = rows[np.argsort(files.indices[rows], kind="stable")]
    for group in np.split(by_file, np.flatnonzero(np.diff(files.indices[by_file])) + 1):
        if name := files.names[files.indices[group[0]]]:
            consider(f"{new}rows of {name}", group, _EVIDENCE)
    consider(f"{new}rows", rows, _EVIDENCE)
    learnt = rows[~is_scored[rows]]  # Gigaword's standard test set has a stretch of noise
    stretch = learnt[
        _worst_stretch(symptom.shown[learnt], total / len(rows) if usual is None else usual)
    ]
    if len(stretch) >= max(_FEWEST_IN_STRETCH, _STRETCH_OF_NEW * len(rows)):
        [(index, _)] = Counter(files.indices[stretch].tolist()).most_common(1)
        in_file = f" in {files.names[index]}" if files.names[index] else ""
        consider(
            f"successive {new}rows{in_file}",
            stretch,
            _STRETCH_EVIDENCE,
            0.9 if symptom.is_mild else 0.5,
        )
    if not candidates:
        return None
    _, label, group, rate = max(candidates, key=lambda candidate: candidate[0])
    affected = group[symptom.shown[group]]
    is_whole = usual is None and len(group) == len(rows)
    compared = "" if is_whole else f" (usually {rate:.0%})"
    return Anomaly(
        f"{len(affected):,} of {len(group):,} {label}{compared} {symptom.wording}",
        affected.tolist(),
    )


def _worst_stretch(shown: Mask, usual: float) -> slice:
    """The run of rows that a fault explains best: a maximum subarray of log-likelihood ratios."""
    usual = min(max(usual, _LEAST_USUAL), _STRETCH_SHARE / 2)
    ratios = np.where(shown, log(_STRETCH_SHARE / usual), log((1 - _STRETCH_SHARE) / (1 - usual)))
    sums = np.concatenate([[0.0], np.cumsum(ratios)])
    end = int(np.argmax(sums - np.minimum.accumulate(sums)))
    return slice(int(np.argmin(sums[: end + 1])), end)


def _evidence(count: int, size: int, usual: float) -> float:
    """How much likelier `count` of `size` is at its own rate than at the usual one, as a log."""
    usual = min(max(usual, _LEAST_USUAL), 1 - _LEAST_USUAL)
    if count <= usual * size:
        return 0.0
    outcomes = ((count, usual), (size - count, 1 - usual))
    return sum(n * log(n / size / chance) for n, chance in outcomes if n)

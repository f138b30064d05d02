"""The check on a run's data, between preparing it and training on it."""

from collections.abc import Sequence

import pyarrow as pa

from nhg_core.corpus.anomalies import Anomaly, check_shrinkage, find_anomalies
from nhg_core.corpus.evaluation_set import evenly_spaced_rows
from nhg_core.corpus.ledger import excerpt
from nhg_core.corpus.reading import Corpus, open_corpus
from nhg_core.corpus.summary import counts_text
from nhg_core.errors import InputError
from nhg_core.logs import log
from nhg_core.registry.baselines import Baselines
from nhg_core.registry.store import Registry
from nhg_core.scoring.protocols import PROTOCOLS
from nhg_core.text.language_id import could_be, detect_language

_EXAMPLES, _ROWS_TO_LOOK_UP = 3, 30


def check_data(corpus_url: str, registry: Registry | None, accept: bool) -> None:
    """Raise `InputError` for a broken export. With `accept`, only log what is wrong with it.

    A registry keeps the corpus as its next baseline, so an accepted fault stops no later run.
    """
    baselines, baseline, live = None, None, None
    if registry:
        history, baselines = registry.history(), Baselines(registry.url)
        live = history.versions[history.live] if history.live else None
        baseline = baselines.current(live.corpus if live else None)
    with open_corpus(corpus_url) as corpus:
        for line in counts_text(corpus.manifest).splitlines():
            log.info("data: %s", line)
        ledger = corpus.ledger()
        anomalies, profile, keys, new_rows = find_anomalies(ledger, corpus.manifest, baseline)
        if live and not baseline:  # a registry of NHG 0.1 knows only this of the live corpus
            anomalies += check_shrinkage(profile.read, live.training_pairs)
        accepted = baseline.profile.accepted if baseline else []
        if (mislabelled := _wrong_language(corpus)) and mislabelled not in accepted:
            anomalies.insert(0, Anomaly(mislabelled, []))
        examples = [_examples(anomaly, ledger, corpus) for anomaly in anomalies]
    for anomaly, lines in zip(anomalies, examples, strict=True):
        for line in (anomaly.cause, *(f"  {example}" for example in lines)):
            log.warning("data check: %s", line)
    if anomalies and not accept:
        example = f" For example {examples[0][0]}." if examples[0] else ""
        more = f" The log names {len(anomalies) - 1} more." if anomalies[1:] else ""
        cause = anomalies[0].cause + ("" if anomalies[0].cause.endswith("?") else ".")
        raise InputError(
            f"the data looks broken, so nothing was trained: {cause}{example}{more} "
            "Mend the data or, if it is as it should be, run once with --accept-data"
        )
    profile.accepted = [anomaly.cause for anomaly in anomalies]
    profile.accepted += [mislabelled] if mislabelled in accepted else []
    verdict = "accepted as it is" if anomalies else "passed"
    log.info("data check: %s%s", verdict, f", with {new_rows:,} new rows" if baseline else "")
    if baselines:
        baselines.add(profile, keys)


def _wrong_language(corpus: Corpus) -> str:
    """The cause, if the corpus's stated language has a protocol that would mangle its text."""
    stated = corpus.text.language
    if corpus.text.version == 1 or not PROTOCOLS[stated.protocol].is_official:
        return ""
    guess = detect_language(sources := corpus.first_sources())
    if not guess.has_general_rules or could_be(stated, sources):
        return ""
    return (
        f"the corpus was prepared as {stated}, but looks like {guess}, which the protocol "
        f"{stated.protocol} would score wrongly: give --language {guess}"
    )


def _examples(anomaly: Anomaly, ledger: pa.Table, corpus: Corpus) -> list[str]:
    chosen = [
        anomaly.rows[index] for index in evenly_spaced_rows(len(anomaly.rows), _ROWS_TO_LOOK_UP)
    ]
    rows = ledger.take(pa.array(chosen, pa.int64())).to_pylist()
    texts = _excerpts([row["id"] for row in rows if not row["reason"]], corpus)
    examples = [(row["id"], row["excerpt"] or texts.get(row["id"])) for row in rows]
    examples.sort(key=lambda example: not example[1])  # a duplicate's text is in no split
    return [f"{name}: {text}" if text else name for name, text in examples[:_EXAMPLES]]


def _excerpts(ids: Sequence[str], corpus: Corpus) -> dict[str, str]:
    """An excerpt for each id that exactly one kept pair has."""
    excerpts: dict[str, list[str]] = {name: [] for name in ids}
    for _, block in corpus.blocks() if ids else ():
        columns = block["id"], block["headline_written"], block["source_written"]
        for name, headline, source in zip(*columns, strict=True):
            if name in excerpts and len(excerpts[name]) < 2:
                excerpts[name].append(excerpt(headline, source))
    return {name: texts[0] for name, texts in excerpts.items() if len(texts) == 1}

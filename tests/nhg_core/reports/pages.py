"""Reports and run folders from invented headlines, without a model."""

from nhg_core.evaluation.analysis import analyse, summarise, write_analysis
from nhg_core.evaluation.config import REPORT, RUN
from nhg_core.evaluation.metrics import evaluate, shown_set
from nhg_core.evaluation.word_maps import copy_map
from nhg_core.reports.run_report import AnalysisResults, render_report
from nhg_core.scoring.protocols import PROTOCOLS

STAGES = ("mle", "mrt")


def findings_of(sets, headlines):
    examples = {it.name: analyse(it, {s: headlines[s][it.name] for s in STAGES}) for it in sets}
    summaries = {it.name: summarise(examples[it.name], it.protocol) for it in sets}
    shown = shown_set(sets)
    language = PROTOCOLS[shown.protocol].language
    maps = {s: copy_map(shown.sources[0], headlines[s][shown.name][0], language) for s in STAGES}
    return AnalysisResults(examples, summaries, {1: maps})


def page_of(metrics, sets, headlines, histories=None, facts=None):
    histories = histories or {stage: [] for stage in STAGES}
    return render_report(metrics, sets, findings_of(sets, headlines), histories, facts or {})


def write_toy_run(out, sets, headlines, text, with_report=False):
    findings = findings_of(sets, headlines)
    with RUN.publishing(str(out)) as folder:
        write_analysis(folder, findings.examples, findings.summaries)
        if with_report:
            page = page_of(evaluate(sets, headlines), sets, headlines)
            (folder / REPORT).write_text(page, encoding="utf-8")
        RUN.write_manifest(folder, {"corpus": {"text": text.model_dump()}})
    return out

"""Results, reports and run folders from invented headlines, without a network."""

from functools import cache

from nhg_core.corpus.evaluation_set import EvaluationSet, LazyEvaluationSet
from nhg_core.corpus.format import CorpusManifest
from nhg_core.evaluation.evaluate import evaluate_systems
from nhg_core.evaluation.systems import LEAD, System
from nhg_core.models.format import MODEL
from nhg_core.reports.run_folder import write_run
from nhg_core.reports.run_report import render_report
from nhg_core.text.config import TextConfig

SIZE = 40


def manifest_only_model(folder, **origin):
    """A model folder that claims to be too large to load, so that its word maps are copy maps."""
    with MODEL.publishing(str(folder)) as staging:
        MODEL.write_manifest(staging, {"origin": {"parameters": 10**10} | origin})
    return str(folder)


def chained(headlines, models=None):
    """Systems as a run has them: each is tested against the one before."""
    baselines, models = [LEAD, *headlines], models or {}
    return {
        name: System(name.upper(), by_set, models.get(name), baseline)
        for (name, by_set), baseline in zip(headlines.items(), baselines, strict=False)
    }


def results_of(sets, systems, matched=None):
    return evaluate_systems(list(map(LazyEvaluationSet.of, sets)), systems, matched)


def corpus_manifest(text=None):
    counts = {"read": 9, "kept": {"train": 9}, "dropped": {}}
    return CorpusManifest(fingerprint="toy", text=text or TextConfig(), settings={}, counts=counts)


def page_of(results, data_name="toys"):
    return render_report(results, corpus_manifest(), data_name)


def write_toy_run(out, sets, headlines, text, models=None):
    results = results_of(sets, chained(headlines, models))
    write_run(results, page_of(results), corpus_manifest(text), str(out))
    return out


@cache
def storms():
    """Three sets, and headlines where MLE is the better on validation and MRT everywhere else."""
    sources = [f"a storm shut port {n} on monday <script>alert({n})</script>" for n in range(SIZE)]
    references = [(f"storm shuts port {n}",) for n in range(SIZE)]
    sets = [EvaluationSet(name, sources, references, "gigaword") for name in ("validation", "test")]
    sets.append(EvaluationSet("duc2004", sources, [texts * 4 for texts in references], "duc"))
    exact, half = [text for (text,) in references], ["storm shuts"] * SIZE
    return sets, {
        "mle": {"validation": exact, "test": half, "duc2004": half},
        "mrt": {"validation": half, "test": exact, "duc2004": exact},
    }

"""The evaluation step: the run folder, with scores and a report for the Kubeflow UI."""

from kfp.dsl import HTML, Artifact, Dataset, Input, Metrics, Model, Output

from components.base import component


@component
def evaluate(
    data: str,
    corpus: Input[Dataset],
    mle_model: Input[Model],
    mle_headlines: Input[Dataset],
    run: Output[Artifact],
    metrics: Output[Metrics],
    report: Output[HTML],
    mrt_model: Input[Model] = None,
    mrt_headlines: Input[Dataset] = None,
    matched_headlines: Input[Dataset] = None,
    settings: str = "{}",
) -> None:
    """Score MLE and MRT, keep the better, and write the run folder.

    A run without MRT has no MRT model, MRT headlines or matched headlines.
    """
    from contextlib import ExitStack
    from pathlib import Path

    from components.support.step import step
    from data_prep.corpora.news_articles import CREDIT, is_default_data
    from nhg_core.corpus.reading import open_corpus
    from nhg_core.evaluation.config import EvaluateConfig
    from nhg_core.evaluation.evaluate import evaluate_systems
    from nhg_core.evaluation.headline_folder import open_headlines, read_headlines
    from nhg_core.evaluation.systems import LEAD, System
    from nhg_core.redaction import redact
    from nhg_core.reports.formatting import describe_items
    from nhg_core.reports.run_folder import write_run
    from nhg_core.reports.run_report import render_report

    inputs = corpus, mle_model, mle_headlines, mrt_model, mrt_headlines, matched_headlines
    with step(*inputs), ExitStack() as stack:
        opened = stack.enter_context(open_corpus(corpus.path))
        mle = stack.enter_context(open_headlines(mle_headlines.path))
        systems = {"mle": System("MLE", mle, mle_model.path, baseline=LEAD)}
        matched, description = None, "This run has no MRT."
        if mrt_model:
            mrt = stack.enter_context(open_headlines(mrt_headlines.path))
            systems["mrt"] = System("MRT", mrt, mrt_model.path, baseline="mle")
            matched = read_headlines(matched_headlines.path)
            description = (
                "MLE is trained by maximum likelihood, "
                "and MRT goes on from it with minimum risk training."
            )
        size = EvaluateConfig.model_validate_json(settings).analysis_size
        results = evaluate_systems(opened.reported_sets(*mle.set_sizes()), systems, matched, size)

        data_name = redact(data) if data and not is_default_data(data) else CREDIT
        page = render_report(results, opened.manifest, data_name, description)
        write_run(results, page, opened.manifest, run.path)
        Path(report.path).write_text(page, encoding="utf-8")
        for system, by_set in results.metrics.systems.items():
            for name, scores in by_set.items():
                for key, value in (scores.by_metric | {"mean_words": scores.mean_words}).items():
                    metrics.log_metric(f"{system}.{name}.{key}", round(value, 2))
                if total := scores.sample_of:
                    metrics.metadata[f"{name}.items"] = describe_items(scores.items, total)
                if scores.note:
                    metrics.metadata["note"] = scores.note

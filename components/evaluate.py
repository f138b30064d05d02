"""Scores and a report for the Kubeflow UI, and the run folder."""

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
    """The run folder. A run without MRT has no MRT model, MRT headlines or matched headlines."""
    from pathlib import Path

    from components.support.step import step
    from data_prep.corpora.news_articles import CREDIT, is_default_data
    from nhg_core.evaluation.config import EvaluateConfig
    from nhg_core.redaction import redact
    from nhg_core.reports.formatting import describe_items
    from nhg_core.reports.run_folder import SystemFolders, write_run

    with step(corpus, mle_model, mle_headlines, mrt_model, mrt_headlines, matched_headlines):
        stages, matched = {"mle": SystemFolders(mle_model.path, mle_headlines.path)}, None
        if mrt_model:
            stages["mrt"] = SystemFolders(mrt_model.path, mrt_headlines.path)
            matched = matched_headlines.path
        name = redact(data) if data and not is_default_data(data) else CREDIT
        size = EvaluateConfig.model_validate_json(settings).analysis_size
        result = write_run(corpus.path, stages, matched, name, run.path, size)
        Path(report.path).write_text(result.report, encoding="utf-8")
        for system, sets in result.metrics["systems"].items():
            for name, scores in sets.items():
                for key in ("rouge1", "rouge2", "rougeL", "mean_words"):
                    metrics.log_metric(f"{system}.{name}.{key}", round(scores[key], 2))
                if "sample_of" in scores:
                    metrics.metadata[f"{name}.items"] = describe_items(scores)
                if note := scores.get("note"):
                    metrics.metadata["note"] = note

"""The steps that evaluate. Each writes a run folder, and shows it in the Kubeflow UI."""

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
    untrained_model: Input[Model] = None,
    untrained_headlines: Input[Dataset] = None,
    gate_settings: str = "{}",
    mrt_settings: str = "",
) -> None:
    """Score the run's models, keep the best, and write the run folder.

    A run without MRT has no MRT model, MRT headlines or matched headlines. Only a run with
    `model.as_written` has an untrained model, and `gate_settings` limit the support lost to it.
    With `mrt_settings`, every model is scored by MRT's reward too.
    """
    from contextlib import ExitStack
    from pathlib import Path

    from components.support.step import step
    from components.support.ui_metrics import log_scores
    from data_prep.corpora.news_articles import CREDIT, is_default_data
    from nhg_core.corpus.format import REJECTED_COLUMNS
    from nhg_core.corpus.reading import open_corpus
    from nhg_core.evaluation.config import EvaluateConfig
    from nhg_core.evaluation.evaluate import evaluate_systems
    from nhg_core.evaluation.headline_folder import in_tokens, open_headlines, read_headlines
    from nhg_core.evaluation.systems import LEAD, UNTRAINED, System, default_label
    from nhg_core.logs import log
    from nhg_core.redaction import redact
    from nhg_core.registry.config import GateConfig
    from nhg_core.reports.run_folder import write_run
    from nhg_core.reports.run_report import render_report
    from nhg_core.training.config import TrainingConfig

    models = {UNTRAINED: untrained_model, "mle": mle_model, "mrt": mrt_model}
    decoded = {UNTRAINED: untrained_headlines, "mle": mle_headlines, "mrt": mrt_headlines}
    with step(corpus, *models.values(), *decoded.values(), matched_headlines), ExitStack() as stack:
        opened = stack.enter_context(open_corpus(corpus.path))
        files = {
            name: stack.enter_context(open_headlines(folder.path))
            for name, folder in decoded.items()
            if folder
        }
        sets = opened.reported_sets(*files["mle"].set_sizes())
        # A warm start can put a model of tokens beside one that prints.
        if is_printed := all(own.printed for own in files.values()):
            sets = [items.as_written() for items in sets]
        systems = {}
        for baseline, (name, own) in zip([LEAD, *files], files.items(), strict=False):
            lines = own if is_printed else in_tokens(own, opened.manifest.text)
            label, url = default_label(name), models[name].path
            systems[name] = System(label, lines, url, baseline, own.checks())
        matched, description = None, "This run has no MRT."
        if mrt_model:
            matched = read_headlines(matched_headlines.path)
            description = (
                "MLE is trained by maximum likelihood, "
                "and MRT goes on from it with minimum risk training."
            )
        elif REJECTED_COLUMNS[0] in opened.manifest.feedback:
            log.warning("only MRT learns from rejected headlines: raise mrt.max_steps above 0")
        if untrained_model:
            description = f"Untrained is the backbone before any training here. {description}"
        size = EvaluateConfig.model_validate_json(settings).analysis_size
        loss = GateConfig.model_validate_json(gate_settings).max_support_loss
        training = TrainingConfig.model_validate_json(mrt_settings) if mrt_settings else None
        mrt = (training.mrt, opened.text) if training else None
        results = evaluate_systems(sets, systems, matched, size, loss, mrt)

        data_name = redact(data) if data and not is_default_data(data) else CREDIT
        page = render_report(results, opened.manifest, data_name, description)
        write_run(results, page, opened.manifest, run.path)
        Path(report.path).write_text(page, encoding="utf-8")
        log_scores(results.metrics, metrics)


@component
def compare_systems(
    data: str,
    out: str,
    systems: str,
    metrics: Output[Metrics],
    report: Output[HTML],
    registry: str = "",
    checkpoints: str = "",
    settings: str = "{}",
) -> None:
    """Score models, registry versions and files of headlines on any articles: `nhg evaluate`.

    `systems` is an `EvaluationRequest`. Switch caching off, since `data` is only an address.
    An exit handler finds the outcome under `checkpoints`, or else in the registry.
    """
    from pathlib import Path

    from components.support.evaluation import evaluate_data
    from components.support.evaluation_request import EvaluationRequest, EvaluationSettings
    from components.support.outcome import leave_outcome, noting_failure
    from components.support.run_paths import RunPaths
    from components.support.step import step
    from components.support.ui_metrics import log_scores
    from nhg_core.reports.outcome import evaluation_outcome

    paths = RunPaths(data, registry=registry, out=out, checkpoints=checkpoints)
    with step(), noting_failure(paths.checkpoint_root):
        result = evaluate_data(
            paths,
            EvaluationRequest.model_validate_json(systems),
            EvaluationSettings.model_validate_json(settings),
        )
        Path(report.path).write_text(result.report, encoding="utf-8")
        log_scores(result.metrics, metrics)
        leave_outcome(paths.checkpoint_root, evaluation_outcome(result.metrics))

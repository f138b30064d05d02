"""The end of a study: its rows' headlines in one folder, from that the table, and its model."""

from kfp.dsl import HTML, Artifact, Dataset, Input, Markdown, Model, Output

from components.base import component

PARTS = tuple(f"part{number}" for number in range(1, 9))  # of `gather`
MODELS = tuple(f"model{number}" for number in range(1, 5))  # of `keep_model`


@component
def gather(
    salt: str,
    headlines: Output[Dataset],
    part1: Input[Dataset],
    part2: Input[Dataset] = None,
    part3: Input[Dataset] = None,
    part4: Input[Dataset] = None,
    part5: Input[Dataset] = None,
    part6: Input[Dataset] = None,
    part7: Input[Dataset] = None,
    part8: Input[Dataset] = None,
    earlier: Input[Dataset] = None,
) -> None:
    """Add some headline folders to the `earlier` ones, as a step's inputs are fixed in number."""
    import shutil
    from pathlib import Path

    from components.support.step import step
    from nhg_core.evaluation.headline_folder import HEADLINES

    parts = [part for part in (part1, part2, part3, part4, part5, part6, part7, part8) if part]
    with step(*parts, salt=salt):
        if earlier:
            shutil.copytree(earlier.path, headlines.path, dirs_exist_ok=True)
        for part in parts:
            with HEADLINES.reading(part.path) as folder:
                copy = Path(headlines.path, folder.manifest["key"])
                shutil.copytree(folder.path, copy, dirs_exist_ok=True)


@component
def tabulate(
    corpus: Input[Dataset],
    headlines: Input[Dataset],
    design: str,
    out: str,
    study: Output[Artifact],
    table: Output[Markdown],
    report: Output[HTML],
) -> None:
    """Score the rows and write the study folder.

    The step is never cached, since it also publishes the folder at `out`, unless that is empty.
    """
    import shutil
    from pathlib import Path

    from components.support.step import step
    from nhg_core.evaluation.format import HTML_TABLE, MARKDOWN
    from nhg_core.evaluation.study_results import evaluate_study
    from nhg_core.evaluation.study_spec import TableSpec
    from nhg_core.reports.publish import publish_study
    from nhg_core.reports.study_folder import write_study

    with step(corpus):
        spec = TableSpec.model_validate_json(design)
        write_study(evaluate_study(spec, corpus.path, Path(headlines.path)), study.path)
        shutil.copyfile(Path(study.path, MARKDOWN), table.path)
        shutil.copyfile(Path(study.path, HTML_TABLE), report.path)
        if out:
            publish_study(study.path, out)


@component
def keep_model(
    salt: str,
    earlier: Input[Artifact],
    keys: str,
    out: str,
    study: Output[Artifact],
    model1: Input[Model],
    model2: Input[Model] = None,
    model3: Input[Model] = None,
    model4: Input[Model] = None,
) -> None:
    """Pass on the `earlier` study folder, with the model that it keeps if that is one of these.

    `keys` holds, as JSON, the keys of each model's headlines. Like `tabulate`, the step publishes
    the folder at `out`, unless that is empty.
    """
    import json

    from components.support.step import step
    from nhg_core.reports.publish import publish_study
    from nhg_core.reports.study_folder import add_kept_model

    models = [model for model in (model1, model2, model3, model4) if model]
    with step(*models, salt=salt):
        pairs = zip(models, json.loads(keys), strict=True)
        paths = {key: model.path for model, own in pairs for key in own}
        add_kept_model(earlier.path, paths, study.path)
        if out:
            publish_study(study.path, out)

"""The DAG of a run. A local run and a cluster get the same compiled specification."""

from pathlib import Path
from typing import Any, Literal, NamedTuple

from kfp import compiler, dsl
from kfp.compiler.compiler_utils import KubernetesManifestOptions

from components.base import renamed
from components.check_data import check_data
from components.decode import decode, decode_matched
from components.evaluate import evaluate
from components.prepare import prepare
from components.promote import promote
from components.snapshot import snapshot
from components.train import train_mle, train_mrt
from pipelines.compile.deadlines import training_hours
from pipelines.compile.placement import Role, configure_task, default_image
from pipelines.settings import Settings, step_settings

NAME = "nhg"


class Outputs(NamedTuple):
    run: dsl.Artifact
    decision: str


def compile_pipeline(
    file: Path,
    settings: Settings,
    image: str | None = None,
    gpus: int = 0,
    format: Literal["ir", "kubernetes"] = "ir",
) -> None:
    """`settings` become the defaults of the pipeline's parameters. Each step sees only its own."""
    for_data, for_mle, for_mrt, for_decoding = step_settings(settings, gpus)
    image = image or default_image(gpus)
    for_evaluation = settings.evaluate.model_dump_json(exclude={"validation_size", "test_size"})
    for_retraining = settings.retrain.model_dump_json()
    for_gate = settings.gate.model_dump_json()

    @dsl.pipeline(name=NAME, description="Train a headline model by MLE and MRT, and promote it.")
    def pipeline(
        data: str = "",
        duc: str = "",
        registry: str = "",
        out: str = "",
        checkpoints: str = "",
        validation: str = "",
        test: str = "",
        trusted: str = "",
        accept_data: bool = False,
        no_cache: bool = False,
        data_settings: str = for_data,
        mle_settings: str = for_mle,
        mrt_settings: str = for_mrt,
        runtime_settings: str = for_decoding,
        evaluate_settings: str = for_evaluation,
        validation_size: int = settings.evaluate.validation_size or 0,
        test_size: int = settings.evaluate.test_size or 0,
        retrain_settings: str = for_retraining,
        gate_settings: str = for_gate,
    ) -> Outputs:
        splits = {"validation": validation, "test": test, "trusted": trusted}
        looking = snapshot(
            data=data,
            duc=duc,
            registry=registry,
            out=out,
            checkpoints=checkpoints,
            data_settings=data_settings,
            retrain_settings=retrain_settings,
            mle_settings=mle_settings,
            mrt_settings=mrt_settings,
            no_cache=no_cache,
            **splits,
        )
        plan, root = looking.outputs, looking.outputs["checkpoint_root"]
        preparing = prepare(
            data=data,
            duc=duc,
            settings=data_settings,
            fingerprint=plan["fingerprint"],
            code=plan["code"],
            salt=plan["salt"],
            gate=plan["gate"],
            init=plan["init"],
            **splits,
        )
        corpus = preparing.outputs["corpus"]
        checking = check_data(
            corpus=corpus, registry=registry, recipe=plan["recipe"], accept=accept_data
        )
        mle = train_mle(
            corpus=corpus,
            init=checking.outputs["init"],
            backbone=plan["backbone"],
            settings=mle_settings,
            checkpoints=root,
        )
        stages = {"mle": mle}
        if settings.mrt.max_steps:
            stages["mrt"] = train_mrt(
                corpus=corpus, init=mle.output, settings=mrt_settings, checkpoints=root
            )
        decodings: dict[str, dsl.PipelineTask] = {}
        results: dict[str, Any] = {}
        for name, stage in stages.items():
            decodings[name] = renamed(decode, f"decode-{name}")(
                model=stage.output,
                corpus=corpus,
                settings=runtime_settings,
                validation_size=validation_size,
                test_size=test_size,
                checkpoints=root,
            )
            results |= {f"{name}_model": stage.output, f"{name}_headlines": decodings[name].output}
        if "mrt" in stages:
            decodings["matched"] = decode_matched(
                model=mle.output,
                corpus=corpus,
                own=decodings["mle"].output,
                other=decodings["mrt"].output,
                settings=evaluate_settings,
                runtime_settings=runtime_settings,
            )
            results["matched_headlines"] = decodings["matched"].output
        evaluating = evaluate(data=data, corpus=corpus, settings=evaluate_settings, **results)
        promoting = promote(
            run=evaluating.outputs["run"],
            corpus=corpus,
            registry=registry,
            out=out,
            recipe=checking.outputs["recipe"],
            settings=gate_settings,
        )
        # The cache keys on addresses, never on what is there, and these steps look there.
        # A run's own switch would not do: it is lost when the run names its pipeline by id.
        for task in (looking, checking, promoting):
            task.set_caching_options(False)
        roles: dict[Role, list[dsl.PipelineTask]] = {
            "light": [looking, checking, evaluating, promoting],
            "prepare": [preparing],
            "decode": list(decodings.values()),
        }
        for role, tasks in roles.items():
            for task in tasks:
                configure_task(task, role, settings.cluster, image, gpus)
        for task, own in zip(stages.values(), (for_mle, for_mrt), strict=False):
            hours = training_hours(own, settings.model.backbone, gpus)
            configure_task(task, "train", settings.cluster, image, gpus, hours)
        return Outputs(evaluating.outputs["run"], promoting.output)

    compiler.Compiler().compile(
        pipeline,
        str(file),
        kubernetes_manifest_format=format == "kubernetes",
        kubernetes_manifest_options=KubernetesManifestOptions(include_pipeline_manifest=True),
    )

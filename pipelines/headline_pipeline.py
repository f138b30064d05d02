"""The DAG of a run. A local run and a cluster get the same compiled specification."""

from pathlib import Path
from typing import Any, Literal, NamedTuple

from kfp import compiler, dsl
from kfp.compiler.compiler_utils import KubernetesManifestOptions

from components.check_data import check_data
from components.decode import decode, decode_matched
from components.evaluate import evaluate
from components.prepare import prepare
from components.promote import promote
from components.snapshot import snapshot
from components.train import keep_untrained, train_mle, train_mrt
from components.tune import tune
from pipelines.compile.deadlines import Role, training_hours
from pipelines.compile.placement import configure_task, default_image
from pipelines.compile.reporting import is_reported, with_exit_handler, with_own_variables
from pipelines.kfp_internals import renamed
from pipelines.settings import Settings, step_settings, untrained_settings

NAME = "nhg"
_DESCRIPTION = "Train a headline model by MLE and MRT, and promote it."


class RunOutputs(NamedTuple):
    """The pipeline's outputs: the run folder, and the gate's decision as JSON."""

    run: dsl.Artifact
    decision: str


def compile_pipeline(
    file: Path,
    settings: Settings,
    image: str | None = None,
    gpus: int = 0,
    format: Literal["ir", "kubernetes"] = "ir",
    *,
    is_local: bool = False,
) -> None:
    """Write the pipeline's specification, with `settings` as the defaults of its parameters.

    It has an exit handler if its pods get a webhook or an MLflow server, unless it `is_local`.
    """
    cluster = settings.cluster if is_local else with_own_variables(settings.cluster)
    has_handler = is_reported(cluster) and not is_local
    for_data, for_mle, for_mrt, for_tuning, for_decoding = step_settings(settings, gpus)
    image = image or default_image(gpus)
    for_evaluation = settings.evaluate.model_dump_json(exclude={"validation_size", "test_size"})
    for_retraining = settings.retrain.model_dump_json()
    for_gate = settings.gate.model_dump_json()

    def steps(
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
        tune_settings: str = for_tuning,
        runtime_settings: str = for_decoding,
        evaluate_settings: str = for_evaluation,
        validation_size: int = settings.evaluate.validation_size or 0,
        test_size: int = settings.evaluate.test_size or 0,
        retrain_settings: str = for_retraining,
        gate_settings: str = for_gate,
    ) -> RunOutputs:
        splits = {"validation": validation, "test": test, "trusted": trusted}
        snapshot_task = snapshot(
            data=data,
            duc=duc,
            registry=registry,
            out=out,
            checkpoints=checkpoints,
            data_settings=data_settings,
            retrain_settings=retrain_settings,
            mle_settings=mle_settings,
            mrt_settings=mrt_settings,
            tune_settings=tune_settings,
            gate_settings=gate_settings,
            evaluate_settings=evaluate_settings,
            validation_size=validation_size,
            test_size=test_size,
            no_cache=no_cache,
            **splits,
        )
        plan, root = snapshot_task.outputs, snapshot_task.outputs["checkpoint_root"]
        prepare_task = prepare(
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
        corpus = prepare_task.outputs["corpus"]
        check_task = check_data(
            corpus=corpus, registry=registry, recipe=plan["recipe"], accept=accept_data
        )
        mle = train_mle(
            corpus=corpus,
            init=check_task.outputs["init"],
            backbone=plan["backbone"],
            entailment=plan["entailment"],
            settings=mle_settings,
            checkpoints=root,
        )
        stages = {"mle": mle}
        if settings.mrt.max_steps:  # from the untuned model, so that tuning again never retrains
            stages["mrt"] = train_mrt(
                corpus=corpus,
                init=mle.output,
                settings=mrt_settings,
                checkpoints=root,
                reward_code=plan["reward_code"],
            )
        tunings: dict[str, dsl.PipelineTask] = {}
        decodings: dict[str, dsl.PipelineTask] = {}
        results: dict[str, Any] = {}
        for name, stage in stages.items():
            parent = {"parent": tunings["mle"].output} if name == "mrt" else {}
            tunings[name] = renamed(tune, f"tune-{name}")(
                model=stage.output, corpus=corpus, settings=tune_settings, **parent
            )
        finished = dict(tunings)
        if settings.model.as_written:
            finished["untrained"] = keep_untrained(
                corpus=corpus,
                backbone=plan["backbone"],
                entailment=plan["entailment"],
                settings=untrained_settings(settings),
            ).after(check_task)
            results["gate_settings"] = gate_settings
        for name, task in finished.items():
            model = task.output
            decodings[name] = renamed(decode, f"decode-{name}")(
                model=model,
                corpus=corpus,
                settings=runtime_settings,
                validation_size=validation_size,
                test_size=test_size,
                checkpoints=root,
            )
            results |= {f"{name}_model": model, f"{name}_headlines": decodings[name].output}
        if "mrt" in stages:
            decodings["matched"] = decode_matched(
                model=tunings["mle"].output,
                corpus=corpus,
                own=decodings["mle"].output,
                other=decodings["mrt"].output,
                settings=evaluate_settings,
                runtime_settings=runtime_settings,
            )
            results["matched_headlines"] = decodings["matched"].output
            results["mrt_settings"] = mrt_settings
        evaluate_task = evaluate(data=data, corpus=corpus, settings=evaluate_settings, **results)
        promote_task = promote(
            run=evaluate_task.outputs["run"],
            corpus=corpus,
            registry=registry,
            out=out,
            checkpoints=root,
            recipe=check_task.outputs["recipe"],
            record=plan["record"],
            settings=gate_settings,
            mrt_settings=results.get("mrt_settings", ""),
        )
        # The cache keys on addresses, never on what is there, and these steps read what is.
        # A run's own switch would not do: it is lost when the run names its pipeline by id.
        for task in (snapshot_task, check_task, promote_task):
            task.set_caching_options(False)
        roles: dict[Role, list[dsl.PipelineTask]] = {
            "light": [snapshot_task, check_task, evaluate_task, promote_task],
            "prepare": [prepare_task],
            "decode": [*finished.values(), *decodings.values()],
        }
        backbone = settings.model.backbone
        with_model = [*roles["decode"], evaluate_task, promote_task] if backbone else []
        for role, tasks in roles.items():
            for task in tasks:
                is_large = task in with_model
                configure_task(task, role, cluster, image, gpus, loads_backbone=is_large)
        for task, own in zip(stages.values(), (for_mle, for_mrt), strict=False):
            hours = training_hours(own, backbone, gpus)
            configure_task(
                task, "train", cluster, image, gpus, hours, loads_backbone=bool(backbone)
            )
        return RunOutputs(evaluate_task.outputs["run"], promote_task.output)

    graph = with_exit_handler(steps, cluster, image) if has_handler else steps
    compiler.Compiler().compile(
        dsl.pipeline(graph, name=NAME, description=_DESCRIPTION),
        str(file),
        kubernetes_manifest_format=format == "kubernetes",
        kubernetes_manifest_options=KubernetesManifestOptions(include_pipeline_manifest=True),
    )

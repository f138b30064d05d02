"""The first step, never cached: fingerprints the inputs, for the other steps' cache keys."""

from typing import NamedTuple

from components.base import component


@component
def snapshot(
    data: str,
    duc: str,
    registry: str,
    out: str,
    checkpoints: str,
    data_settings: str,
    retrain_settings: str,
    mle_settings: str,
    mrt_settings: str,
    validation: str = "",
    test: str = "",
    trusted: str = "",
    no_cache: bool = False,
    tune_settings: str = "{}",
    gate_settings: str = "",
    evaluate_settings: str = "{}",
    validation_size: int = 0,
    test_size: int = 0,
) -> NamedTuple(  # type: ignore[valid-type]
    "RunSnapshot",
    fingerprint=str,
    code=str,
    init=str,
    checkpoint_root=str,
    recipe=str,
    backbone=str,
    gate=bool,
    salt=str,
    entailment=str,
    reward_code=str,
    record=str,
):
    """Fingerprint the data, code and backbone, and find the model and checkpoints to start from.

    A run, which unlike a study has `gate_settings`, also begins its record and its MLflow run.
    """
    import json

    from components.support.outcome import noting_first_failure
    from components.support.planning import plan_run
    from components.support.run_paths import RunPaths
    from components.support.run_record import begin_record, tracked_run, whole_settings
    from components.support.step import step
    from data_prep.config import DataConfig
    from nhg_core.registry.config import RetrainConfig
    from nhg_core.tracking.mlflow_run import start_tracking

    paths = RunPaths(data, duc, registry, out, checkpoints, validation, test, trusted)
    training = mle_settings, mrt_settings, tune_settings
    with step(), noting_first_failure(paths):
        plan = plan_run(
            paths,
            DataConfig.from_parameter(data_settings),
            RetrainConfig.model_validate_json(retrain_settings),
            *map(json.loads, training),
            no_cache=no_cache,
        )
        if not gate_settings:
            return plan
        sizes = {
            "validation_size": int(validation_size) or None,
            "test_size": int(test_size) or None,
        }
        settings = whole_settings(
            data_settings,
            *training,
            evaluate=json.loads(evaluate_settings) | sizes,
            retrain=json.loads(retrain_settings),
            gate=json.loads(gate_settings),
        )
        record = begin_record(paths, settings, plan)
        start_tracking(tracked_run(record, registry))
        return plan._replace(record=record.model_dump_json())

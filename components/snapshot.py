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
):
    """Fingerprint the data, code and backbone, and find the model and checkpoints to start from."""
    import json

    from components.support.planning import plan_run
    from components.support.run_paths import RunPaths
    from components.support.step import step
    from data_prep.config import DataConfig
    from nhg_core.registry.config import RetrainConfig

    with step():
        return plan_run(
            RunPaths(data, duc, registry, out, checkpoints, validation, test, trusted),
            DataConfig.from_parameter(data_settings),
            RetrainConfig.model_validate_json(retrain_settings),
            *map(json.loads, (mle_settings, mrt_settings, tune_settings)),
            no_cache=no_cache,
        )

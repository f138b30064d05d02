"""The steps that decode the validation and test sets, freely or at another model's lengths."""

from kfp.dsl import Dataset, Input, Model, Output

from components.base import component


@component
def decode(
    model: Input[Model],
    corpus: Input[Dataset],
    settings: str,
    validation_size: int,
    headlines: Output[Dataset],
    request: str = "{}",
    checkpoints: str = "",
    test_size: int = 0,
) -> None:
    """Write one model's headlines. A size of 0 means all. `request` is a study's `DecodeRequest`.

    A retry finds its finished chunks under `checkpoints` or, without it, in the artifact's bucket.
    """
    from components.support.not_measured import reason_of, skip_decoding
    from components.support.step import step
    from nhg_core.evaluation.headline_folder import DecodeRequest
    from nhg_core.runtime import RuntimeConfig

    with step(corpus, model):
        wanted = DecodeRequest.model_validate_json(request)
        if reason := reason_of(model):
            return skip_decoding(headlines, wanted.key, reason)
        from components.support.run_paths import in_bucket_of
        from nhg_core.evaluation.decode_sets import decode_corpus

        runtime = RuntimeConfig.model_validate_json(settings)
        root = checkpoints or in_bucket_of(headlines.uri)
        paths = model.path, corpus.path, headlines.path
        decode_corpus(*paths, runtime, validation_size, wanted, test_size, root)


@component
def decode_matched(
    model: Input[Model],
    corpus: Input[Dataset],
    own: Input[Dataset],
    other: Input[Dataset],
    settings: str,
    runtime_settings: str,
    headlines: Output[Dataset],
) -> None:
    """Decode again, with each headline as long as the `other` model's for the same article."""
    from components.support.step import step
    from nhg_core.evaluation.config import EvaluateConfig
    from nhg_core.evaluation.decode_sets import decode_matched
    from nhg_core.runtime import RuntimeConfig

    with step(corpus, model, own, other):
        size = EvaluateConfig.model_validate_json(settings).matched_size
        runtime = RuntimeConfig.model_validate_json(runtime_settings)
        decode_matched(model.path, corpus.path, own.path, other.path, headlines.path, size, runtime)

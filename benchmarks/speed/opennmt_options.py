"""Our settings as OpenNMT-py's options. The files named here are in its working folder."""

from typing import Any

from benchmarks.speed.job import Job
from nhg_core.models.decode_config import DecodeConfig
from pipelines.settings import Settings


def training_options(job: Job, settings: Settings, pairs: int) -> dict[str, Any]:
    """The options of OpenNMT-py's `train` for a network of the same size as ours."""
    model, stage = settings.model, settings.mle
    is_additive = model.attention == "bahdanau"
    return {
        "data": {"corpus": {"path_src": "sources", "path_tgt": "headlines"}},
        "src_vocab": "words",
        "share_vocab": True,
        "src_vocab_size": model.vocabulary_size,
        "vocab_size_multiple": 1,
        "word_vec_size": model.embedding_size,
        "share_embeddings": model.tie_embeddings,
        "encoder_type": "brnn",  # each direction gets half of hidden_size
        "decoder_type": "rnn",
        "rnn_type": model.decoder.upper(),
        "layers": 1,
        "hidden_size": model.hidden_size,
        "global_attention": "mlp" if is_additive else "general",
        "input_feed": int(is_additive),  # without it, a whole headline runs in one call
        "optim": stage.optimizer,
        "learning_rate": stage.learning_rate,
        "max_grad_norm": stage.clip_norm,
        "normalization": "tokens",
        "dropout": stage.dropout,
        "average_decay": 1 - stage.average if stage.average else 0,
        "batch_size": stage.batch_size,
        "batch_size_multiple": 1,
        "bucket_size": pairs,  # sorted by length together
        "num_workers": 0,  # a loader process would compete for the same cores
        "model_dtype": "fp16" if job.precision == "float16" else "fp32",
        "gpu_ranks": 0 if job.device == "cuda" else False,
        "save_model": "model",
        "seed": settings.seed,
    }


def translation_options(job: Job, config: DecodeConfig) -> dict[str, Any]:
    """The options of OpenNMT-py's `translate` for the same search as ours."""
    return {
        "model": "model_step_0.pt",
        "src": "sources",
        "output": "written",
        "beam_size": config.beam,
        "batch_size": config.batch_size,
        "min_length": config.min_words,
        "max_length": config.max_words,
        "max_length_ratio": 0,
        "length_penalty": "none",
        "precision": "fp16" if job.precision == "float16" else "fp32",
        "gpu": 0 if job.device == "cuda" else -1,
    }

"""Out-of-memory errors in training, reported with the settings to lower."""

import os
from contextlib import AbstractContextManager

import torch

from nhg_core.errors import InputError
from nhg_core.models.config import ModelConfig
from nhg_core.models.encoder_decoder import build_network
from nhg_core.models.oom import report_oom
from nhg_core.models.vocabulary import WordVocabulary

# In float32: the weight, its gradient, two of the optimiser's and the best checkpoint's.
_BYTES_PER_PARAMETER = 5 * 4


def check_network_fits(
    config: ModelConfig, vocabulary: WordVocabulary, device: torch.device
) -> None:
    """Refuse a network that is too large to train, before allocating it.

    Linux would grant the memory, and later kill the process without a message.
    """
    with torch.device("meta"):
        network = build_network(config, vocabulary)
    parameters = sum(weight.numel() for weight in network.parameters())
    needed, total = parameters * _BYTES_PER_PARAMETER, _total_bytes(device)
    if needed > total:
        raise InputError(
            f"training {parameters:,} parameters takes over {needed / 1e9:,.0f} GB, and this "
            f"{device.type} has {total / 1e9:,.0f}: lower model.hidden_size, model.encoder_size, "
            "model.embedding_size or model.vocabulary_size"
        )


def report_training_oom(stage: str) -> AbstractContextManager[None]:
    """Turn an out-of-memory error into an `InputError` that names the stage's settings."""
    keys = "mrt.candidate_budget, mrt.batch_size" if stage == "mrt" else "mle.batch_size"
    return report_oom(stage, f"lower {keys} or the model's sizes")


def _total_bytes(device: torch.device) -> int:
    if device.type == "cuda":
        return torch.cuda.get_device_properties(device).total_memory
    return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")

"""The checks of `nhg doctor` on this machine. None needs the network."""

import os
import platform
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from importlib import import_module
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple

from data_prep.flags import silent_beam
from nhg_core import __version__
from nhg_core.cpus import available_cpus
from nhg_core.errors import InputError
from nhg_core.runtime import (
    RuntimeConfig,
    choose_device,
    choose_precision,
    nvidia_driver,
    why_no_gpu,
)
from nhg_core.storage.paths import cache_folder

if TYPE_CHECKING:  # a broken torch is a finding too
    import torch

    from nhg_core.models.config import ModelConfig

# Each extra's modules, and what it is for.
EXTRAS = {
    "annotate": (["spacy"], "tags and parses"),
    "chinese": (["jieba"], "Chinese words"),
    "dask": (["distributed"], "Beam's Dask runner"),
    "gs": (["gcsfs"], "gs:// addresses"),
    "s3": (["s3fs"], "s3:// addresses"),
}
_LIBRARIES = ("torch", "kfp", "apache_beam", "datasets", "transformers", "peft")
_FEWEST_GIGABYTES, _AMPLE_GIGABYTES = 0.5, 10
_MODEL_GIGABYTES = 1, 0.5, 3.2  # the default model, its entailment model, and a run's backbone
_MEMORY_GIGABYTES = 8  # of a default run
_MEMORY_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")

_SOURCE, _HEADLINE = "Harn sold its ferry", "Harn sells ferry"
_TINY = {"embedding_size": 8, "hidden_size": 8, "encoder_size": 4}


class Finding(NamedTuple):
    """The result of one check: a line of `nhg doctor`."""

    name: str
    status: Literal["ok", "note", "FAILED"]
    text: str  # what was found, and for a failure the remedy


def check_machine(device: str) -> Iterator[Finding]:
    """Check the libraries, the device, the networks, the models, the disks and the extras."""
    yield Finding("nhg", "ok", f"{__version__}, on Python {platform.python_version()}")
    yield (libraries := _libraries())
    if libraries.status == "ok":
        yield from _computing(RuntimeConfig.model_validate({"device": device}))
        yield from _pretrained_models()
    yield _memory()
    yield _disk("cache", cache_folder(), "set NHG_CACHE_DIR to another folder")
    yield _disk("temporary", Path(tempfile.gettempdir()), "set TMPDIR to another folder")
    runs = _disk("runs", Path("runs").absolute(), "give --out a folder elsewhere")
    yield runs._replace(status="note") if runs.status == "FAILED" else runs
    yield from _extras()


def _libraries() -> Finding:
    for name in _LIBRARIES:
        try:
            with silent_beam():
                import_module(name)
        except Exception as error:  # a broken build raises anything
            text = f"cannot import {name} ({_cause(error)}): pip install --force-reinstall {name}"
            return Finding("libraries", "FAILED", text)
    return Finding("libraries", "ok", ", ".join(f"{name} {version(name)}" for name in _LIBRARIES))


def _computing(config: RuntimeConfig) -> Iterator[Finding]:
    import torch

    cpus, threads = available_cpus(), torch.get_num_threads()
    if threads > cpus:
        text = f"{threads} threads share {cpus} CPUs: lower OMP_NUM_THREADS and MKL_NUM_THREADS"
        yield Finding("cpu", "note", text)
    else:
        yield Finding("cpu", "ok", f"{cpus} available, threads: {threads}")
    if reason := why_no_gpu():
        yield Finding("gpu", "FAILED" if config.device == "cuda" else "note", reason)
        config = RuntimeConfig(device="cpu")
    else:
        cards = map(torch.cuda.get_device_properties, range(torch.cuda.device_count()))
        names = ", ".join(f"{card.name} ({card.total_memory / 1e9:.0f} GB)" for card in cards)
        yield Finding("gpu", "ok", f"{names}; CUDA {torch.version.cuda}")
    if driver := nvidia_driver():
        yield Finding("driver", "ok", f"NVIDIA {driver}")
    else:
        yield Finding("driver", "note", "no NVIDIA driver is loaded")
    device = choose_device(config)
    precision = choose_precision(config, device)
    yield Finding("device", "ok", f"training runs on {device.type}, in {precision}")
    with tempfile.TemporaryDirectory(prefix="nhg-") as folder:
        yield from _networks(device, precision, folder)


def _networks(device: "torch.device", precision: str, folder: str) -> Iterator[Finding]:
    """A forward and backward pass of each network that a preset builds, at the size of a toy."""
    from nhg_core.models.config import ModelConfig
    from pipelines.settings import load_settings, preset_names

    kinds: dict[ModelConfig, str] = {}
    for name in sorted(preset_names(), key=lambda name: name not in ("small", "paper")):
        if not (config := load_settings(name).model).backbone:
            kinds.setdefault(config.model_copy(update=_TINY | {"vocabulary_size": 8}), name)
    kinds[ModelConfig(backbone=folder, lora_rank=2)] = "a T5 backbone"
    passed, faults = [], dict[str, list[str]]()
    for config, name in kinds.items():
        try:
            passed += [name] if _train_once(config, device, precision) else []
        except Exception as error:  # whatever a driver, a compiler or a library raises
            faults.setdefault(_cause(error), []).append(name)
    if passed:
        yield Finding("networks", "ok", f"forward and backward: {', '.join(passed)}")
    remedy = "install NHG again, in a new virtual environment"
    if device.type == "cuda":
        remedy = "install a torch that fits the card and driver, or --set runtime.device=cpu"
    for cause, names in faults.items():
        yield Finding("networks", "FAILED", f"{', '.join(names)} ({cause}): {remedy}")


def _train_once(config: "ModelConfig", device: "torch.device", precision: str) -> bool:
    """Run one forward and backward pass. False for a rule-based system, which has no weights."""
    from nhg_core.annotation.record import Annotations
    from nhg_core.models.decode_config import DecodeConfig
    from nhg_core.models.folder import Model
    from nhg_core.models.vocabulary import WordVocabulary
    from nhg_core.text.config import TextConfig
    from nhg_core.training.batches import make_pair
    from nhg_core.training.mle import MaximumLikelihood

    if config.backbone:
        _save_tiny_t5(config.backbone)
        model = Model.pretrained(config.backbone, config, TextConfig(), DecodeConfig())
    else:
        vocabulary = WordVocabulary(_HEADLINE.lower().split())
        model = Model.build(config, vocabulary, TextConfig(), DecodeConfig())
    if not list(model.network.parameters()):
        return False
    graph = "(s / sold :ARG0 (h / Harn) :ARG1 (f / ferry))"
    annotations = Annotations(pos="NNP VBD PRP$ NN", ner="GPE O O O", amr=graph)
    pairs = [make_pair(model, _SOURCE, _HEADLINE, annotations)] * 2
    with model.network.to(device).in_training(model.config):
        loss = MaximumLikelihood(model.network, precision).backward(pairs)
        gradients = [
            weight.grad for weight in model.network.parameters() if weight.grad is not None
        ]
        if not all(tensor.isfinite().all() for tensor in (loss, *gradients)):
            raise InputError("the loss or a gradient is not finite")
    return True


def _save_tiny_t5(folder: str) -> None:
    """Random weights, and a tokenizer that spells the one pair."""
    import tokenizers
    import transformers

    tokens = ["<pad>", "</s>", "<unk>", "▁", *sorted(set(_SOURCE + _HEADLINE) - {" "})]
    ids = {token: number for number, token in enumerate(tokens)}
    tokenizer = tokenizers.Tokenizer(tokenizers.models.BPE(ids, [], unk_token="<unk>"))
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.Metaspace()
    tokenizer.decoder = tokenizers.decoders.Metaspace()
    names = {"pad_token": "<pad>", "eos_token": "</s>", "unk_token": "<unk>"}
    sizes = {"d_model": 16, "d_kv": 8, "d_ff": 16, "num_layers": 1, "num_heads": 2}
    config = transformers.AutoConfig.for_model(
        "t5", vocab_size=len(ids), decoder_start_token_id=0, **sizes
    )
    transformers.logging.disable_progress_bar()
    transformers.AutoModelForSeq2SeqLM.from_config(config).save_pretrained(folder)
    wrapped = transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer, **names)
    wrapped.save_pretrained(folder)


def _pretrained_models() -> Iterator[Finding]:
    """Whether the default models are in the Hugging Face cache, and else whether they would fit."""
    from huggingface_hub import constants

    from nhg_core.checks.support import DEFAULT_ENTAILMENT
    from nhg_core.models.backbone.source import DEFAULT_BACKBONE, is_downloaded
    from pipelines.settings import load_settings

    cache = Path(constants.HF_HUB_CACHE)
    plan = f"its first use downloads it from {constants.ENDPOINT}"
    if constants.is_offline_mode():
        plan = "unset HF_HUB_OFFLINE to download it, or copy it there from another machine"
    names = DEFAULT_BACKBONE, DEFAULT_ENTAILMENT, str(load_settings().model.backbone)
    missing = 0.0
    for name, gigabytes in zip(names, _MODEL_GIGABYTES, strict=True):
        if is_downloaded(name):
            yield Finding("models", "ok", f"{name} is cached in {cache}")
        else:
            yield Finding("models", "note", f"{name} is not cached in {cache}: {plan}")
            missing += gigabytes
    if missing:
        yield _disk("models", cache, "set HF_HOME to another folder", round(missing, 1))


def _memory() -> Finding:
    """The machine's memory, or its container's limit."""
    sizes = [os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")]
    for file in _MEMORY_LIMITS:
        with suppress(OSError, ValueError):  # no limit is spelt `max`
            sizes.append(int(Path(file).read_text()))
    text = f"{(gigabytes := min(sizes) / 1e9):,.1f} GB"
    if gigabytes >= _MEMORY_GIGABYTES:
        return Finding("memory", "ok", text)
    remedy = "if a run is killed, lower mle.batch_size or take --preset small"
    return Finding(
        "memory", "note", f"{text}, and a run may take up to {_MEMORY_GIGABYTES}: {remedy}"
    )


def _disk(name: str, folder: Path, remedy: str, fewest: float = _FEWEST_GIGABYTES) -> Finding:
    try:
        existing = next(filter(Path.exists, (folder, *folder.parents)))
        tempfile.TemporaryFile(dir=existing).close()
        free = shutil.disk_usage(existing).free / 1e9
    except OSError as error:
        return Finding(name, "FAILED", f"cannot write {folder} ({error.strerror}): {remedy}")
    text = f"{free:,.1f} GB free for {folder}"
    if free < fewest:
        return Finding(name, "FAILED", f"only {text}: make room, or {remedy}")
    if free < _AMPLE_GIGABYTES:
        return Finding(name, "note", f"{text}: for a large corpus or model, {remedy}")
    return Finding(name, "ok", text)


def _extras() -> Iterator[Finding]:
    if installed := list(filter(_is_installed, EXTRAS)):
        yield Finding("extras", "ok", ", ".join(installed))
    for name, (_, purpose) in EXTRAS.items():
        if name not in installed:
            yield Finding("extras", "note", f"for {purpose}, install NHG's extra `{name}`")


def _is_installed(extra: str) -> bool:
    return all(map(find_spec, EXTRAS[extra][0]))


def _cause(error: Exception) -> str:
    return " ".join(str(error).split())[:300] or type(error).__name__

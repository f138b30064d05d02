"""OpenNMT-py's side, through its own options, data loader, trainer and translator."""

import json
import os
import tempfile
from argparse import Namespace
from collections.abc import Iterator
from contextlib import chdir, contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

import torch
from onmt import opts
from onmt.constants import CorpusTask
from onmt.inference_engine import InferenceEnginePY
from onmt.inputters.dynamic_iterator import build_dynamic_dataset_iter
from onmt.model_builder import build_model
from onmt.models import build_model_saver
from onmt.train_single import _init_train, configure_process
from onmt.trainer import build_trainer
from onmt.utils.optimizers import Optimizer
from onmt.utils.parse import ArgumentParser

from benchmarks.speed.job import Job, Result, timed
from benchmarks.speed.opennmt_options import training_options, translation_options
from benchmarks.speed.workload import TextPair, read_pairs, sample_batches, vocabulary_words
from nhg_core.runtime import reuse_freed_memory
from pipelines.settings import Settings, load_settings

_SPECIAL_WORDS = 4  # <unk>, <blank>, <s> and </s>


def maximum_likelihood(job: Job) -> Result:
    """Time OpenNMT-py's training, in pairs a second."""
    settings = load_settings(job.preset, None, job.settings)
    pairs = sample_batches(read_pairs(job), job.batches, settings.mle.batch_size)
    if job.precision == "bfloat16":
        # It has no such option. This puts bfloat16 just where its trainer would use float16.
        torch.cuda.amp.autocast = lambda enabled: torch.autocast(job.device, torch.bfloat16)  # type: ignore[assignment, misc]
    with _working_folder(job, settings, pairs):
        trainer, loader, size = _build(job, settings, len(pairs))
        stream = iter(loader)

        def epoch() -> None:
            statistics = trainer.train(islice(stream, job.batches), 0, save_checkpoint_steps=0)
            if statistics.n_sents != len(pairs):
                raise RuntimeError(f"it trained on {statistics.n_sents} of {len(pairs)} pairs")

        trainer.model_saver = None
        return timed(job, epoch, len(pairs)) | size


def decode(job: Job) -> Result:
    """Time OpenNMT-py's beam search at a fixed headline length, in sources a second."""
    settings = load_settings(job.preset, None, job.settings)
    pairs = sample_batches(read_pairs(job), job.batches, settings.decode.batch_size)
    with _working_folder(job, settings, pairs):
        trainer, _, size = _build(job, settings, len(pairs))
        trainer.model_saver.save(0)
        del trainer
        options = _parse(opts.translate_opts, translation_options(job, settings.decode))
        ArgumentParser.validate_translate_opts(options)
        ArgumentParser._get_all_transform_translate(options)
        ArgumentParser._validate_transforms_opts(options)
        ArgumentParser.validate_translate_opts_dynamic(options)
        if job.precision == "int8":
            # `--precision int8` does nothing in 3.5.1: the text is compared with this constant.
            options.precision = torch.int8
        engine = InferenceEnginePY(options)

        def one_pass() -> None:
            with torch.autocast(job.device, torch.bfloat16, enabled=job.precision == "bfloat16"):
                _, headlines = engine.infer_file()
            lengths = {len(best.split()) for [best] in headlines}
            if lengths != {settings.decode.max_words} or len(headlines) != len(pairs):
                raise RuntimeError(f"it wrote {len(headlines)} headlines of {lengths} words")

        return timed(job, one_pass, len(pairs)) | size


@contextmanager
def _working_folder(job: Job, settings: Settings, pairs: list[TextPair]) -> Iterator[None]:
    os.environ["TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD"] = "1"  # for the checkpoint that it writes here
    if job.options.get("tuned"):
        reuse_freed_memory()
    words = vocabulary_words(read_pairs(job), settings.model.vocabulary_size - _SPECIAL_WORDS)
    sources, headlines = zip(*pairs, strict=True)
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        for name, lines in {"sources": sources, "headlines": headlines, "words": words}.items():
            Path(name).write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
        yield


def _build(job: Job, settings: Settings, pairs: int) -> tuple[Any, Any, Result]:
    """The calls of its `train` command, up to the training loop."""
    options = _parse(opts.train_opts, training_options(job, settings, pairs))
    device = 0 if job.device == "cuda" else -1
    ArgumentParser.validate_train_opts(options)
    ArgumentParser.update_model_opts(options)
    ArgumentParser.validate_model_opts(options)
    configure_process(options, device)
    _, vocabularies, transforms = _init_train(options)
    model = build_model(options, options, vocabularies, None, device)
    optimizer = Optimizer.from_opt(model, options)
    saver = build_model_saver(options, options, model, vocabularies, optimizer, device)
    trainer = build_trainer(options, device, model, vocabularies, optimizer, saver)
    loader = build_dynamic_dataset_iter(
        options, transforms, vocabularies, task=CorpusTask.TRAIN, device_id=device
    )
    parameters = sum(weight.numel() for weight in model.parameters())
    return trainer, loader, {"parameters": parameters, "vocabulary": len(vocabularies["tgt"])}


def _parse(declare: Any, values: dict[str, Any]) -> Namespace:
    parser, arguments = ArgumentParser(), []
    declare(parser)
    for name, value in values.items():
        if value is not False:
            text = json.dumps(value) if isinstance(value, dict) else str(value)
            arguments += [f"--{name}"] if value is True else [f"--{name}", text]
    return parser.parse_args(arguments)

"""A T5 on plain transformers and peft: its `generate`, MLE, and MRT written directly.

B sources, N candidates of all sources, S source ids, T headline ids.
"""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from math import ceil
from typing import Any

import torch
from torch import Tensor, nn
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer
from transformers.modeling_outputs import BaseModelOutput

from benchmarks.speed.backbone_timing import timed_headlines, timed_updates
from benchmarks.speed.backbone_workload import Article, Pair
from benchmarks.speed.job import Job, Result
from nhg_core.models.backbone.source import DEFAULT_BACKBONE, pretrained_folder
from nhg_core.runtime import reuse_freed_memory
from nhg_core.text.config import TextConfig
from nhg_core.training.config import MrtConfig
from nhg_core.training.rewards import Reward
from pipelines.settings import Settings, load_settings

Candidates = list[tuple[int, ...]]  # a source's distinct headlines

_IGNORED = -100  # transformers' label for padding
_DECODER_LAYERS = r"decoder\.block\..*\.(q|k|v|o|wi|wi_0|wi_1|wo)"


class PlainBackbone:
    """A pretrained T5 with its tokenizer, and the losses of MLE and MRT."""

    def __init__(self, name: str, device: str, precision: str, autocast: bool = False) -> None:
        """The weights are held in `precision`, or with `autocast` are converted at each use."""
        dtype = getattr(torch, precision)
        with pretrained_folder(name) as folder:
            self.tokenizer = AutoTokenizer.from_pretrained(folder)
            self.network: Any = AutoModelForSeq2SeqLM.from_pretrained(
                folder,
                dtype=torch.float32 if autocast else dtype,
                dropout_rate=0.0,
                use_kernels=False,  # or on a GPU it would fetch native code from the hub
            ).to(device)
        self._device, self._dtype = device, dtype

    def add_lora(self, rank: int) -> list[nn.Parameter]:
        """Freeze the network, adapt each linear layer of its decoder, and return what learns."""
        from peft import LoraConfig, get_peft_model

        config = LoraConfig(r=rank, lora_alpha=rank, target_modules=_DECODER_LAYERS)
        self.network = get_peft_model(self.network, config)
        return [weight for weight in self.network.parameters() if weight.requires_grad]

    def encoded(self, texts: Sequence[str]) -> Any:
        """The padded `input_ids` and `attention_mask`."""
        return self.tokenizer(list(texts), padding=True, return_tensors="pt").to(self._device)

    def likelihood_loss(self, pairs: Sequence[Pair]) -> Tensor:
        """The negative log-likelihood of a headline's id."""
        targets = self.encoded([pair.target for pair in pairs])
        labels = targets.input_ids.masked_fill(targets.attention_mask == 0, _IGNORED)
        inputs = self.encoded([pair.prompted for pair in pairs])
        with self._autocast():
            return self.network.train()(**inputs, labels=labels, use_cache=False).loss

    def minimum_risk_loss(
        self, pairs: Sequence[Pair], config: MrtConfig, reward: Reward, shares_encoder: bool
    ) -> Tensor:
        """Sample candidates, and return their risk. The frozen encoder may run only once."""
        inputs = dict(self.encoded([pair.prompted for pair in pairs]))
        if shares_encoder:
            with self._autocast():
                inputs["states"] = self.network.get_encoder()(**inputs).last_hidden_state
            del inputs["input_ids"]
        return self.risk(pairs, inputs, self.sampled(pairs, inputs, config), config, reward)

    def sampled(
        self, pairs: Sequence[Pair], inputs: dict[str, Tensor], config: MrtConfig
    ) -> list[Candidates]:
        """Algorithm 1 of Ayana et al. (2017), for the whole batch in one call of `generate`."""
        targets = self.tokenizer([pair.target for pair in pairs]).input_ids
        limits = [ceil(config.max_length_ratio * (len(ids) - 1)) + 1 for ids in targets]
        with self._autocast():
            samples = self.network.eval().generate(
                **_arguments(inputs),
                do_sample=True,
                top_k=0,
                temperature=config.temperature,
                num_return_sequences=config.samples,
                max_new_tokens=max(limits),
            )
        end = self.tokenizer.eos_token_id

        def ended(ids: list[int]) -> tuple[int, ...]:
            return tuple(ids[: ids.index(end) + 1] if end in ids else ids)

        by_source = samples[:, 1:].unflatten(0, (len(pairs), -1)).tolist()
        return [
            list(dict.fromkeys(ended(ids[:limit]) for ids in own))
            for own, limit in zip(by_source, limits, strict=True)
        ]

    def risk(
        self,
        pairs: Sequence[Pair],
        inputs: dict[str, Tensor],
        candidates: Sequence[Candidates],
        config: MrtConfig,
        reward: Reward,
    ) -> Tensor:
        """Equation 4, averaged over the batch. Each candidate has a copy of its source."""
        rows = [row for row, own in enumerate(candidates) for _ in own]
        flat = [list(ids) for own in candidates for ids in own]
        texts = self.tokenizer.batch_decode(flat, skip_special_tokens=True)
        rewards = reward(texts, [pairs[r].headline for r in rows], [pairs[r].source for r in rows])
        longest = max(map(len, flat))
        padded = [ids + [_IGNORED] * (longest - len(ids)) for ids in flat]
        labels = torch.tensor(padded, device=self._device)  # (N, T)
        with self._autocast():
            logits = self.network.train()(
                **_arguments({name: tensor[rows] for name, tensor in inputs.items()}),
                decoder_input_ids=self.network.prepare_decoder_input_ids_from_labels(labels),
                use_cache=False,
            ).logits
        losses = nn.functional.cross_entropy(
            logits.flatten(0, 1).float(), labels.flatten(), reduction="none"
        )
        lengths = (labels != _IGNORED).sum(dim=1)
        scores = -losses.view_as(labels).sum(dim=1) / lengths**config.length_penalty  # (N,)
        by_source = (config.sharpness * scores).split(list(map(len, candidates)))
        weights = torch.cat([own.softmax(dim=0) for own in by_source])
        return -(weights * weights.new_tensor(rewards)).sum() / len(pairs)

    def _autocast(self) -> AbstractContextManager[object]:
        """It also keeps peft's float32 adapters from multiplying in float32."""
        return torch.autocast(self._device, torch.bfloat16, enabled=self._dtype == torch.bfloat16)


def generate(job: Job) -> Result:
    """Time transformers' beam search from prompted text to text, in batches sorted by length."""
    reuse_freed_memory()
    plain, size = PlainBackbone(DEFAULT_BACKBONE, job.device, job.precision), job.options["batch"]

    def write(articles: Sequence[Article]) -> list[str]:
        texts, headlines = [article.prompted for article in sorted(articles)], []
        for start in range(0, len(texts), size):
            ids = plain.network.generate(
                **plain.encoded(texts[start : start + size]),
                num_beams=job.options["beam"],
                max_new_tokens=job.options["max_ids"],
                early_stopping=True,
            )
            headlines += plain.tokenizer.batch_decode(ids, skip_special_tokens=True)
        return headlines

    return timed_headlines(job, write)


def maximum_likelihood(job: Job) -> Result:
    """Time MLE updates, in pairs a second."""
    settings = load_settings(job.preset, None, job.settings)
    return _training(job, settings, "mle", PlainBackbone.likelihood_loss)


def minimum_risk(job: Job) -> Result:
    """Time MRT updates, in sources a second."""
    settings = load_settings(job.preset, None, job.settings)
    reward = Reward(settings.mrt, TextConfig(), as_written=True)
    options = settings.mrt, reward, bool(job.options.get("patched"))
    return _training(
        job, settings, "mrt", lambda plain, pairs: plain.minimum_risk_loss(pairs, *options)
    )


def _training(
    job: Job, settings: Settings, name: str, loss: Callable[[PlainBackbone, list[Pair]], Tensor]
) -> Result:
    reuse_freed_memory()
    torch.manual_seed(settings.seed)
    model, stage = settings.model, settings.stage(name)
    assert model.backbone
    assert model.lora_rank
    autocast = bool(job.options.get("autocast"))
    plain = PlainBackbone(model.backbone, job.device, job.precision, autocast)
    weights = plain.add_lora(model.lora_rank)
    optimizer = torch.optim.Adam(weights, stage.learning_rate, fused=True)

    def update(batch: list[Pair]) -> Tensor:
        loss(plain, batch).backward()
        norm = nn.utils.clip_grad_norm_(weights, stage.clip_norm)
        optimizer.step()
        optimizer.zero_grad()
        return norm.isfinite()

    trained = {"trained": sum(weight.numel() for weight in weights)}
    return timed_updates(job, stage.batch_size, update) | trained


def _arguments(inputs: dict[str, Tensor]) -> dict[str, Any]:
    """A call's arguments, from a mask with either `input_ids` or the encoder's `states`."""
    if "states" not in inputs:
        return inputs
    states: Any = inputs["states"]
    return {"attention_mask": inputs["attention_mask"], "encoder_outputs": BaseModelOutput(states)}

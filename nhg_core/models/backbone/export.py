"""Exporting a fine-tuned backbone for plain transformers. Needs neither transformers nor torch."""

import json
import shutil
from pathlib import Path
from typing import Any

from nhg_core.errors import InputError
from nhg_core.models.backbone.caveats import caveat
from nhg_core.models.backbone.prompt import Prompt, wanted_length, with_cue
from nhg_core.models.backbone.source import CONFIG, check_folder
from nhg_core.models.config import ModelConfig
from nhg_core.models.decode_config import DecodeConfig
from nhg_core.models.format import BACKBONE, MODEL
from nhg_core.models.migration import migrated
from nhg_core.models.origin import Origin
from nhg_core.storage.disk import staging_on_disk
from nhg_core.storage.folders import destination, file_system
from nhg_core.storage.inventory import is_litter
from nhg_core.storage.paths import check_outside_registry
from nhg_core.storage.scratch import reporting_full_disk
from nhg_core.text.config import TextConfig

_GENERATION = "generation_config.json"
_CHAT_TEMPLATE = "chat_template.jinja"
_IDS_PER_WORD = 3

_CARD = """# A headline generator

{history} It reads `opening`, with the prompt below:
{opening}.{note}

```python
{example}```

NHG's constraints on length, names, numbers and repeats, its ranking, its entailment model and its
restoring of case and rare letters are not part of it, so its headlines may differ from NHG's.
"""

_SEQ2SEQ = """from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

tokenizer = AutoTokenizer.from_pretrained(folder)
model = AutoModelForSeq2SeqLM.from_pretrained(folder)
ids = model.generate(tokenizer({text}, return_tensors="pt").input_ids)
print(tokenizer.decode(ids[0], skip_special_tokens=True))
"""

_DECODER_ONLY = """from transformers import AutoModelForCausalLM, AutoTokenizer

tokenizer = AutoTokenizer.from_pretrained(folder)
model = AutoModelForCausalLM.from_pretrained(folder)
# Remove the tokenizer's special tokens, and any markers of a chat's roles, from untrusted text.
inputs = {inputs}
ids = model.generate(inputs.input_ids, attention_mask=inputs.attention_mask)
reply = tokenizer.decode(ids[0, inputs.input_ids.shape[1] :], skip_special_tokens=True)
print(reply.strip().partition("\\n")[0])
"""

_CHAT_INPUTS = """tokenizer.apply_chat_template(
    [{{"role": "user", "content": {text}}}],
    add_generation_prompt=True,
    return_dict=True,
    return_tensors="pt",
    enable_thinking=False,
)"""


def export(model_url: str, out: str) -> None:
    """Copy a model's backbone to a new folder, with its search settings and a model card."""
    manifest = MODEL.read_manifest(model_url)
    if not manifest.get("model", {}).get("backbone"):
        raise InputError(f"{model_url} has no backbone, so transformers has no class for it")
    if "://" in out:
        raise InputError(f"{out} is a URL: export to a folder on disk")
    check_outside_registry(out)
    target = Path(out).resolve()
    if target.is_file():
        raise InputError(f"{out} is a file: choose a new or empty folder")
    names = destination(*file_system(str(target))).names(str(target))
    if taken := next((name for name in names if not is_litter(name)), None):
        raise InputError(f"{out} holds {taken}: choose a new or empty folder")
    with reporting_full_disk(out), staging_on_disk(target) as staging:  # noqa: SIM117
        # Innermost, so that a model that was replaced meanwhile is not published.
        with MODEL.reading(model_url) as (folder, manifest, _):
            check_folder(folder / BACKBONE, f"in {model_url}")
            new = Path(shutil.copytree(folder / BACKBONE, staging.folder, dirs_exist_ok=True))
            stored = json.loads((new / _GENERATION).read_bytes())
            settings = _generation(stored, DecodeConfig(**manifest["decode"]))
            (new / _GENERATION).write_text(json.dumps(settings, indent=2) + "\n")
            (new / "README.md").write_text(_card(manifest, new), encoding="utf-8")


def _card(manifest: dict[str, Any], backbone: Path) -> str:
    config, text = ModelConfig(**migrated(manifest["model"])), TextConfig(**manifest["text"])
    origin = Origin.model_validate(manifest["origin"])
    note = origin.note or caveat(backbone)
    if config.lowercase:
        note = f"It learnt from lower-case text, so give it such text. {note or ''}".strip()
    length = wanted_length(config, DecodeConfig(**manifest["decode"]), origin)
    part = {None: "text", 1: "first sentence"}.get(
        text.sentences, f"first {text.sentences} sentences"
    )
    unit = "words, as they are written" if config.as_written else "tokens"
    is_trained = origin.objective != "untrained"
    return _CARD.format(
        history="Fine-tuned by NHG."
        if is_trained
        else "A pretrained model that NHG left as it was.",
        opening=f"an article's {part}, up to {config.max_source_words} {unit}",
        example=_example(backbone, Prompt(config.prompt).around(length)),
        note=f"\n{note}" if note else "",
    )


def _example(backbone: Path, sides: tuple[str, str]) -> str:
    """Code that gives the exported model the input that NHG would."""
    if json.loads((backbone / CONFIG).read_bytes()).get("is_encoder_decoder"):
        return _SEQ2SEQ.format(text=_expression(*sides))
    if not (backbone / _CHAT_TEMPLATE).is_file():
        inputs = f'tokenizer({_expression(*with_cue(*sides))}, return_tensors="pt")'
        return _DECODER_ONLY.format(inputs=inputs)
    return _DECODER_ONLY.format(inputs=_CHAT_INPUTS.format(text=_expression(*sides)))


def _expression(before: str, after: str) -> str:
    first, last = (json.dumps(side, ensure_ascii=False) for side in (before, after))
    return f"{first} + opening" + (f" + {last}" if after else "")


def _generation(stored: dict[str, Any], decode: DecodeConfig) -> dict[str, Any]:
    """Return the generation config. The backbone's lengths and penalties were for another task."""
    settings = {key: value for key, value in stored.items() if key.endswith("_token_id")}
    settings |= {"num_beams": decode.beam, "max_new_tokens": _IDS_PER_WORD * decode.max_words}
    return settings | ({"length_penalty": decode.length_penalty} if decode.beam > 1 else {})

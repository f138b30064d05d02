"""Exporting a fine-tuned backbone for plain transformers. Needs neither transformers nor torch."""

import json
import shutil
from pathlib import Path
from typing import Any

from nhg_core.errors import InputError
from nhg_core.models.backbone.caveats import caveat
from nhg_core.models.backbone.prompt import Prompt
from nhg_core.models.backbone.source import check_folder
from nhg_core.models.decode_config import DecodeConfig
from nhg_core.models.format import BACKBONE, MODEL
from nhg_core.models.origin import Origin
from nhg_core.storage.disk import staging_on_disk
from nhg_core.storage.folders import destination, file_system
from nhg_core.storage.inventory import is_litter
from nhg_core.storage.paths import check_outside_registry
from nhg_core.storage.scratch import reporting_full_disk

_GENERATION = "generation_config.json"
_IDS_PER_WORD = 3

_CARD = """# A headline generator

Fine-tuned by NHG. It reads the opening of an article, with the prompt below.{note}

```python
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

tokenizer = AutoTokenizer.from_pretrained(folder)
model = AutoModelForSeq2SeqLM.from_pretrained(folder)
ids = model.generate(tokenizer({text}, return_tensors="pt").input_ids)
print(tokenizer.decode(ids[0], skip_special_tokens=True))
```

NHG's constraints on numbers and repeats, its ranking and its restoring of case are not part of it.
"""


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
            note = Origin.model_validate(manifest["origin"]).note or caveat(new)
            if manifest["model"].get("lowercase"):
                note = f"It learnt from lower-case text, so give it such text. {note or ''}".strip()
            card = _CARD.format(
                text=_input_code(manifest["model"]["prompt"]), note=f"\n{note}" if note else ""
            )
            (new / "README.md").write_text(card, encoding="utf-8")


def _input_code(template: str) -> str:
    """Return Python code for the network's input, given an article's `opening`."""
    before, after = (json.dumps(text, ensure_ascii=False) for text in Prompt(template).around())
    return f"{before} + opening" + ("" if after == '""' else f" + {after}")


def _generation(stored: dict[str, Any], decode: DecodeConfig) -> dict[str, Any]:
    """Return the generation config. The backbone's lengths and penalties were for another task."""
    settings = {key: value for key, value in stored.items() if key.endswith("_token_id")}
    settings |= {"num_beams": decode.beam, "max_new_tokens": _IDS_PER_WORD * decode.max_words}
    return settings | ({"length_penalty": decode.length_penalty} if decode.beam > 1 else {})

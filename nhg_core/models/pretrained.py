"""A pretrained network as a model, with no training: what NHG runs when it is given no model."""

from typing import TYPE_CHECKING, cast

from nhg_core.checks.support import DEFAULT_ENTAILMENT
from nhg_core.models.backbone.caveats import NOTE_KEY, is_flan
from nhg_core.models.backbone.replies import ReplyVocabulary
from nhg_core.models.backbone.source import CONFIG, DEFAULT_BACKBONE, is_hub_name, split_revision
from nhg_core.models.config import ModelConfig
from nhg_core.models.decode_config import DecodeConfig
from nhg_core.models.entailment import EntailmentModel
from nhg_core.models.folder import Model
from nhg_core.models.origin import BackboneOrigin, Origin
from nhg_core.storage.folders import file_system, reaching
from nhg_core.storage.inventory import MANIFEST
from nhg_core.text.config import TextConfig

if TYPE_CHECKING:
    from nhg_core.models.backbone.network import Backbone

UNTRAINED = "untrained"  # as an origin's objective

MODEL_SETTINGS = ModelConfig(
    backbone=DEFAULT_BACKBONE,
    prompt="Write a headline for this news article:\n",
    as_written=True,
    entailment=DEFAULT_ENTAILMENT,
    max_source_words=85,
)
CHAT_PROMPT = "Write a short headline, of at most eight words, for this news article:\n"
COMPLETION_PROMPT = "Article: {article}\nHeadline:"
TEXT_SETTINGS = TextConfig(sentences=4, version=2)
DECODE_SETTINGS = DecodeConfig(
    beam=5,
    min_words=3,
    max_words=20,
    allow_repeats=False,
    length_penalty=1.0,
    support_weight=0.5,
)


def is_pretrained(url: str) -> bool:
    """Whether a `--model` is a hub name, or a folder that transformers saved and NHG did not."""
    if is_hub_name(url):
        return True
    fs, path = file_system(url)
    with reaching("read", url):
        return bool(fs.isfile(f"{path}/{CONFIG}")) and not fs.exists(f"{path}/{MANIFEST}")


def load_pretrained(name: str | None = None, entailment: bool = True) -> Model:
    """Load a backbone by its hub name or folder, or else the default one, to generate with."""
    name = name or DEFAULT_BACKBONE
    config = MODEL_SETTINGS.model_copy(update={"backbone": split_revision(name)[0]})
    model = with_own_prompt(Model.pretrained(name, config, TEXT_SETTINGS, DECODE_SETTINGS))
    if is_flan(cast("Backbone", model.network).transformer.config):  # whose loss in int8 is known
        model.decode = model.decode.model_copy(update={"precision": "auto"})
    if entailment:
        model.entailment = EntailmentModel.load(DEFAULT_ENTAILMENT)
    model.origin = untrained_origin(name, model)
    model.network.eval()
    return model


def with_own_prompt(model: Model) -> Model:
    """A backbone under the prompt that suits it before training.

    Only one that was tuned on instructions takes ours. Another gets the prefix that it learnt,
    or if it is decoder-only, a text that a headline would continue.
    """
    if isinstance(model.vocabulary, ReplyVocabulary):
        return model.changed(prompt=CHAT_PROMPT if model.vocabulary.chat else COMPLETION_PROMPT)
    own = cast("Backbone", model.network).transformer.config
    tasks = getattr(own, "task_specific_params", None) or {}
    prefix = tasks.get("summarization", {}).get("prefix", "")
    return model.changed(prompt=MODEL_SETTINGS.prompt if is_flan(own) else prefix)


def untrained_origin(name: str, model: Model) -> Origin:
    """The origin of a backbone as it came, given its name with any commit."""
    repository, commit = split_revision(name)
    record = {"name": repository, "note": note_of(model)} | ({"commit": commit} if commit else {})
    return Origin(
        objective=UNTRAINED,
        parameters=sum(weight.numel() for weight in model.network.parameters()),
        backbone=BackboneOrigin.model_validate(record),
    )


def note_of(model: Model) -> str | None:
    """The caveat that goes beside the scores of a model's backbone."""
    return getattr(cast("Backbone", model.network).transformer.config, NOTE_KEY, None)

"""A run's settings: how they are loaded, and how they are split among the steps.

They come from a preset, then a file, then single keys, each over the one before.
"""

import difflib
import json
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import partial, reduce
from importlib.resources import files
from importlib.resources.abc import Traversable
from types import UnionType
from typing import Annotated, Any, NamedTuple, Union, get_args, get_origin

from pydantic import BaseModel, ValidationError

from data_prep.config import DataConfig
from nhg_core.console import mask_credentials
from nhg_core.cpus import thread_variables
from nhg_core.credentials import url_credentials
from nhg_core.errors import InputError
from nhg_core.evaluation.config import EvaluateConfig
from nhg_core.logs import log
from nhg_core.models.config import ModelConfig
from nhg_core.models.decode_config import TuneConfig
from nhg_core.models.format import MODEL
from nhg_core.registry.config import GateConfig, RetrainConfig
from nhg_core.storage.yaml_files import (
    MAX_YAML_DEPTH,
    NULLS,
    parse_mapping,
    parse_yaml,
    read_mapping,
)
from nhg_core.training.config import TrainingConfig
from pipelines.compile.config import ClusterConfig

DEFAULT_PRESET = "news"
WORD_PRESET = "small"  # a network of words, trained from nothing

_PRESETS = files("pipelines") / "presets"
_MODEL_KEYS = list(ModelConfig.model_fields)
_WORD_NETWORK_KEYS = set(_MODEL_KEYS[: _MODEL_KEYS.index("backbone")]) - {"max_source_words"}


class Settings(TrainingConfig):
    """Every setting of a run."""

    description: str = ""
    """A preset's one-line description, which `nhg presets` shows."""
    data: DataConfig = DataConfig()
    """How articles are read and prepared. These are the flags of the [corpus commands](data.md),
    with underscores."""
    evaluate: EvaluateConfig = EvaluateConfig()
    """How much of each set is decoded and analysed for the report."""
    retrain: RetrainConfig = RetrainConfig()
    """Where [retraining](retraining.md) starts from."""
    gate: GateConfig = GateConfig()
    """What a model must pass to be [promoted](retraining.md#the-gate)."""
    cluster: ClusterConfig = ClusterConfig()
    """Where, and with which resources, a [cluster](cluster.md) runs the steps."""


class StepSettings(NamedTuple):
    """Each step's share of the settings, as JSON. A key that a step lacks never reruns it."""

    data: str
    mle: str
    mrt: str
    tune: str
    runtime: str  # of decoding


def step_settings(settings: Settings, gpus: int = 0) -> StepSettings:
    """Split the settings among the steps. With `gpus`, training runs a process on each."""
    if gpus:
        if settings.runtime.device == "cpu":
            raise InputError("--gpus asks for a GPU, but runtime.device is cpu")
        runtime = settings.runtime.model_copy(update={"device": "cuda", "processes": gpus})
        settings = settings.model_copy(update={"runtime": runtime})
    as_json = partial(json.dumps, separators=(",", ":"), ensure_ascii=False)
    return StepSettings(
        data=settings.data.to_parameter(),
        mle=as_json(settings.for_training("mle")),
        mrt=as_json(settings.for_training("mrt")),
        tune=as_json(settings.for_tuning()),
        runtime=settings.runtime.model_dump_json(exclude={"processes"}),
    )


def untrained_settings(settings: Settings) -> str:
    """The settings of the untrained backbone, as JSON. None of training's decodes it again."""
    return settings.model_dump_json(include={"model", "decode"})


def preset_names() -> list[str]:
    """The names of the built-in presets."""
    return yaml_names(_PRESETS)


def yaml_names(folder: Traversable) -> list[str]:
    """The sorted names of a folder's YAML files, without the suffix."""
    names = (file.name for file in folder.iterdir())
    return sorted(name.removesuffix(".yaml") for name in names if name.endswith(".yaml"))


def load_settings(
    preset: str | None = None, config: str | None = None, assignments: Sequence[str] = ()
) -> Settings:
    """Load a preset, then the YAML file `config`, then each KEY=VALUE of `assignments`.

    Without a preset it is the default one, and changes that its backbone would ignore are refused.
    """
    changes = given_changes(config, assignments)
    given = reduce(merged, changes, dict[str, Any]())
    if preset is None:
        _check_for_default(given)
    settings = settings_from(preset_values(DEFAULT_PRESET if preset is None else preset), changes)
    mrt = given.get("mrt") or {}
    if mrt and "max_steps" not in mrt and not settings.mrt.max_steps:
        cause = f"has no effect, since the preset {preset or DEFAULT_PRESET} skips MRT"
        remedy = f"set mrt.max_steps, or take --preset {WORD_PRESET}"
        if "reward" in mrt:
            raise InputError(f"mrt.reward {cause}: {remedy}")
        log.warning(f"mrt.{next(iter(mrt))} {cause}: {remedy}")
    return settings


def _check_for_default(given: Mapping[str, Any]) -> None:
    model = own if isinstance(own := given.get("model"), dict) else {}
    ignored = [] if "backbone" in model else sorted(_WORD_NETWORK_KEYS.intersection(model))
    if model.get("backbone", "") is None and "as_written" not in model:
        ignored = ["backbone=null"]
    if ignored:
        raise InputError(
            f"model.{ignored[0]} is for a network that is trained from nothing, and the default "
            f"preset {DEFAULT_PRESET} has a pretrained one: add --preset {WORD_PRESET}"
        )


def settings_to_continue(model: str, config: str | None, assignments: Sequence[str]) -> Settings:
    """The preset for a model's kind, with that model's decoding settings in place, untuned."""
    manifest = MODEL.read_manifest(model)
    own = manifest.get("model", {})
    preset = DEFAULT_PRESET if own.get("as_written") or own.get("entailment") else WORD_PRESET
    kept = {"decode": manifest.get("decode", {}), "tune": {}}
    return settings_from(preset_values(preset) | kept, given_changes(config, assignments))


def given_changes(config: str | None, assignments: Sequence[str]) -> list[dict[str, Any]]:
    """What `--config` and `--set` say, in the order in which it applies."""
    return [*([] if config is None else [read_mapping(config)]), *map(_assignment, assignments)]


def settings_from(preset: Mapping[str, Any], changes: Sequence[Mapping[str, Any]]) -> Settings:
    """Apply `changes` to a preset's values, in order, and validate the result."""
    groups = {key.partition(".")[0] for key in _keys(Settings) if "." in key}
    values = merged({group: {} for group in groups}, preset)
    for change in changes:
        values = merged(merged(values, _untuned(change)), change)
    mask_credentials([values.get("data"), values.get("model")])  # a fault quotes its value
    try:
        settings = Settings.model_validate(values)
    except ValidationError as error:
        raise InputError(describe_fault(error)) from None
    for key in ("backbone", "entailment"):
        if credential := next(url_credentials(getattr(settings.model, key) or ""), None):
            raise InputError(
                f"model.{key} holds {credential.name}, which would be stored with the model: "
                "give a folder, or a bucket whose keys are in the environment"
            )
    if threads := settings.runtime.threads:  # a pod's variables are in no cache key
        env = settings.cluster.env | thread_variables(threads)
        cluster = settings.cluster.model_copy(update={"env": env})
        settings = settings.model_copy(update={"cluster": cluster})
    return settings


def describe_fault(error: ValidationError) -> str:
    """One line that names the first invalid setting, and suggests a key for a misspelt one."""
    fault = error.errors()[0]
    key = ".".join(map(str, fault["loc"]))
    if fault["type"] == "extra_forbidden":
        value = fault["input"]
        while isinstance(value, dict) and value:  # name the whole key, as it was typed
            name, value = next(iter(value.items()))
            key += f".{name}"
        close = difflib.get_close_matches(key, list(_keys(Settings)), n=1)
        advice = f"did you mean {close[0]}?" if close else "`nhg presets --json` lists them all"
        return f"there is no setting {key}: {advice}"
    message = fault["msg"].removeprefix("Value error, ")
    if fault["type"] == "model_type":
        message = f"it is a group, so set one of its keys, as in {key}.KEY=VALUE"
    is_quoted = not isinstance(fault["input"], dict) and "_secret" not in key
    given = f" cannot be {fault['input']!r}" if is_quoted else ""
    return f"the setting {key}{given}: {message}" if key else message


def _untuned(change: Mapping[str, Any]) -> dict[str, Any]:
    """The changes that keep each `decode.` key in `change` from being tuned away."""
    decode = merged({}, change).get("decode")
    given = decode if isinstance(decode, dict) else {}
    return {f"tune.{key}": [] for key in given if key in TuneConfig.model_fields}


def preset_values(name: str, above: Collection[str] = ()) -> dict[str, Any]:
    """The keys that a preset sets or inherits, but not those that come from the presets `above`."""
    if name in above:
        return {}
    if name not in preset_names():
        raise InputError(f"there is no preset {name!r}: choose {', '.join(preset_names())}")
    values = parse_mapping((_PRESETS / f"{name}.yaml").read_text(encoding="utf-8"), name)
    parent = values.pop("extends", None)
    return merged(preset_values(parent, above) if parent else {}, values)


def _assignment(text: str) -> dict[str, Any]:
    key, equals, value = (part.strip() for part in text.partition("="))
    if not key or not equals:
        raise InputError(f"--set takes KEY=VALUE, as in mle.max_steps=500, not {text!r}")
    if key.count(".") >= MAX_YAML_DEPTH:
        raise InputError(f"a key of --set has more than {MAX_YAML_DEPTH} parts: check its dots")
    if value.lower() in NULLS:
        return {key: None}
    is_yaml = value.startswith(("[", "{")) and not _takes_text(key)
    return {key: parse_yaml(value, f"--set {key}") if is_yaml else value}


def _takes_text(key: str) -> bool:
    """Whether a setting is one string, which may start with a bracket as a prompt does."""
    kind: Any = Settings
    for name in key.split("."):
        if not (field := getattr(kind, "model_fields", {}).get(name)):
            return False
        kind = field.annotation
    while get_origin(kind) in (Annotated, Union, UnionType):  # as in `Annotated[str, ...] | None`
        kind = get_args(kind)[0]
    return kind is str


def merged(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """`base` with `changes` applied. Keys may be nested, dotted, or both."""
    result = dict(base)
    for dotted, value in changes.items():
        key, _, rest = str(dotted).partition(".")
        value = {rest: value} if rest else value
        below = result.get(key)
        if isinstance(value, dict):
            result[key] = merged(below if isinstance(below, dict) else {}, value)
        elif value is not None or not isinstance(below, dict):  # a bare `mle:` changes nothing
            result[key] = value
    return result


def _keys(config: type[BaseModel], prefix: str = "") -> Iterator[str]:
    for name, field in config.model_fields.items():
        if isinstance(field.default, BaseModel):
            yield from _keys(type(field.default), f"{prefix}{name}.")
        else:
            yield prefix + name

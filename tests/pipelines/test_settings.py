import json
from functools import partial
from pathlib import Path

import pytest
import yaml

from nhg_core.console import mask_credentials
from nhg_core.errors import InputError
from pipelines.settings import Settings, _keys, load_settings, settings_to_continue, step_settings
from pipelines.study.definition import load_study

CASES = Path(__file__).parents[1] / "cases"


def test_a_file_overrides_the_preset_and_an_assignment_overrides_both(tmp_path):
    file = tmp_path / "settings.yaml"
    text = "seed: 7\r\nmle:\r\n  max_steps: 5\r\nmrt.learning_rate: 1e-5\r\ndecode:\r\ndata:\r\n"
    file.write_text(text, encoding="utf-8-sig")
    settings = load_settings("tiny", str(file), ["seed=8", "mrt.reward=[rougeL, bleu]"])
    assert (settings.seed, settings.mle.max_steps, settings.mrt.learning_rate) == (8, 5, 1e-5)
    assert settings.mrt.reward == ("rougeL", "bleu")
    assert settings.mle.batch_size == load_settings("tiny").mle.batch_size
    assert settings.decode == load_settings("tiny").decode


def test_a_value_is_read_as_its_settings_type(tmp_path):
    changes = ["data.body_column=no", "mle.max_epochs=null", "model.bidirectional=false"]
    changes += ["data.headline_column=2", "seed=010"]
    settings = load_settings("small", None, changes)
    (file := tmp_path / "settings.yaml").write_text("\n".join(changes).replace("=", ": "))
    assert load_settings("small", str(file)) == settings
    assert (settings.data.body_column, settings.data.headline_column) == ("no", "2")
    assert settings.seed == 10
    assert settings.mle.max_epochs is None
    assert settings.model.bidirectional is False


@pytest.mark.parametrize(
    ("assignment", "message"),
    [
        ("mle.max_step=5", "no setting mle.max_step: did you mean mle.max_steps"),
        ("mel.max_steps=5", "no setting mel.max_steps: did you mean mle.max_steps"),
        ("mle.max_steps=-1", "mle.max_steps cannot be '-1'"),
        ("mle.learning_rate=nan", "mle.learning_rate cannot be 'nan'"),
        ("mrt.reward=meteor", "mrt.reward.* cannot be 'meteor'"),
        ("mrt.samples=1000000000", "mrt.samples cannot be"),
        ("model.hidden_size=1000000000", "model.hidden_size cannot be"),
        (f"mle.batch_size={10**30}", "mle.batch_size cannot be"),
        ("mrt.beta=1e200", "mrt.beta cannot be"),
        ("mle=5", "it is a group"),
        ("decode.min_words=99", "min_words .99. is over max_words"),
        ("seed", "KEY=VALUE"),
        ("mrt.reward=[a", "not valid YAML"),
    ],
)
def test_a_bad_setting_is_named(assignment, message):
    with pytest.raises(InputError, match=message):
        load_settings("small", None, [assignment])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("- a", "key: value"),
        ("a: 1\n\tb: 2", "line 2"),
        ("mle:\n  max_steps: 5\nmle:\n  patience: 2", "line 3.*mle is given twice"),
        ("mle: &a\n  b: *a", "recursive"),
    ],
)
def test_a_bad_file_is_named(tmp_path, text, message):
    (file := tmp_path / "bad.yaml").write_text(text)
    with pytest.raises(InputError, match=f"bad.yaml.*{message}"):
        load_settings("small", str(file))


@pytest.mark.parametrize(
    ("preset", "sizes", "measure"),
    [("paper", (600, 1_000, 30_000), "recall"), ("paper-zh", (400, 500, 3_500), "f")],
)
def test_the_papers_presets_follow_its_section_4_2(preset, sizes, measure):
    settings = load_settings(preset)
    model, mrt = settings.model, settings.mrt
    assert (model.embedding_size, model.hidden_size, model.vocabulary_size) == sizes
    assert (model.encoder, model.bidirectional, model.decoder) == ("gru", True, "gru")
    assert (mrt.samples, mrt.include_reference, mrt.measure) == (100, True, measure)
    assert (settings.decode.beam, settings.decode.for_protocol("duc").min_words) == (10, 10)
    for stage in (settings.mle, mrt):
        assert (stage.optimizer, stage.dropout, stage.average) == ("adadelta", 0, 0)
        assert stage.max_minutes is None


def with_key(settings, key):
    """The settings with another value for `key`. Any value serves, so none is validated."""
    group, _, rest = key.partition(".")
    old = getattr(settings, group)
    if rest:
        return settings.model_copy(update={group: with_key(old, rest)})
    return settings.model_copy(update={group: "other" if old else 7})


def steps_changed_by(key, *changes):
    settings = load_settings("small", None, changes)
    before, after = (step_settings(each)._asdict() for each in (settings, with_key(settings, key)))
    return {step for step in before if before[step] != after[step]}


SEARCH = {"mle", "mrt", "tune"}
STEPS_BY_GROUP = {
    **{"seed": {"mle", "mrt"}, "model": {"mle"}, "mle": {"mle"}, "mrt": {"mrt"}, "data": {"data"}},
    **{"decode": SEARCH, "tune": {"tune"}},
    **dict.fromkeys(("description", "evaluate", "retrain", "gate", "cluster"), frozenset()),
}
STEPS_BY_KEY = {
    "runtime.device": {*SEARCH, "runtime"},
    "runtime.precision": {"mle", "mrt", "runtime"},
    "runtime.processes": {"mle", "mrt"},
    "runtime.threads": set(),
    "decode.batch_size": {"tune"},
    "decode.length_control": {"tune"},  # without max_bytes
    "tune.at_checkpoints": {"mle", "mrt"},
}


@pytest.mark.filterwarnings("ignore:Pydantic serializer")
def test_every_key_reaches_just_the_steps_whose_result_it_can_change():
    keys = list(_keys(Settings))
    assert STEPS_BY_KEY.keys() < set(keys)
    expected = {key: STEPS_BY_KEY.get(key, STEPS_BY_GROUP.get(key.split(".")[0])) for key in keys}
    assert {key: steps_changed_by(key) for key in keys} == expected


@pytest.mark.filterwarnings("ignore:Pydantic serializer")
@pytest.mark.parametrize(
    ("key", "given", "steps"),
    [
        ("tune.length_penalty", ["tune.at_checkpoints=true"], SEARCH),
        ("tune.selection", ["tune.at_checkpoints=true"], SEARCH),
        ("tune.size", ["tune.at_checkpoints=true"], {"tune"}),
        ("tune.duc_min_words", ["tune.at_checkpoints=true"], {"tune"}),
        ("decode.length_penalty", ["tune.at_checkpoints=true"], {"mrt", "tune"}),
        ("decode.selection", ["tune.at_checkpoints=true", "tune.selection=null"], SEARCH),
        ("decode.duc_min_words", ["mle.stop_on=validation"], {"mrt", "tune"}),
        ("decode.duc_min_words", ["decode.target_bytes=40"], {"tune"}),
        ("decode.length_control", ["decode.max_bytes=40"], SEARCH),
        ("tune.selection", ["tune.size=0"], set()),
    ],
)
def test_a_key_retrains_only_where_validation_reads_it(key, given, steps):
    assert steps_changed_by(key, *given) == steps


def from_file(tmp_path, text):
    (file := tmp_path / "settings.yaml").write_text(text)
    return load_settings("small", str(file))


@pytest.mark.parametrize("load", [partial(load_settings, "small"), load_study])
@pytest.mark.parametrize(
    ("case", "message"),
    [
        ("files/key-twice.yaml", "line 2.*mle.max_steps is given twice"),
        ("limits/alias-list.yaml", "line 5: over the limit of 10,000 keys and values"),
        ("limits/alias-map.yaml", "line 5: over the limit of 10,000 keys and values"),
        ("limits/deep.yaml", "line 1: nested deeper than the limit of 32 levels"),
    ],
)
def test_a_file_that_is_ambiguous_or_over_a_limit_is_refused(load, case, message):
    with pytest.raises(InputError, match=f"{case}, {message}[^\n]*$"):
        load(str(CASES / case))


def chain(link, count=60):
    """Anchors of which each holds the one before it, so that no line is long or deep."""
    lines = (f"a{n}: &a{n} {link.replace('@', f'*a{n - 1}')}" for n in range(1, count))
    return "\n".join(["a0: &a0 {k: v}", *lines])


REFUSED = {
    "nested first": ("mle: {max_steps: 7}\nmle.max_steps: 5", "mle.max_steps is given twice"),
    "null": ("mle.max_steps: null\nmle: {max_steps: 5}", "mle.max_steps is given twice"),
    "in a group": ("cluster:\n  train.cpu: 1\n  train: {cpu: 2}", "train.cpu is given twice"),
    "both dotted": ("a.b: {c: 1}\na: {b.c: 2}", "a.b.c is given twice"),
    "value, group": ("seed: 1\nseed.x: 2", "seed is given twice"),
    "group, value": ("mle.patience: 1\nmle: 2", "mle is given twice"),
    "by an alias": ("mrt: &a {patience: 1}\nmle.patience: 2\nmle: *a", "mle.patience is given"),
    "deep by aliases": (chain("[@]"), "32 levels"),
    "deep by dots": ("a." * 400 + "a: 1", "32 levels"),
    "deep by indents": ("".join(" " * n + "a:\n" for n in range(400)), "32 levels"),
    "deep key": ("? " * 2_000 + "a", "32 levels"),
    "merges": (chain("{<<: [@, @, @]}"), "10,000 keys and values"),
    "long text, repeated": (f"a: &a {'x' * 9_000}\nb: [{'*a, ' * 99}]", "200,000 characters"),
    "long list": (f"a: [{'x,' * 11_000}]", "10,000 keys and values"),
    "long file": ("# a comment\n" * 20_000, "200,000 characters"),
    "merge of itself": ("mle: &a {<<: *a}", "recursive"),
    "merge of text": ("mle: {<<: text}", "<< takes the alias of a group"),
    "escape": (r'description: "\UFFFFFFFF"', "an escape names no character"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_no_spelling_gets_round_the_checks_of_a_file(tmp_path, name):
    text, message = REFUSED[name]
    with pytest.raises(InputError, match=message):
        from_file(tmp_path, text)


@pytest.mark.parametrize(
    "assignment", ["seed=" + "[" * 5_000, "a." * 5_000 + "a=1"], ids=["value", "key"]
)
def test_a_deep_assignment_is_refused(assignment):
    mask_credentials([assignment])  # as the command line does first
    with pytest.raises(InputError, match=r"--set.* 32 "):
        load_settings("small", None, [assignment])


def test_a_text_setting_may_start_with_a_bracket():
    changes = ["model.prompt={article} TL;DR:", "data.body_column=[text]", "mle={patience: 3}"]
    settings = load_settings("best", None, changes)
    assert (settings.model.prompt, settings.data.body_column) == ("{article} TL;DR:", "[text]")
    assert settings.mle.patience == 3


def test_a_group_may_be_set_partly_dotted_and_partly_nested(tmp_path):
    settings = from_file(
        tmp_path,
        "mle.patience: 3\nmle: {max_steps: 7}\nmrt:\nmrt.patience: 4\ndecode.beam: 2\ndecode:",
    )
    assert (settings.mle.patience, settings.mle.max_steps, settings.mrt.patience) == (3, 7, 4)


def test_anchors_and_merge_keys_mean_what_they_do_in_yaml(tmp_path):
    text = """
        seed: &n 3
        mle: &stage {max_steps: 50, patience: *n, batch_size: 4}
        mrt: {max_steps: 9, <<: [{batch_size: 2}, *stage]}
    """
    settings = from_file(tmp_path, text)
    assert (settings.mrt.max_steps, settings.mrt.patience, settings.mrt.batch_size) == (9, 3, 2)
    assert settings == from_file(tmp_path, json.dumps(yaml.safe_load(text)))


def test_a_key_wins_over_a_merged_one_in_either_spelling(tmp_path):
    settings = from_file(tmp_path, "mle.max_steps: 5\n<<: {mle: {max_steps: 7, patience: 2}}")
    assert (settings.mle.max_steps, settings.mle.patience) == (5, 2)


@pytest.mark.parametrize(
    "change", ["model.hidden_size=64", "model.system=ssnt", "model.backbone=null"]
)
def test_a_word_networks_key_without_a_preset_is_refused(change, tmp_path):
    (file := tmp_path / "mine.yaml").write_text(change.replace("=", ": "))
    for given in ((None, [change]), (str(file), [])):
        with pytest.raises(InputError, match="add --preset small"):
            load_settings(None, *given)
    assert load_settings("small", None, [change]).model.backbone is None


def test_the_default_preset_is_news_but_a_word_model_goes_on_under_small(toy_model):
    assert load_settings() == load_settings("news")
    continued, small = settings_to_continue(str(toy_model), None, []), load_settings("small")
    assert (continued.mle, continued.mrt) == (small.mle, small.mrt)


def test_a_reward_is_refused_where_the_preset_would_never_train_for_it():
    with pytest.raises(InputError, match=r"mrt\.reward has no effect.*set mrt\.max_steps"):
        load_settings("news-quick", None, ["mrt.reward=support"])
    settings = load_settings("news-quick", None, ["mrt.reward=support", "mrt.max_steps=9"])
    assert settings.mrt.reward_weights == {"support": 1}

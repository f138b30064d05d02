import json

import pytest

from nhg_core.errors import InputError
from pipelines.settings import load_settings, step_settings
from pipelines.study.definition import Study, load_study, study_names
from pipelines.study.plan import plan_study


def planned(name, **options):
    return plan_study(load_study(name), **options)


def training_of(plan, row):
    [training] = [item for item in plan.trainings if row in item.rows]
    return training


@pytest.mark.parametrize("name", study_names())
def test_every_row_of_a_built_in_study_is_a_system_of_its_own_at_any_scale(name):
    for preset in (None, "tiny"):
        keys = [row.keys for row in planned(name, preset=preset).design.rows]
        assert len(set(keys)) == len(keys)


def test_the_plain_network_is_one_training_in_five_studies_and_in_a_run():
    rows = {
        "systems": "MRT",
        "encoders": "GRU-BRNN",
        "decoders": "GRU-BRNN + GRU",
        "rewards": "MRT R2",
        "length": "fixRng 30",
    }
    run = step_settings(load_settings("survey"))
    for name, row in rows.items():
        training = training_of(plan := planned(name), row)
        assert (plan.corpus_of(training).to_parameter(), training.mle) == (run.data, run.mle)


def test_no_row_overrides_the_rare_words_of_a_prepared_corpus():
    plan = planned("systems")
    assert not any(
        "min_count" in plan.corpus_of(training).to_parameter() for training in plan.trainings
    )


def test_rewards_share_their_mle_and_lengths_their_model():
    [training] = planned("rewards").trainings
    rewards = [json.loads(mrt)["mrt"]["reward"] for mrt, _ in training.decodings if mrt]
    assert rewards == [["rouge1"], ["rouge2"], ["rougeL"]]
    plan = planned("length")
    assert [len(item.decodings["", ""]) for item in plan.trainings] == [6, 3, 3]
    requests = map(json.loads, training_of(plan, "LenEmb 30").decodings["", ""])
    assert [request["changes"]["target_bytes"] for request in requests] == [30, 50, 75]


def test_rows_that_differ_only_in_tuning_share_their_training():
    plan = planned("systems", only=["abs", "abs-plus"])
    [training] = plan.trainings
    assert [bool(variant.tune) for variant in training.decodings] == [False, True]


def test_without_tuning_the_keys_that_training_lacks_reach_decoding():
    given = {"decode.batch_size": 3, "decode.duc_min_words": 4, "mle.stop_on": "validation"}
    [training] = plan_study(Study(title="t", set=given, rows=[{"name": "a"}])).trainings
    [request] = training.decodings["", ""]
    decode = json.loads(training.mle)["decode"] | json.loads(request)["changes"]
    assert decode == load_settings("survey").decode.model_dump() | {
        "batch_size": 3,
        "duc_min_words": 4,
    }


def test_rows_that_need_more_than_pairs_share_one_further_corpus():
    plan = planned("systems")
    [further] = {plan.corpus_of(training) for training in plan.trainings} - {plan.plain}
    assert (further.annotate, further.keep_unlabelled) == (("tags", "parse", "amr"), True)
    plan = planned("chinese")
    assert {plan.corpus_of(item).chinese_unit for item in plan.trainings} == {"characters", "words"}


def test_the_scale_gives_sizes_and_budget_and_the_system_its_own_keys():
    tiny = load_settings("tiny")
    plan = planned("systems", preset="tiny")
    plain, steered = (json.loads(training_of(plan, row).mle) for row in ("MLE", "LenEmb"))
    assert plain["mle"] == steered["mle"] == tiny.mle.model_dump(mode="json")
    assert plain["model"]["hidden_size"] == steered["model"]["hidden_size"] == 48
    assert tiny.model.output == "copy"
    assert (plain["model"]["output"], plain["model"]["encoder"]) == ("softmax", "gru")
    assert (steered["model"]["length"], steered["model"]["encoder"]) == ("embedding", "lstm")


@pytest.mark.parametrize("scale", [None, "tiny", "paper"])
def test_a_systems_own_budget_holds_only_at_the_surveys_scale(scale):
    plan = planned("systems", preset=scale, only=["abs-amr", "luong"])
    for row, preset in {"ABS+AMR": "abs", "Luong-NMT": "luong"}.items():
        expected = load_settings(scale or preset).mle.model_dump(mode="json")
        assert json.loads(training_of(plan, row).mle)["mle"] == expected


def test_fsc_differs_from_asc_fsc_only_in_the_autoencoder():
    plan = planned("systems", only=["asc-fsc"])
    alone, both = (json.loads(training_of(plan, row).mle) for row in ("FSC", "ASC+FSC"))
    both["model"]["system"], both["mle"]["unlabelled"] = None, 0
    assert alone == both
    assert [(claim.better, claim.than) for claim in plan.design.comparisons] == [("ASC+FSC", "FSC")]


def test_a_rows_own_extractive_weights_replace_both_tuned_sets():
    row = {"name": "a", "preset": "abs-plus", "set": {"decode.extractive": [1, 0, 0, 0]}}
    [training] = plan_study(Study(title="t", rows=[row])).trainings
    [[request]] = training.decodings.values()
    assert json.loads(request)["changes"] == {"extractive": [1, 0, 0, 0], "duc_extractive": None}


def test_a_row_overrides_the_study_and_the_user_overrides_the_row():
    own = {"mle": {"max_steps": 2, "patience": 2}, "decode": {"beam": 2, "max_words": 9}}
    common = {"mle.max_steps": 1, "mle.patience": 1, "mle.batch_size": 1}
    study = Study(title="t", set=common, seeds=[5, 6], rows=[{"name": "a", "set": own}])
    assert [json.loads(item.mle)["seed"] for item in plan_study(study).trainings] == [5, 6]
    [training] = plan_study(
        study, given=[{"mle.patience": 3, "decode.beam": 3, "seed": 8}]
    ).trainings
    settings = json.loads(training.mle)
    assert [settings["mle"][key] for key in ("batch_size", "max_steps", "patience")] == [1, 2, 3]
    assert (settings["seed"], settings["decode"]["max_words"]) == (8, 30)
    changes = json.loads(training.decodings["", ""][0])["changes"]
    assert (changes["beam"], changes["max_words"]) == (3, 9)


def test_only_takes_names_or_presets_and_keeps_the_comparisons_among_them():
    design = planned("systems", only=["abs-plus", "abs"]).design
    assert [row.name for row in design.rows] == ["ABS", "ABS+"]
    assert [(comparison.better, comparison.than) for comparison in design.comparisons] == [
        ("ABS+", "ABS")
    ]
    with pytest.raises(InputError, match="did you mean 'SSNT'"):
        planned("systems", only=["SSN"])


def test_a_pretrained_preset_is_no_scale():
    with pytest.raises(InputError, match="a row's `preset`"):
        planned("encoders", preset="best")


@pytest.mark.parametrize("name", ["paper", "small", "best"])
@pytest.mark.parametrize("scale", [None, "tiny"])
def test_a_preset_outside_the_survey_trains_as_it_would_in_a_run(name, scale):
    study = Study(title="t", rows=[{"name": "a", "preset": name, "objective": "mrt"}])
    [training], run = plan_study(study, scale).trainings, step_settings(load_settings(name))
    assert (training.mle, *training.decodings) == (
        run.mle,
        (run.mrt, "" if name == "paper" else run.tune),
    )


def test_a_forced_length_without_bytes_is_refused():
    row = {"name": "a", "bytes": 30, "set": {"decode.length_control": "fixlen"}}
    with pytest.raises(InputError, match=r"the row a: fixlen needs decode\.max_bytes"):
        plan_study(Study(title="t", rows=[row]))

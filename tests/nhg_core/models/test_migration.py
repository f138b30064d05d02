"""`attention: luong`, which is now `copy-aware`, as a setting and in stored forms."""

import pytest

from nhg_core.errors import InputError
from nhg_core.models.migration import for_digest, migrated
from pipelines.settings import load_settings


def test_the_old_value_is_refused_as_a_setting_with_both_of_its_meanings(tmp_path):
    (file := tmp_path / "settings.yaml").write_text("model: {attention: luong}")
    for given in ((None, ["model.attention=luong"]), (str(file), [])):
        with pytest.raises(InputError, match=r"model\.attention.*copy-aware.*input-feeding"):
            load_settings("tiny", *given)


def forms(attention):
    model = {"attention": attention, "prompt": "luong", "inputs": ["pos"]}
    return {"model": model, "model.attention": attention, "preset": "luong", "seed": None}


def test_only_the_attention_is_renamed_in_each_stored_form():
    assert migrated(forms("luong")) == migrated(forms("copy-aware")) == forms("copy-aware")
    assert for_digest(forms("copy-aware")) == for_digest(forms("luong")) == forms("luong")
    assert migrated(forms("dot")) == for_digest(forms("dot")) == forms("dot")

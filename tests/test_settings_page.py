"""docs/settings.md is what the settings classes say."""

from pipelines.settings import load_settings
from scripts.settings_page import PAGE, settings_page


def keys_of(values, model, prefix=""):
    for name, value in values.items():
        if hasattr(group := getattr(model, name), "model_dump"):
            yield from keys_of(value, group, f"{prefix}{name}.")
        else:
            yield prefix + name


def test_the_page_is_up_to_date():
    assert PAGE.read_text(encoding="utf-8") == settings_page(), "run `make docs`"


def test_each_key_has_one_row_under_its_whole_name():
    settings = load_settings()
    rows = [
        line.split("`")[1] for line in PAGE.read_text("utf-8").splitlines() if line[:3] == "| `"
    ]
    assert sorted(rows) == sorted(keys_of(settings.model_dump(), settings))
    assert {"seed", "data.body_column", "mrt.sharpness", "cluster.train.memory"} <= set(rows)

"""docs/settings.md is what the settings classes say."""

from pydantic import BaseModel

from pipelines.settings import load_settings
from scripts.settings_page import PAGE, settings_page


def keys_of(config, prefix=""):
    for name, value in config:
        if isinstance(value, BaseModel):
            yield from keys_of(value, f"{prefix}{name}.")
        else:
            yield prefix + name


def test_the_page_is_up_to_date():
    assert PAGE.read_text(encoding="utf-8") == settings_page(), "run `make docs`"


def test_each_key_has_one_row_under_its_whole_name():
    rows = [
        line.split("`")[1] for line in PAGE.read_text("utf-8").splitlines() if line[:3] == "| `"
    ]
    assert sorted(rows) == sorted(keys_of(load_settings()))
    assert {"seed", "data.body_column", "mrt.sharpness", "cluster.train.memory"} <= set(rows)

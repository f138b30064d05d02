import json
import sys

import pytest

from components.support.tool_check import find_missing_tools
from data_prep.config import DataConfig
from nhg_core.errors import InputError
from nhg_core.text import tokenise
from tests.annotators import remove_tools


def write_pairs(folder, source, headline):
    (folder / "train.article.txt").write_text(f"{source}\n", encoding="utf-8")
    (folder / "train.title.txt").write_text(f"{headline}\n", encoding="utf-8")
    return str(folder)


def test_graphs_are_lacking_until_the_input_brings_them(tmp_path, monkeypatch):
    remove_tools(monkeypatch)
    data = write_pairs(tmp_path, "the town sold its ferry .", "town sells ferry")
    wanted = DataConfig(annotate=["amr"], keep_unlabelled=True)
    actual = find_missing_tools(wanted, data, "")
    assert "NHG_AMR_PARSER" in actual.missing
    assert "make annotators" in actual.missing
    assert DataConfig.model_validate_json(actual.settings) == DataConfig(keep_unlabelled=True)
    (tmp_path / "train.amr.txt").write_text("(s / sell-01)\n")
    assert find_missing_tools(wanted, data, "") == (wanted.to_parameter(), "")


def test_chinese_words_are_lacking_without_their_segmenter(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "jieba", None)
    tokenise._segmenter.cache_clear()
    data = write_pairs(tmp_path, "小镇昨天卖掉了旧渡船。", "小镇卖渡船")
    actual = find_missing_tools(DataConfig(chinese_unit="words"), data, "")
    assert "jieba" in actual.missing
    assert json.loads(actual.settings)["chinese_unit"] == "characters"


def test_a_fault_in_the_input_is_no_lack(tmp_path):
    with pytest.raises(InputError, match="does not exist"):
        find_missing_tools(DataConfig(annotate=["amr"]), str(tmp_path / "none"), "")

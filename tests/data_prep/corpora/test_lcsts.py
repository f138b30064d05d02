import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from data_prep.config import DataConfig
from data_prep.inputs import open_source
from data_prep.prepare import prepare_corpus
from data_prep.readers.records import Article, Dropped
from nhg_core.errors import InputError
from nhg_core.text.config import TextConfig
from tests.data_prep.samples import lcsts_record, rows, write


def read(path, **settings):
    source = open_source(str(path), DataConfig(**settings))
    return source, list(source.read(source.input_shards[0]))


def test_three_parts_become_three_splits_without_overlap(tmp_path):
    training = [
        ("小城开图书馆", "甲<br>&乙>>>丙"),
        ("港口重开", "另一段文字"),  # a test summary
        ("另一个标题", "大桥今日通车"),  # a validation text
    ]
    write(
        tmp_path / "DATA/PART_I.txt", "".join(lcsts_record(n, *p) for n, p in enumerate(training))
    )
    write(tmp_path / "DATA/PART_II.txt", lcsts_record(0, "大桥通车", "大桥今日通车", 3))
    write(
        tmp_path / "DATA/PART_III.txt",
        lcsts_record(0, "港口重开", "港口周四重开", 5) + lcsts_record(1, "无关", "文字", 2),
    )
    manifest = prepare_corpus(str(tmp_path / "DATA"), str(tmp_path / "out"), DataConfig())

    assert manifest.counts.model_dump() == {
        "read": 6,
        "kept": {"train": 1, "validation": 1, "test": 1},
        "dropped": {"low_rating": 1, "test_overlap": 2},
    }
    assert manifest.text == TextConfig(
        language="zh", unit="characters", lowercase=False, mask_digits=False, sentences=None
    )
    assert rows(tmp_path / "out")[0]["source_written"].replace(" ", "") == "甲<br>&乙>>>丙"
    assert rows(tmp_path / "out", "test")[0]["headline_written"] == "港 口 重 开"


def test_words_are_an_option(tmp_path):
    pytest.importorskip("jieba")
    path = write(tmp_path / "PART_I.txt", lcsts_record(0, "图书馆免费开放", "记者获悉"))
    source, (article,) = read(path, chinese_unit="words")
    assert source.extract(article).headline == "图书馆 免费 开放"


def test_a_damaged_record_is_counted_with_its_line_and_a_cut_file_fails(tmp_path):
    whole = lcsts_record(0, "标题", "文字", 4)
    damaged = whole.replace("</summary>", "") + whole.replace(">4<", ">?<")
    path = write(
        tmp_path / "PART_III.txt", whole + damaged + lcsts_record(3, "长", "字" * 200_000, 4)
    )
    assert read(path)[1][1:] == [
        Dropped("malformed", f"{path}, line 10"),
        Dropped("malformed", f"{path}, line 19"),
        Dropped("too_large", f"{path}, line 28"),
    ]
    with pytest.raises(InputError, match=r"PART_III\.txt ends inside a record"):
        read(write(path, whole + whole[:-10]))


texts = st.text("<>&/ doc=小城，。\"'", min_size=1, max_size=20).map(str.strip)
texts = texts.filter(lambda text: text not in ("", "</doc>"))


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.tuples(texts, texts), min_size=1, max_size=5), st.sampled_from(["\n", "\r\n"]))
def test_unescaped_text_reads_back_as_it_is(tmp_path_factory, pairs, newline):
    content = "".join(lcsts_record(number, *pair) for number, pair in enumerate(pairs))
    path = write(tmp_path_factory.getbasetemp() / "PART_I.txt", content.replace("\n", newline))
    assert read(path)[1] == [Article(f"PART_I-{n}", *pair, "train") for n, pair in enumerate(pairs)]

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from data_prep.config import DataConfig
from data_prep.inputs import open_source
from data_prep.prepare import prepare_corpus
from nhg_core.errors import InputError
from tests.data_prep.samples import rows, write


def read(folder):
    source = open_source(str(folder), DataConfig())
    return source, [article for shard in source.input_shards for article in source.read(shard)]


def test_splits_order_and_rare_words_are_kept(tmp_path):
    files = {
        "train.article.txt": "zebra runs .\n\nrates hit #\u00a0#\\/# .\nowl sleeps .\n",
        "train.title.txt": "zebra\nlost\nrates <unk>\n\n",
        "test.article.txt": "UNK wins .\n\nzebra runs .\n\n",
        "test.title.txt": "UNK\nsilence\nzebra\n",
    }
    for name, content in files.items():
        write(tmp_path / "in" / name, content)
    manifest = prepare_corpus(str(tmp_path / "in"), str(tmp_path / "out"), DataConfig())

    def pairs(split):
        return [(row["source"], row["headline"]) for row in rows(tmp_path / "out", split)]

    assert pairs("train") == [("rates hit #\u00a0#\\/# .", "rates <unk>")]
    assert pairs("test") == [
        ("<unk> wins .", "<unk>"),
        ("<unk>", "silence"),
        ("zebra runs .", "zebra"),
    ]
    assert manifest.counts.dropped == {"no_headline": 1, "no_text": 1, "test_overlap": 1}


@pytest.mark.parametrize(
    ("sources", "headlines", "split"),
    [
        ("valid.article.filter.txt", "valid.title.filter.txt", "validation"),
        ("dev.src", "dev.tgt", "validation"),
        ("val.source", "val.target", "validation"),
        ("src-test.txt", "tgt-test.txt", "test"),
        ("train/articles.txt", "train/titles.txt", "train"),
        ("Giga/input.txt", "Giga/task1_ref0.txt", "test"),
        ("news.src", "news.tgt", None),
    ],
)
def test_the_usual_names_are_paired(tmp_path, sources, headlines, split):
    write(tmp_path / sources, "a b .\n"), write(tmp_path / headlines, "a\n")
    assert [article[1:4] for article in read(tmp_path)[1]] == [("a", "a b .", split)]


def test_raw_text_is_tokenised_and_chinese_is_segmented(tmp_path):
    write(tmp_path / "en/train.source", "Ann's mill, in Lyon, shut. It was old.\n")
    write(tmp_path / "en/train.target", "Mill shuts\n")
    write(tmp_path / "zh/train.src", "港口周四重开。\n"), write(tmp_path / "zh/train.tgt", "港口\n")
    source, (article,) = read(tmp_path / "en")
    assert source.extract(article).source == "Ann 's mill , in Lyon , shut ."
    source, (article,) = read(tmp_path / "zh")
    assert source.extract(article)[:2] == ("港 口 周 四 重 开 。", "港 口")


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"train.src": "a\nb\nc\n", "train.tgt": "a\n"}, r"train.tgt has 1 lines and .* has 3"),
        ({"test.src": "a\nb\nc\n", "test.tgt": "a\n \nc\n"}, r"test.tgt, line 2: .* empty"),
        ({"test.src": "a\n\nc\n", "test.tgt": "a\n\nc\n"}, r"test.tgt, line 2: .* empty"),
        ({"train.src": "a\n", "train.tgt": "a\n", "test.src": "a\n"}, "test.src has no file of"),
        ({"train.src": "a\n", "train.tgt": "a\n", "test.tgt": "a\n"}, "test.tgt has no file of"),
    ],
)
def test_files_that_do_not_line_up_are_named(tmp_path, files, message):
    for name, content in files.items():
        write(tmp_path / name, content)
    with pytest.raises(InputError, match=message):
        read(tmp_path)


lines = st.text("ab \u00a0\u2028\x0c\x85.", max_size=8).map(lambda text: f"x{text}x")


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.lists(st.tuples(lines, lines), min_size=1, max_size=6), st.sampled_from(["\n", "\r\n"]))
def test_only_a_newline_ends_a_line(tmp_path_factory, pairs, newline):
    folder = tmp_path_factory.getbasetemp() / "parallel"
    write(folder / "test.src", newline.join(source for source, _ in pairs))
    write(folder / "test.tgt", "".join(headline + newline for _, headline in pairs))
    assert [(article.body, article.headline) for article in read(folder)[1]] == pairs

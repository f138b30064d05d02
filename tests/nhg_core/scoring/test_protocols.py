import json
import re
from pathlib import Path

import pytest

from data_prep.config import DataConfig
from data_prep.prepare import prepare_corpus
from nhg_core import __version__, api
from nhg_core.corpus.reading import open_corpus
from nhg_core.scoring.corpus_scores import SystemScores
from nhg_core.scoring.protocols import PROTOCOLS, signature

DUC = PROTOCOLS["duc"]


def test_a_signature_names_the_method_and_the_test_set():
    fields = set(signature(DUC, [("a", "b"), ("c", "d"), ("e", "f")], split="test").split("|"))
    assert fields >= {"protocol:duc", "measure:recall", "stem:porter+wordnet-2.0"}
    assert fields >= {"split:test", "items:3", "refs:2", f"nhg:{__version__}"}


def test_test_sets_of_one_size_cannot_be_confused():
    sets = [[("a",), ("b",)], [("b",), ("a",)], [("a",), ("c",)], [("a b",), ("",)]]
    assert len({signature(DUC, references) for references in sets}) == len(sets)


def test_the_order_of_reference_files_and_outer_spaces_do_not_count():
    assert signature(DUC, [("a ", "b")]) == signature(DUC, [("b", "a")])


def checksum(scores):
    return re.search(r"checksum:(\w+)", scores["signature"])[1]


CHINESE = ["澜川新校 2020年启用", "新桥\u200b通车\u3000iPhone用户受益"]
ENGLISH = ["harn sells UNK ferry", "Calder  opens a <unk> school ."]


@pytest.mark.parametrize(
    ("references", "settings"),
    [(CHINESE, {}), (CHINESE, {"chinese_unit": "words"}), (ENGLISH, {"tokenized": True})],
    ids=["characters", "Chinese words", "English"],
)
def test_a_corpus_and_its_raw_references_give_one_checksum_and_one_score(
    references, settings, tmp_path
):
    (raw := tmp_path / "raw").mkdir()
    for split, lines in {
        "test": references,
        "train": [reference[:4] for reference in references],
    }.items():
        (raw / f"{split}.title.txt").write_text("\n".join(lines), encoding="utf-8")
        articles = "\n".join(f"{line} {line} ." for line in lines)
        (raw / f"{split}.article.txt").write_text(articles, encoding="utf-8")
    prepare_corpus(str(raw), str(tmp_path / "corpus"), DataConfig(**settings))
    with open_corpus(str(tmp_path / "corpus")) as corpus:
        items = corpus.evaluation_set("test")
    headlines = [line[:6] for line in references]
    of_corpus = SystemScores(headlines, items.references, items.protocol).summary()
    assert of_corpus == api.score(headlines, references, protocol=items.protocol)


@pytest.mark.parametrize(
    ("protocol", "one", "other"),
    [("gigaword", "up 5", "up #"), ("duc", "a b", "a  b"), ("lcsts", "新A", "新a")],
)
def test_spellings_that_can_score_differently_have_different_checksums(protocol, one, other):
    assert signature(PROTOCOLS[protocol], [(one,)]) != signature(PROTOCOLS[protocol], [(other,)])


def test_a_stored_runs_checksum_still_matches_its_references():
    run = Path(__file__).parents[2] / "stored" / "run-1"
    examples = (run / "analysis" / "test.jsonl").read_text(encoding="utf-8").splitlines()
    references = [json.loads(line)["references"] for line in examples]
    stored = json.loads((run / "metrics.json").read_bytes())["systems"]["lead"]["test"]
    scores = api.score([""] * len(references), references, protocol="gigaword")
    assert checksum(scores) == checksum(stored)

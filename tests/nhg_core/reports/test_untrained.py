"""The run folder of a system that follows rules."""

import json

from nhg_core.evaluation.headline_folder import HEADLINES, write_lines
from nhg_core.models.format import MODEL
from nhg_core.reports.run_folder import SystemFolders, write_run
from nhg_core.reports.terminal import summary_text
from tests.toy import stories, write_corpus


def test_the_report_and_the_terminal_say_that_nothing_was_trained(tmp_path):
    pairs = stories(6)
    corpus = write_corpus(tmp_path / "corpus", train=pairs[:2], validation=pairs[2:])
    model, headlines, out = (str(tmp_path / name) for name in ("model", "headlines", "run"))
    with MODEL.publishing(model) as folder:
        origin = {"parameters": 0, "steps": 0, "history": [{"step": 0, "loss": None}]}
        MODEL.write_manifest(folder, {"origin": origin})
    with HEADLINES.publishing(headlines) as folder:
        write_lines(folder / "validation.txt", [it.lower() for _, it in pairs[2:]])
        HEADLINES.write_manifest(folder, {"sets": ["validation"]})
    stages = dict.fromkeys(("mle", "mrt"), SystemFolders(model, headlines))
    report = write_run(corpus, stages, headlines, "toys", out).report

    terminal = summary_text(json.loads((tmp_path / "run" / "metrics.json").read_text()))
    for text in (report, terminal):
        assert "Nothing was trained" in text
        for claim in (
            "matched length",
            "Learning curves",
            "is trained by",
            "changes from",
            "keeps the",
        ):
            assert claim not in text
    assert report.count("</span> copy map") == 4

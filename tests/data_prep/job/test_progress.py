"""The progress of a job whose steps are called one at a time, ten minutes apart."""

from itertools import count

from data_prep import prepare as preparing
from data_prep.config import DataConfig
from data_prep.job import extraction
from data_prep.job.progress import JobProgress
from data_prep.scratch import Scratch
from tests.data_prep.steps import run_steps
from tests.toy import stories


def test_each_stage_says_what_is_done_and_the_time_left(tmp_path, monkeypatch):
    rows = "".join(f"{headline}\t{text}\n" for text, headline in stories(200))
    (source := tmp_path / "news.tsv").write_text(f"title\tbody\n{rows}")
    lines, clock, put = [], count(0, 600), Scratch.put

    def watched(job, options):
        progress = JobProgress(job)

        def put_and_look(scratch, name, content):
            put(scratch, name, content)
            if name.startswith(("articles/", "keys/", "written/")):
                lines.append(progress.line(next(clock)))

        monkeypatch.setattr(Scratch, "put", put_and_look)
        run_steps(job, options)

    monkeypatch.setattr(preparing, "run_job", watched)
    monkeypatch.setattr(extraction, "BATCH_RECORDS", 50)
    preparing.prepare_corpus(str(source), str(tmp_path / "corpus"), DataConfig(), holdout=True)
    assert lines[3:] == [
        "read 0 of 1 inputs (4 batches so far)",
        "tokenised 1 of 4 batches",
        "tokenised 2 of 4 batches, about 20 min left of that",
        "tokenised 3 of 4 batches, about 10 min left of that",
        "choosing splits, and dropping duplicates",
        "wrote 1 of 3 files",
        "wrote 2 of 3 files, about 10 min left of that",
        "wrote 3 of 3 files",
    ]

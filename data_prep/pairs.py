"""Turn an archive of articles, or parallel files of sources and headlines, into a corpus folder."""

from data_prep.cli import run_command

_FLAGS = [
    "headline_column",
    "body_column",
    "date_column",
    "section_column",
    "weight_column",
    "rejected_column",
    "amr_column",
    "sentences",
    "language",
    "chinese_unit",
    "tokenized",
    "split_by",
]

if __name__ == "__main__":
    run_command("pairs", __doc__, _FLAGS)

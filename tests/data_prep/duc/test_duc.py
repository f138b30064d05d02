import shutil

import pytest

from data_prep.duc.__main__ import write_line_files
from data_prep.duc.overlap import DucOverlap
from data_prep.duc.reading import DucDocument, input_line, read_duc
from nhg_core.errors import InputError
from tests.data_prep.samples import SHARED, needs_real_data, write, write_duc_lines

DOCS_2003 = "DUC2003_Summarization_Documents/duc2003_testdata/task1/docs.without.headlines"
DOCS_2004 = "DUC2004_Summarization_Documents/duc2004_testdata/tasks1and2/duc2004_tasks1and2_docs"
OPENING = "the harbor of oslo reopened on thursday after 7 days of storms , port officials said ."


@pytest.fixture
def nist(tmp_path):
    folder = tmp_path / "nist"
    write(
        folder / DOCS_2003 / "d100a/XIE19990101.0001",
        "<DOC>\n<BODY>\n<TEXT>\n<P>\nOSLO (AP) -- The harbor reopened. &QL;\n</P>\n"
        "<P>\nFerries ran.\n</P>\n</TEXT>\n</BODY>\n</DOC>\n",
    )
    for number in (2, 1):
        text = f"<DOC>\n<TEXT>\nStory {number} is\nshort.\n</TEXT>\n</DOC>\n"
        write(folder / DOCS_2004 / f"docs/d30001t/APW19981001.000{number}", text)
    for writer in "DCBA":
        models = folder / "detagged.duc2003.abstracts/models"
        write(models / f"D100.P.10.A.{writer}.XIE19990101.0001.html", f" Harbor {writer} ")
        write(models / f"D100.M.100.A.{writer}.html", "A longer abstract")
        for number in (1, 2):
            name = f"D30001.P.10.T.{writer}.APW19981001.000{number}"
            write(folder / "duc2004_results/ROUGE/eval/models/1" / name, f"{number}{writer}\n")
    write(folder / "duc2004_results/ROUGE/eval/peers/1/D30001.P.10.T.E.APW19981001.0001", "peer")
    return folder


def test_nists_folders_give_inputs_with_their_four_summaries(nist):
    duc = read_duc(str(nist))
    assert duc.sets["duc2003"] == [
        DucDocument(
            "XIE19990101.0001",
            "the harbor reopened , ferries ran .",
            ("Harbor A", "Harbor B", "Harbor C", "Harbor D"),
        )
    ]
    assert [document[1:3] for document in duc.sets["duc2004"]] == [
        ("story 1 is short .", ("1A", "1B", "1C", "1D")),
        ("story 2 is short .", ("2A", "2B", "2C", "2D")),
    ]


def test_nists_folders_may_stay_packed(nist, tmp_path):
    packed = shutil.make_archive(str(tmp_path / "nist"), "gztar", nist)
    assert read_duc(packed) == read_duc(str(nist))


def test_line_files_written_from_nists_folders_read_back_alike(nist, tmp_path):
    write_line_files(str(nist), str(tmp_path / "lines"))
    raw, lines = (read_duc(str(folder)).documents for folder in (nist, tmp_path / "lines"))
    assert [document[1:3] for document in lines] == [document[1:3] for document in raw]


def test_a_long_first_sentence_stands_alone():
    assert input_line(f"{'Word ' * 30}ends. Another.", 2004) == f"{'word ' * 30}ends ."


def test_line_files_that_do_not_line_up_are_named(tmp_path):
    folder = write_duc_lines(tmp_path, ["one .", "two ."])
    write(folder / "duc2004/task1_ref2.txt", "\nsecond\n")
    with pytest.raises(InputError, match=r"task1_ref2\.txt, line 1: the reference is empty"):
        read_duc(str(folder))
    write(folder / "duc2004/task1_ref2.txt", "first\n")
    with pytest.raises(InputError, match=r"task1_ref2\.txt has 1 lines"):
        read_duc(str(folder))


@pytest.mark.parametrize(
    ("document_id", "source", "reason"),
    [
        ("XIN_ENG_19990101.0001", "anything .", "duc_id"),
        ("XIN_ENG_19990101.0002", "anything .", None),
        ("1", OPENING.replace("7", "#"), "duc_text"),
        ("1", OPENING.replace("oslo", "<unk>"), "duc_text"),
        ("1", f"oslo -lrb- ap -rrb- -- {OPENING} ferries ran on time all day .", "duc_text"),
        ("1", "the harbor of oslo reopened on thursday .", "duc_text"),  # DUC joins short sentences
        ("1", "the harbor of bergen stayed shut for repairs , port officials said .", None),
        ("1", "port officials said .", None),
    ],
)
def test_documents_are_found_by_id_and_by_nearly_equal_text(document_id, source, reason):
    overlap = DucOverlap([DucDocument("XIE19990101.0001", OPENING, ())])
    assert overlap.match(document_id, source) == reason


@needs_real_data
def test_raw_documents_give_the_released_inputs():
    raw = read_duc(str(SHARED / "raw/duc/duc2004_task1_docs.tar.gz")).documents
    released = (SHARED / "duc/duc2004/input.txt").read_text().splitlines()
    made = {document.source for document in raw}
    assert len(raw) == len(released) == 500
    assert sum(line.strip() in made for line in released) >= 475

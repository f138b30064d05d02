"""A filled-in spreadsheet is read by its columns' names, and no row of it is skipped."""

import pytest

from data_prep.readers.sheets import Sheet, read_sheets
from nhg_core.errors import InputError
from tests.data_prep.readers.test_bodies import as_xlsx
from tests.data_prep.samples import write


def read(tmp_path, content, encoding=None):
    file = str(write(tmp_path / "sheet", content))
    return read_sheets(file, lambda cells: {"id", "label"} <= set(cells), encoding)


def test_the_header_is_found_below_titles_with_its_delimiter(tmp_path):
    sheets = read(tmp_path, "Labels, May\n\nid;label\n7;плохо, да\n".encode("cp1251"), "cp1251")
    assert sheets == [Sheet(["id", "label"], [(f"{tmp_path}/sheet, line 4", ["7", "плохо, да"])])]


def test_joined_files_are_read_each_under_its_own_header(tmp_path):
    sheets = read(tmp_path, "id,label\n1,good\nlabel,id\nbad,2\n")
    rows = [dict(zip(header, cells, strict=True)) for header, rows in sheets for _, cells in rows]
    assert rows == [{"id": "1", "label": "good"}, {"id": "2", "label": "bad"}]


def test_a_workbook_keeps_its_error_cells_and_loses_its_notes(tmp_path):
    [sheet] = read(tmp_path, as_xlsx([["Notes"]], [["id", "label"], [], [7, "#NAME?"]]))
    assert sheet.rows[-1] == (f"{tmp_path}/sheet, sheet Sheet2, row 3", ["7", "#NAME?"])


def test_a_file_without_the_header_has_no_sheets(tmp_path):
    assert read(tmp_path, "id,note\n1,good\n") == []


def test_a_malformed_row_is_refused_at_its_line(tmp_path):
    with pytest.raises(InputError, match="line 3: a quote is left open"):
        read(tmp_path, 'id,label\n1,good\n2,"bad\n3,good\n')

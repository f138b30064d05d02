"""Weights as people save them."""

import pytest

from data_prep.readers.weights import WeightColumn
from nhg_core.errors import InputError


def read(cells, **format):
    column = WeightColumn(**format)
    column.survey(cells)
    return [column.weight(cell, "a.csv, line 2") for cell in cells]


@pytest.mark.parametrize(
    ("cell", "weight"),
    [
        *((cell, "1234.0") for cell in (1234, 1234.0, "1234", "1,234", "1\u202f234", "1'234")),
        *((cell, "1234.5") for cell in ("1,234.5", "1.234,5", "1234,5", "1.2345E+03")),
        *((cell, "0.125") for cell in ("12.5%", "12,5 %", ".125", "0,125")),
        *((cell, "") for cell in ("", " ", None, float("nan"), "N/A", "-")),
        *[(" 3 ", "3.0"), ("３", "3.0"), ("1e3", "1000.0"), ("-0", "0.0"), (1.234, "1.234")],
        *[("1.234%", "0.01234"), ("12,34,567", "1234567.0"), ("1.234.567", "1234567.0")],
    ],
)
def test_a_weight_is_read_in_its_usual_forms(cell, weight):
    assert read([cell]) == [weight]


def test_the_column_tells_which_mark_is_the_decimal_one():
    assert read(["1.234", "2.5"]) == ["1.234", "2.5"]
    assert read(["1.234", "1,234", "2,5"]) == ["1234.0", "1.234", "2.5"]
    assert read(["1.234"], is_sheet=True) == ["1.234"]


@pytest.mark.parametrize(
    ("cells", "delimiter"), [(["1.234", "7"], ","), (["1,234"], ";"), (["1,234", "1.5", "1,5"], "")]
)
def test_a_weight_that_could_be_two_numbers_is_refused(cells, delimiter):
    with pytest.raises(InputError, match=r"a.csv, line 2: .* could be 1.234 or 1234"):
        read(cells, delimiter=delimiter)


@pytest.mark.parametrize("cell", ["-3", "\u22123", "NaN", "inf", "1e999", "many", True, "1,2,3"])
def test_what_is_no_weight_says_why(cell):
    with pytest.raises(ValueError, match=r"is negative|is not a number"):
        read([cell])

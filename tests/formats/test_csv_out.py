import csv
import io

import numpy as np
import pytest

from nirstream.formats.csv_out import write_csv


def written(*cells):
    stream = io.StringIO(newline="")
    write_csv(stream, ["header"], [cells])
    return list(csv.reader(io.StringIO(stream.getvalue(), newline="")))[1]


@pytest.mark.parametrize("text", ["=1+1", "+A1", "-A1", "@SUM(A1)", " =1", "\tx", "-1+2"])
def test_text_that_would_run_as_a_formula_stays_text(text):
    assert written(text) == ["'" + text]


def test_numbers_stay_numbers_with_every_digit():
    cells = written(-0.1 - 0.2, np.float64(1e-9), -3, np.int64(4), "-2.5")
    assert cells == ["-0.30000000000000004", "1e-9", "-3", "4", "-2.5"]


def test_what_is_unknown_is_empty():
    assert written(None, np.nan, True) == ["", "", "true"]


def test_separators_quotes_and_line_breaks_stay_in_their_cell():
    assert written('a,"b"', "c\r\nd", "e;=f") == ['a,"b"', "c\r\nd", "e;=f"]


def test_control_codes_reach_no_terminal():
    write_csv(text := io.StringIO(), ["id"], [["a\x1b[2Jb\x00c\x9bd"]])
    assert text.getvalue() == "id\na\\x1b[2Jb\\x00c\\x9bd\n"

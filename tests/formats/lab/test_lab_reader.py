from datetime import UTC, date, datetime, time

import openpyxl
import pytest

from nirstream.errors import InputError
from nirstream.formats.lab.reader import read_lab_table
from nirstream.formats.lab.records import LabAnalyte, LabRow

# 14:30 in Berlin.
TAKEN = datetime(2027, 1, 13, 13, 30, tzinfo=UTC).timestamp()


@pytest.fixture
def read(tmp_path):
    def read(text, zone="Europe/Berlin", **options):
        (tmp_path / "lab.csv").write_text(text)
        return read_lab_table(
            tmp_path / "lab.csv", [LabAnalyte("fat"), LabAnalyte("water")], zone, **options
        )

    return read


def taken_at(*cells):
    return "id;sampled;fat\n" + "".join(f"S{n};{cell};1\n" for n, cell in enumerate(cells))


def test_reads_a_lims_export_and_reports_what_is_no_value(read):
    lab = read(
        "LIMS export\n\nSample No.;Received;Sampling date;Sampling time;FAT [%];Water\n"
        "S1;14.01.2027 09:00;13.01.2027;14:30;22,5;<0,1\n"
        "S2;14.01.2027 09:00;soon;;NA;\n"
    )
    assert lab.rows == (LabRow(4, "S1", TAKEN, 60, None, {"fat": 22.5}),)
    assert "'NA' in row 5" in lab.notes[0]
    assert "'<0,1' in row 4" in lab.notes[1]


@pytest.mark.parametrize(
    "cell",
    [
        "2027-01-13 14:30",
        "2027-01-13T13:30:00.000Z",
        "2027-01-13 08:30:00-05:00",
        "2027/1/13 14:30:00",
        "13/01/2027 14:30",
        "1/13/2027 2:30 PM",
        "13.01.2027, 14.30",
        "13-Jan-27 14:30",
        "January 13, 2027 2:30pm",
        "46400.6041666667",
        f"{TAKEN:.0f}",
    ],
)
def test_a_time_may_be_written_many_ways(read, cell):
    assert read(taken_at(cell)).rows[0].time == TAKEN


def test_another_row_or_the_option_settles_day_and_month(read):
    february = datetime(2027, 2, 1, tzinfo=UTC).timestamp()
    assert read(taken_at("01/02/2027 01:00", "13/02/2027 01:00")).rows[0].time == february
    assert read(taken_at("02/01/2027 01:00", "02/13/2027 01:00")).rows[0].time == february
    assert read(taken_at("02/01/27 01:00"), date_order="mdy").rows[0].time == february


@pytest.mark.parametrize(
    ("cell", "message"),
    [
        ("01/02/2027 08:00", "could have its day or its month first"),
        ("13/01/27 08:00", "two-digit year"),
        ("2027-10-31 02:30", r"came twice in Europe/Berlin.* 2027-10-31 02:30:00\+02:00"),
        ("2027-03-28 02:30", "does not exist in Europe/Berlin"),
        ("2027-02-30 08:00", "is not a date"),
        ("1927-02-03 08:00", "is not a date from 2000"),
        ("yesterday", "is not a date"),
    ],
)
def test_a_doubtful_time_is_named_with_its_row(read, cell, message):
    with pytest.raises(InputError, match=f"row 3, column sampled: .*{message}"):
        read(taken_at("2027-01-13 14:30", cell))


def test_a_local_time_needs_a_zone(read):
    with pytest.raises(InputError, match="no time_zone is set"):
        read(taken_at("2027-01-13 14:30"), zone=None)


def test_a_date_alone_is_not_taken_for_midnight(read):
    lab = read(taken_at("2027-01-13"))
    assert (lab.rows[0].sample_id, lab.rows[0].time) == ("S0", None)
    assert "paired by id alone: row 2" in lab.notes[-1]
    with pytest.raises(InputError, match="row 2 has neither"):
        read("date,fat\n2027-01-13,1\n")


def test_columns_with_other_names_are_given_by_option(read):
    text = "Lot,Tag,Um,fat\nL1,2027-01-13,14:30,1\n"
    with pytest.raises(InputError, match="--id-column"):
        read(text)
    lab = read(text, id_column="lot", date_column="tag", time_column="um")
    assert lab.rows == (LabRow(2, "L1", TAKEN, 60, None, {"fat": 1}),)


@pytest.mark.parametrize(
    ("header", "cells"),
    [
        (["Time"], [["2027-01-13T14:30"], ["2027-01-14T00:00"]]),
        (["Date", "Time"], [[date(2027, 1, 13), time(14, 30)], [date(2027, 1, 14), time(0)]]),
    ],
)
def test_reads_a_workbooks_date_cells_even_at_midnight(tmp_path, header, cells):
    book = openpyxl.Workbook()
    book.active.append([*header, "fat"])
    for row in cells:
        book.active.append([*(datetime.fromisoformat(c) if type(c) is str else c for c in row), 1])
    book.save(tmp_path / "lab.xlsx")
    rows = read_lab_table(tmp_path / "lab.xlsx", [LabAnalyte("fat")], "Europe/Berlin").rows
    assert [row.time for row in rows] == [TAKEN, TAKEN + 9.5 * 3600]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("id,Fat (g/kg)\nA,20\n", "is in g/kg, but"),
        ("id,Fat (% w/w)\nA,4.7\nA,9.9\n", "rows 2 and 3"),
    ],
)
def test_another_unit_or_two_values_for_one_sample_are_not_guessed_at(tmp_path, text, cause):
    (tmp_path / "lims.csv").write_text(text)
    with pytest.raises(InputError, match=cause):
        read_lab_table(tmp_path / "lims.csv", [LabAnalyte("fat", "%")], None)


def test_rare_symbols_in_utf_8_need_no_byte_order_mark(tmp_path):
    (tmp_path / "lims.csv").write_text("id,H₂O\nS№1,2\n", encoding="utf-8")
    [row] = read_lab_table(tmp_path / "lims.csv", [LabAnalyte("H₂O")], None).rows
    assert (row.sample_id, row.values) == ("S№1", {"H₂O": 2})

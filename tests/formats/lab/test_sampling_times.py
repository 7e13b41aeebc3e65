from datetime import UTC, date, datetime, time

import openpyxl
import pytest

from nirstream.errors import InputError
from nirstream.formats.lab.records import LabRow

# 14:30 in Berlin.
TAKEN = datetime(2027, 1, 13, 13, 30, tzinfo=UTC).timestamp()
HOUR = 3600
MIDNIGHT = TAKEN - 14.5 * HOUR


def taken_at(*cells):
    return "id;sampled;fat\n" + "".join(f"S{n};{cell};1\n" for n, cell in enumerate(cells))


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
        "13. Jän. 2027 14:30",
        "13 janv. 2027 14:30",
        "20270113143000",
        "20270113T133000Z",
        "2027-01-13 14:30 CET",
        "2027-01-13 14:30 MEZ",
        "2027-01-13 8:30 AM (EST)",
        "2027-01-13 15:30 GMT+2",
        "2027-01-13 22:30 Asia/Tokyo",
        "2027-01-13T14:30+01:00[Europe/Berlin]",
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
        ("2027-07-13 14:30 CET", "CET is not in force on 2027-07-13"),
        ("2027-01-13 14:30 IST", "IST could be several zones"),
        ("2027-01-13 14:30 Europe/Atlantis", "is not a time zone"),
        ("2027-01-13 06:00-14:00", "could be a period"),
        ("2027-01-13 06:00-10:00", "could be a period"),
        ("13 jui 2027 14:30", "is not a date"),
        ("yesterday", "is not a date"),
    ],
)
def test_a_doubtful_time_is_named_with_its_row(read, cell, message):
    with pytest.raises(InputError, match=f"row 3, column sampled: .*{message}"):
        read(taken_at("2027-01-13 14:30", cell))


def test_a_local_time_needs_a_zone(read):
    with pytest.raises(InputError, match="no time_zone is set"):
        read(taken_at("2027-01-13 14:30"), zone=None)


@pytest.mark.parametrize(
    ("cell", "precision_s"),
    [
        ("2027-01-13 14:30:07", 0),
        ("2027-01-13 14:30:00.5", 0),
        ("2027-01-13 14:30:00", 60),
        ("2027-01-13 14:30", 60),
        ("2027-01-13", 24 * HOUR),
        ("2027-03-28", 23 * HOUR),
        ("2027-10-31", 25 * HOUR),
    ],
)
def test_a_time_is_as_precise_as_it_is_written(read, cell, precision_s):
    assert read(taken_at(cell)).rows[0].precision_s == precision_s


def test_a_date_alone_is_its_local_day_and_needs_an_id(read):
    assert read(taken_at("2027-01-13")).rows[0].time == MIDNIGHT
    assert read(taken_at("2027-01-13"), zone=None).rows[0].time is None
    assert read(taken_at("2027-09-05"), zone="America/Santiago").rows[0].precision_s == 23 * HOUR
    with pytest.raises(InputError, match="row 2 has neither"):
        read("date,fat\n2027-01-13,1\n")


def test_a_column_of_nothing_but_midnights_holds_dates(read):
    dates = read(taken_at("2027-01-13 00:00:00.000", "2027-01-14 00:00:00.000"))
    assert (dates.rows[0].time, dates.rows[0].precision_s) == (MIDNIGHT, 24 * HOUR)
    assert read(taken_at("2027-01-13 00:00", "2027-01-13 08:00")).rows[0].precision_s == 60


@pytest.mark.parametrize(
    ("header", "cells"),
    [
        ("Sampled (UTC)", "2027-01-13 13:30"),
        ("sampled_utc", "2027-01-13 13:30"),
        ("SampledUtc", "2027-01-13 13:30"),
        ("UTC time", "2027-01-13 13:30"),
        ("Sampled [UTC+2]", "2027-01-13 15:30"),
        ("Sampled (-05:00)", "2027-01-13 08:30"),
        ("Sampled (America/New_York)", "2027-01-13 08:30"),
        ("Sampled (local time)", "2027-01-13 14:30"),
        ("Local time;Local", "2027-01-13 14:30;Tank 2"),
        ("Time (est.)", "2027-01-13 14:30"),
        ("Sampled (CET/CEST)", "2027-01-13 14:30"),
        ("Sampled (UTC)", "2027-01-13 14:30+01:00"),
        ("Date (UTC);Time", "2027-01-13;13:30"),
        ("Date;Time (GMT)", "2027-01-13;13:30"),
        ("Date;Time", "2027-01-13;15:30 EET"),
        ("Sampled;Time zone", "2027-01-13 13:30;UTC"),
        ("Sampled;Zone", "2027-01-13 14:30;West"),
        ("Date (dd/mm/yy);Time (hh:mm)", "13/01/27;14:30"),
        ("Probenahmedatum;Uhrzeit;Eingangsdatum", "13.01.2027;14:30 Uhr;14.01.2027"),
        ("Date de prélèvement;Heure", "13/01/2027;14h30"),
        ("LOGIN_DATE;SAMPLED_DATE", "14-JAN-2027 09:00:00;13-JAN-2027 14:30:00"),
    ],
)
def test_the_time_is_found_with_its_zone(read, header, cells):
    assert read(f"id;{header};fat\nS1;{cells};1\n").rows[0].time == TAKEN


@pytest.mark.parametrize(
    "text",
    ["Time zone: UTC\nid,Sampled,fat\n", "id,Sampled,fat\n,UTC,%\n", "id,Sampled,fat\n,(UTC),\n"],
)
def test_a_zone_counts_above_or_below_the_header(read, text):
    assert read(text + "S1,2027-01-13 13:30,1\n").rows[0].time == TAKEN


def test_an_abbreviation_counts_if_it_has_one_meaning_or_is_the_lines(read):
    assert read(taken_at("2027-01-13 07:30 CST"), zone="America/Chicago").rows[0].time == TAKEN
    assert read(taken_at("2027-01-13 21:30 CST"), zone="Asia/Shanghai").rows[0].time == TAKEN
    first, second = read(taken_at("2027-10-31 02:30 CEST", "2027-10-31 02:30 CET")).rows
    assert second.time - first.time == HOUR


@pytest.mark.parametrize(
    ("header", "cells"),
    [
        ("Start;End", "2027-01-13 14:30;2027-01-14 02:30"),
        ("Date;From;To", "2027-01-13;14:30;02:30"),
        ("Start date;Start time;End date;End time", "2027-01-13;14:30;2027-01-14;02:30"),
        ("Sampled;Sampled until", "2027-01-13 14:30;2027-01-14 02:30"),
        ("Probenahme von;Probenahme bis", "13.01.2027 14:30;14.01.2027 02:30"),
        ("Sampling start (UTC);Sampling end", "2027-01-13 13:30;2027-01-14 01:30"),
    ],
)
def test_a_composite_sample_has_an_end(read, header, cells):
    [row] = read(f"id;{header};fat\nS1;{cells};1\n").rows
    assert (row.time, row.end) == (TAKEN, TAKEN + 12 * HOUR)


def test_an_end_may_be_a_whole_day_or_missing_or_named(read):
    text = "id;from;to;fat\nA;2027-01-13;2027-01-13;1\nB;2027-01-13 14:30;2027-01-13 24:00;1\n"
    ends = [row.end for row in read(text + "C;2027-01-13 14:30;;1\n").rows]
    assert ends == [MIDNIGHT + 24 * HOUR, MIDNIGHT + 24 * HOUR, None]
    text = "id;Sampled;Emptied;fat\nA;2027-01-13 14:30;2027-01-13 15:30;1\n"
    assert read(text, end_column="emptied").rows[0].end == TAKEN + HOUR
    with pytest.raises(InputError, match="row 2, column End: the sample ends before it starts"):
        read("id;Start;End;fat\nA;2027-01-13 14:30;2027-01-12 15:30;1\n")


@pytest.mark.parametrize("cells", ["T1;T2", "2027-01-14 09:00;2027-01-14 11:00"])
def test_tanks_and_the_times_of_the_analysis_make_no_composite(read, cells):
    lab = read(f"id;Sampled;From;To;fat\nS1;2027-01-13 14:30;{cells};1\n")
    assert (lab.rows[0].time, lab.rows[0].end) == (TAKEN, None)
    assert ("no time is taken from From, To" in lab.notes[-1]) == (":" in cells)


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
def test_reads_a_workbooks_date_cells_even_at_midnight(read, tmp_path, header, cells):
    book = openpyxl.Workbook()
    book.active.append([*header, "fat"])
    for row in cells:
        book.active.append([*(datetime.fromisoformat(c) if type(c) is str else c for c in row), 1])
    book.save(tmp_path / "lab.xlsx")
    rows = read(tmp_path / "lab.xlsx").rows
    assert [row.time for row in rows] == [TAKEN, TAKEN + 9.5 * 3600]

"""A table as people save it reads like a clean one, or is refused with the cause."""

import gzip
import re
from pathlib import Path

import numpy as np
import pytest

from nirstream.errors import InputError
from nirstream.formats.files import open_grid
from nirstream.formats.table import read_table

CASES = Path(__file__).parent / "cases"
CLEAN = """\
sample_id,fat,1100,1102.5,1104,1106
a1,22.5,0.5,0.25,-0.125,2.617
b2,8.25,0.30793740000000003,1e-3,0.75,1
c3,40,0.1,0.7,0.2,0.9
"""
SPECTRA = [[0.5, 0.25, -0.125, 2.617], [0.30793740000000003, 1e-3, 0.75, 1], [0.1, 0.7, 0.2, 0.9]]
HEADER, *ROWS = CLEAN.splitlines(keepends=True)
GERMAN = CLEAN.replace(",", ";").replace(".", ",")


def each_cell(change):
    return "".join(",".join(map(change, line.split(","))) + "\n" for line in CLEAN.splitlines())


def labelled(pattern):
    return re.sub(r"(11[\d.]+)", pattern, HEADER) + "".join(ROWS)


def columns_in(order):
    return "".join(",".join(np.take(row.split(","), order)) + "\n" for row in CLEAN.splitlines())


FORMS = {
    "clean": CLEAN,
    "windows line ends": CLEAN.replace("\n", "\r\n"),
    "old mac line ends": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "tabs": CLEAN.replace(",", "\t"),
    "spaces": CLEAN.replace(",", "  "),
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": GERMAN,
    "quoted decimal commas": each_cell(lambda cell: '"' + cell.replace(".", ",") + '"'),
    "quoted ids": re.sub(r"(?m)^(\w+)", r'"\1"', CLEAN),
    "padded cells": each_cell(" {} ".format),
    "no leading zero": re.sub(r"\b0\.", ".", CLEAN),
    "typographic minus": CLEAN.replace("-0", "\N{MINUS SIGN}0"),
    "separator line": "sep=;\n" + GERMAN,
    "title": "Export of 2 January, line 3\n\n" + CLEAN,
    "details": "Operator:,Kim\nScans,32\n,,,,,\n" + CLEAN,
    "group names": "Sample,Lab,Absorbance,Absorbance,Absorbance,Absorbance\n" + CLEAN,
    "units": HEADER + ",%,AU,AU,AU,AU\n" + "".join(ROWS),
    "types": HEADER + "str,float64,float64,float64,float64,float64\n" + "".join(ROWS),
    "labels": HEADER + "meta,class,c,c,c,c\n" + "".join(ROWS),
    "names below the axis": ",,1100,1102.5,1104,1106\nsample_id,fat,,,,\n" + "".join(ROWS),
    "names above the axis": "sample_id,fat,,,,\n,,1100,1102.5,1104,1106\n" + "".join(ROWS),
    "pandas' index": f",{HEADER}" + "".join(f"{n},{row}" for n, row in enumerate(ROWS)),
    "row counter": f"ID,{HEADER}" + "".join(f"{n},{row}" for n, row in enumerate(ROWS, 1)),
    "R's row names": labelled(r"X\1").removeprefix("sample_id,").replace(",", "\t"),
    "R's quoted row names": re.sub(r"([a-z]\w+)", r'"\1"', CLEAN.removeprefix("sample_id,")),
    "spaces and decimal commas": GERMAN.replace(";", " "),
    "thousands commas": labelled(r'"\1"').replace('"11', '"1,1'),
    "thousands points": GERMAN.replace(";11", ";1.1"),
    "thousands spaces": GERMAN.replace(";11", ";1\N{NARROW NO-BREAK SPACE}1"),
    "end of file mark": CLEAN + "\x1a",
    "blank rows": CLEAN.replace("\nb2", "\n\n  \n,,,,,\nb2") + "\n\n",
    "header again": HEADER + ROWS[0] + HEADER + "".join(ROWS[1:]),
    "files joined end to end": "\ufeff" + HEADER + ROWS[0] + "\ufeff" + HEADER + "".join(ROWS[1:]),
    "a laser's wavelength": "".join(
        line.replace(",", ",785,", 1) for line in CLEAN.splitlines(True)
    ).replace("785", "wavelength", 1),
    "totals": CLEAN + "Total,70.75,0.9,0.95,0.8,4.5\n",
    "footer": CLEAN + "End of export\n",
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "unit in headers": labelled(r"\1 nm"),
    "wavenumbers": labelled("\\1 cm\u207b\u00b9").encode("utf-8-sig"),
    "full-width digits": CLEAN.replace("4", "\uff14"),
    "R's headers": labelled(r"X\1"),
    "capitals": CLEAN.replace("sample_id,fat", "Sample ID,FAT (%)"),
    "values last": columns_in([0, 2, 3, 4, 5, 1]),
    "id last": columns_in([2, 3, 4, 5, 1, 0]),
    "channels out of order": columns_in([0, 1, 4, 5, 2, 3]),
    "sideways": "".join(
        ",".join(column) + "\n"
        for column in zip(*(r.split(",") for r in CLEAN.split()), strict=True)
    ).replace("sample_id", "Wavelength (nm)"),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "gzip": gzip.compress(CLEAN.encode(), mtime=0),
}


@pytest.mark.parametrize("form", FORMS)
def test_reads_like_the_clean_table(read, form):
    table = read(FORMS[form])
    assert list(table.ids) == ["a1", "b2", "c3"]
    assert table.axis.tolist() == [1100, 1102.5, 1104, 1106]
    assert table.spectra.tolist() == SPECTRA
    assert table.numbers("fat").tolist() == [22.5, 8.25, 40]


@pytest.mark.parametrize(
    ("encoding", "name"),
    [
        ("utf-8", "Größe 试样"),
        ("cp1252", "Käse Müller"),
        ("cp1252", "Blé séché"),
        ("utf-16", "Пшеница"),
    ],
)
def test_ids_survive_their_encoding(read, encoding, name):
    table = read(GERMAN.replace("b2", name).encode(encoding))
    assert table.ids[1] == name
    assert table.spectra.tolist() == SPECTRA


@pytest.mark.parametrize(
    ("encoding", "name"),
    [("cp1251", "Пшеница"), ("cp1250", "Łódź"), ("gbk", "试样"), ("cp932", "小麦粉、サンプル")],
)
def test_numbers_are_right_in_any_windows_code_page(read, encoding, name):
    assert read(GERMAN.replace("b2", name).encode(encoding)).spectra.tolist() == SPECTRA


def test_a_quoted_cell_may_hold_separators_quotes_and_line_breaks(read):
    table = read(CLEAN.replace("b2", '"b, ""2""\nnext"').replace("c3", '"c,3"'))
    assert list(table.ids) == ["a1", 'b, "2"\nnext', "c,3"]
    assert table.spectra.tolist() == SPECTRA
    assert table.rows.tolist() == [2, 3, 4]


@pytest.mark.parametrize("cell", ["", "NA", "#DIV/0!", "inf", "1e999", "about 2", "[1]", "null"])
def test_a_bad_channel_is_nan_and_is_named(read, cell):
    table = read(CLEAN.replace("0.75", cell))
    assert np.argwhere(np.isnan(table.spectra)).tolist() == [[1, 2]]
    assert "row 3, column 1104" in table.notes[0]


@pytest.mark.parametrize("cell", ["NA", "n.d.", "<0.1", "> 50", "-", "#N/A"])
def test_text_for_a_reference_value_is_missing_and_is_named(read, cell):
    table = read(CLEAN.replace("8.25", cell))
    np.testing.assert_array_equal(table.numbers("fat"), [22.5, np.nan, 40])
    assert f"{cell!r} in row 3" in table.non_values("fat")[0]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1,234", "2,5"], [1.234, 2.5]),
        (["1.234", "2.5"], [1.234, 2.5]),
        (["1.234,5", "2,5"], [1234.5, 2.5]),
        (["1,234.5", "2.5"], [1234.5, 2.5]),
        (["1\u00a0234,5", "12,5 %"], [1234.5, 12.5]),
        (["12.5", "2,5"], [12.5, 2.5]),
    ],
)
def test_a_column_settles_its_decimal_mark(read, cells, expected):
    assert (
        read("id;fat\na;{}\nb;{}\n".format(*cells), spectra=False).numbers("fat").tolist()
        == expected
    )


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("id;fat\na;2,5\nb;1.234\n", r"row 3, column fat: '1.234' could be 1.234 or 1234"),
        ('id,fat\na,2.5\nb,"1,234"\n', r"row 3, column fat: '1,234' could be"),
        (CLEAN.replace("8.25", "8 or 9"), "row 3, column fat: '8 or 9' is not a number"),
        (CLEAN.replace("8.25", "8,25"), "row 3 has 7 cells, but the header has 6"),
        (CLEAN[:-9], "row 4 has 4 cells, .* cut short"),
        (CLEAN.replace("b2", '"b2'), "row 3 has a stray or unclosed quote"),
        (CLEAN.replace("1104", "1106"), "columns 5 and 6 are both the channel 1106"),
        (CLEAN + HEADER.replace("fat", "oil"), "row 5 is a second header"),
        ("id,fat,Fat\na,1,2\n", "could each be 'fat'"),
        ("id,lot,fat,fat,oil\na,b,1,2,3\n", "could each be 'fat'"),
        ("id,oil\na,1\n", "no column 'fat'. Its named columns are id, oil"),
        (HEADER, "no rows below the header"),
        ("", "the file is empty"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-12], "damaged gzip"),
    ],
)
def test_what_is_ambiguous_or_broken_is_refused_with_its_cause(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content, spectra="1100" in str(content)).numbers("fat")


def test_a_first_column_of_any_name_is_the_id(read):
    assert list(read(CLEAN.replace("sample_id", "Charge")).ids) == ["a1", "b2", "c3"]
    assert list(read(CLEAN, id_column="FAT").ids) == ["22.5", "8.25", "40"]


@pytest.mark.parametrize("first", [["cal"] * 8 + ["val"] * 4, [1.5, 1.5, *range(10)]])
def test_a_category_or_a_measured_value_is_not_taken_for_the_id(read, first):
    table = read("set,1100,1102\n" + "".join(f"{cell},0.5,0.1\n" for cell in first))
    assert list(table.ids) == [str(n) for n in range(1, 13)]


def test_semicolons_in_every_id_do_not_make_them_the_separator(read):
    table = read("id,fat\nREP1;MPA;colza,1.5\nREP2;MPA;colza,2.5\n", spectra=False)
    assert table.numbers("fat").tolist() == [1.5, 2.5]


def test_numbered_analytes_are_not_channels(read):
    table = read("id,C16,C18,omega3,1100,1102\na,1,2,3,0.5,0.1\n")
    assert table.axis.tolist() == [1100, 1102]
    assert table.numbers("c18").tolist() == [2]


@pytest.mark.parametrize(
    ("name", "ids"),
    [
        ("type_row.csv", ["W17", "W17", "W18", "W18"]),
        ("corner_zero.csv", ["11.5", "12.5", "13.5"]),
        ("r_write_table.txt", ["W17", "W18", "W19"]),
        ("formatted_last_row.xlsx", ["W17", "W18"]),
    ],
)
def test_other_programs_tables(name, ids):
    table = read_table(CASES / name)
    assert list(table.ids) == ids
    assert table.axis.tolist() == list(range(1100, 1300, 10))
    assert table.spectra[0, [0, -1]].tolist() == [0.401, 0.459]


@pytest.mark.parametrize(
    ("content", "axis"),
    [
        ((CASES / "thousands_headers.csv").read_text(), [1100, 1110, 1120]),
        ("id;fat;1.100;1.110\na;10.5;0,4;0,5\n", [1100, 1110]),
        ("id;996;998;1.000\na;5;6;7\n", [996, 998, 1000]),
        ("id;908.125;914.375;920.625\na;0,5;0,6;0,7\n", [908.125, 914.375, 920.625]),
        ("id,1.100,1.110,1.120\na,0.5,0.6,0.7\n", [1.1, 1.11, 1.12]),
        ("id,1.1 um,1.2 um\na,0.5,0.6\n", [1.1, 1.2]),
        ("id,1,2,3\na,0.5,0.6,0.7\n", [1, 2, 3]),
    ],
)
def test_the_rest_of_a_file_settles_a_mark_in_its_headers(read, content, axis):
    assert read(content).axis.tolist() == axis


def test_counts_may_have_thousands_marks(read):
    table = read("id;1100;1102\na;998;1.002\nb;1.200;950\nc;1.300,5;1.400\n")
    assert table.spectra.tolist() == [[998, 1002], [1200, 950], [1300.5, 1400]]


@pytest.mark.parametrize("corner", ["id", "Charge", ""])
@pytest.mark.parametrize("title", ["", ",,Absorbance,Absorbance\n"])
def test_numbered_samples_are_not_an_axis(read, corner, title):
    rows = "".join(f"{1001 + n},5,0.{n},0.5\n" for n in range(20))
    table = read(f"{title}{corner},fat,1100,1102\n{rows}")
    assert (table.axis.tolist(), table.ids[0]) == ([1100, 1102], "1001")


def test_a_placeholder_above_rising_reference_values_is_no_axis(read):
    table = read("0,1100,1102,1104\n" + "".join(f"{20 + n / 2},.1,.2,.3\n" for n in range(20)))
    assert (table.axis.tolist(), len(table)) == ([1100, 1102, 1104], 20)


def test_raw_counts_beside_as_many_channels_are_not_the_spectrum(read):
    names = ",".join(f"{kind}_{740 + n}" for kind in ("white_raw", "spectrum") for n in range(16))
    table = read(f"id,{names}\na{',9000' * 16}{',0.5' * 16}\n")
    assert table.spectra.tolist() == [[0.5] * 16]


def test_the_positions_may_stand_below_numbered_variables(read):
    names, axis = (",".join(f"{start}{n}" for n in range(10, 30)) for start in ("V", "11"))
    table = read(f"id,{names}\n,{axis}\na,{','.join(['0.5'] * 20)}\n")
    assert (list(table.ids), table.axis[0]) == (["a"], 1110)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("id,fat\na,1.5\n", "found no spectra, only the columns id, fat"),
        ("Lot,fat\n" + "".join(f"{1001 + n},1.{n}\n" for n in range(20)), "found no spectra"),
        ("".join(ROWS), "there is no header"),
        ("a,0.401,0.404,0.407\nb,0.411,0.414,0.417\n", "3 channels from 0.401 to 0.407, which"),
        ("a,.8,.9,1,1.1,1.2,1.3\nb,.9,1,1,1.2,1.3,1.3\n", "the first row is a spectrum"),
        ("id;1.100;1.110;1.120\na;5;6;7\n", "'1.100' could be in um, or have a thousands"),
        ("id,20270101,20270102,20270103\na,1,2,3\n", "no wavelengths or wavenumbers"),
        ("id,1100,1102\na,high,low\nb,low,low\n", "no rows|hardly any numbers"),
        ("wavelength = {\n400, 410, 420\n430, 440, 450\n", "carries on the axis"),
        ("id,fat,1100,1102\na,1,0.1,0.2,9\nb,2,0.1,0.2,9\n", "row 2 has 5 cells"),
        (b"\x01\x02\x03\x04" * 99 + CLEAN.encode(), "a binary file of an unknown format"),
        ('{"x": [1100, 1102],\n "y": [1, 2]}', "a JSON document"),
        ('<?xml version="1.0"?>\n<x>1100 1102</x>', "an XML or HTML document"),
    ],
)
def test_what_holds_no_spectra_is_refused_with_its_cause(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


def test_every_row_of_cells_is_at_hand(tmp_path):
    (tmp_path / "lab.csv").write_text('Export\n\nid; fat\n"a;1";2,5\nb;')
    rows = [["Export"], [""], ["id", "fat"], ["a;1", "2,5"], ["b", ""]]
    with open_grid(tmp_path / "lab.csv") as grid:
        assert list(grid.rows()) == list(enumerate(rows, 1))

"""A table as people save it reads like a clean one, or is refused with the cause."""

import gzip
import re

import numpy as np
import pytest

from nirstream.errors import InputError
from nirstream.formats.table import read_table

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
    "blank rows": CLEAN.replace("\nb2", "\n\n  \n,,,,,\nb2") + "\n\n",
    "header again": HEADER + ROWS[0] + HEADER + "".join(ROWS[1:]),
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
    "gzip": gzip.compress(CLEAN.encode()),
}


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        path = tmp_path / "data.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(path, **options)

    return read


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
    assert read("id;fat\na;{}\nb;{}\n".format(*cells)).numbers("fat").tolist() == expected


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
        ("".join(ROWS), "there is no header"),
        (HEADER, "no rows below the header"),
        ("", "the file is empty"),
        (gzip.compress(CLEAN.encode())[:-12], "damaged gzip"),
    ],
)
def test_what_is_ambiguous_or_broken_is_refused_with_its_cause(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content).numbers("fat")


def test_a_first_column_of_any_name_is_the_id(read):
    assert list(read(CLEAN.replace("sample_id", "Charge")).ids) == ["a1", "b2", "c3"]
    assert list(read(CLEAN, id_column="FAT").ids) == ["22.5", "8.25", "40"]


@pytest.mark.parametrize("first", [["cal"] * 8 + ["val"] * 4, [1.5, 1.5, *range(10)]])
def test_a_category_or_a_measured_value_is_not_taken_for_the_id(read, first):
    table = read("set,1100,1102\n" + "".join(f"{cell},0.5,0.1\n" for cell in first))
    assert list(table.ids) == [str(n) for n in range(1, 13)]


def test_semicolons_in_every_id_do_not_make_them_the_separator(read):
    table = read("id,fat\nREP1;MPA;colza,1.5\nREP2;MPA;colza,2.5\n")
    assert table.numbers("fat").tolist() == [1.5, 2.5]


def test_numbered_analytes_are_not_channels(read):
    table = read("id,C16,C18,omega3,1100,1102\na,1,2,3,0.5,0.1\n")
    assert table.axis.tolist() == [1100, 1102]
    assert table.numbers("c18").tolist() == [2]


def test_a_sideways_table_may_number_and_repeat_its_samples(read):
    table = read("nm,1,2,3\n1100,.1,.2,.3\n1102,.4,.5,.6\n")
    assert (list(table.ids), table.axis.tolist()) == (["1", "2", "3"], [1100, 1102])
    assert read("nm,a,a,a,b,b\n1100,1,2,3,4,5\n1102,6,7,8,9,0\n").spectra[1].tolist() == [2, 7]
    assert read("nm,1100,1102\n1,.1,.2\n2,.4,.5\n").axis.tolist() == [1100, 1102]
    with pytest.raises(InputError, match="along row 1 or down the first column"):
        read("nm,701,702\n1100,.1,.2\n1102,.4,.5\n")


def test_two_bare_columns_are_one_spectrum_named_after_the_file(read):
    table = read("".join(f"{4000 - 2.5 * n}\t{n / 8}\n" for n in range(20)))
    assert list(table.ids) == ["data"]
    assert (table.axis[-1], table.spectra[0, -1]) == (3952.5, 2.375)

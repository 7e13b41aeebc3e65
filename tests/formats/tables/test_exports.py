"""Spectra that run down columns: instruments' text exports, and sideways tables."""

import re
from pathlib import Path

import numpy as np
import pytest

from nirstream.errors import InputError
from nirstream.formats.table import read_table

CASES = Path(__file__).parent / "cases"
AXIS = 990.5 + 2 * np.arange(12)
PERCENT = 40.25 + np.arange(12) ** 2 / 4
ABSORBANCE = 2 - np.log10(PERCENT)
DARK, WHITE = np.full(12, 200.0), np.full(12, 10200.0)
SAMPLE = 200 + 100 * PERCENT


def lines(*columns):
    return "".join(",".join(map(repr, row)) + "\n" for row in np.column_stack(columns).tolist())


# With commas between the cells. Each gives PERCENT, in the quantity and on the unit beside it.
EXPORTS = {
    "InnoSpectra": (
        "***Scan Config Information***,,,,***Reference Scan Information***\n"
        "Start wavelength (nm):,900,,,Start wavelength (nm):,900\nWidths:,7,8,9\n***Scan Data***\n"
        "Wavelength (nm),Absorbance (AU),Reference Signal (unitless),Sample Signal (unitless)\n"
        + lines(AXIS, ABSORBANCE, WHITE, SAMPLE)
        + "***End of Scan Data***\n",
        "absorbance",
        "nm",
    ),
    "NIRscan, counts alone": (
        "Method:,Grain\nWavelength (nm),Reference Signal (unitless),Sample Signal (unitless)\n"
        + lines(AXIS, WHITE - DARK, SAMPLE - DARK),
        "reflectance",
        "nm",
    ),
    "Avantes": (
        "Integration time [ms]: 6\nWave,Dark,Ref,Sample,Transmittance\n"
        "[nm],[counts],[counts],[counts],[% transmittance]\n\n"
        + lines(AXIS, DARK, WHITE, SAMPLE, PERCENT),
        "reflectance_percent",
        "nm",
    ),
    "Avantes, in scope mode": (
        "Wave,Sample,Dark,Reference,Scope Corrected for Dark\n[nm],[counts],[counts],[counts]\n"
        + lines(AXIS, SAMPLE, DARK, WHITE, SAMPLE - DARK),
        "reflectance",
        "nm",
    ),
    "Ocean Optics Jaz": (
        "Jaz Data File\n>>>>>Begin Processed Spectral Data<<<<<\nW,D,R,S,P\n"
        + lines(AXIS, DARK, WHITE, SAMPLE, PERCENT)
        + ">>>>>End Processed Spectral Data<<<<<\n",
        "reflectance_percent",
        "",
    ),
    "PerkinElmer": (
        "PE IR SPECTRUM ASCII PEDS\n-1\nA\n4000\n#HDR\n-1\n#GR\nCM-1\n%T\n1\n990\n12\n#DATA\n"
        + lines(AXIS, PERCENT),
        "reflectance_percent",
        "cm-1",
    ),
    "Jasco": (
        "TITLE,Absorbance standard\nXUNITS,NANOMETERS\nYUNITS,REFLECTANCE\nNPOINTS,12\nXYDATA\n"
        + lines(AXIS, PERCENT)
        + "\n##### Extended Information\n[Comments]\nSample name,W17\nAccumulation,16\n",
        "reflectance_percent",
        "nm",
    ),
    "Cary": (
        "Baseline 100%T,,Run 1,,\nWavelength (nm),%R,Wavelength (nm),%R,\n"
        + lines(AXIS, WHITE / 100, AXIS, PERCENT)
        + "\nRun 1\n<SBW (nm)>,2\nSlit,2,3\n",
        "reflectance_percent",
        "nm",
    ),
    "Spectral Evolution": (
        "Data:\nWvl,Rad (Ref),Rad (Target),Reflect [0-1]\n"
        + lines(AXIS, WHITE / 1e6, SAMPLE / 1e6, PERCENT / 100),
        "reflectance",
        "",
    ),
    "a pixel number first": (
        "Pixel,Wavelength,Wavenumber,Dark,Reference,Raw data #1,%TR #1,Absorbance #1\n"
        + lines(np.arange(12), AXIS, 1e7 / AXIS, DARK, WHITE, SAMPLE, PERCENT, ABSORBANCE),
        "absorbance",
        "",
    ),
    "the axis last": (
        "%T,checked,Dark,nm\n" + lines(PERCENT, DARK, AXIS).replace(",200", ",yes,200"),
        "reflectance_percent",
        "nm",
    ),
    "a deviation beside it": (
        "wavelength_nm,reflectance,deviation\n" + lines(AXIS, PERCENT / 100, ABSORBANCE),
        "reflectance",
        "nm",
    ),
}
SAVED = {
    "as it is": lambda text: text,
    "tabs": lambda text: text.replace(",", "\t"),
    "decimal commas": lambda text: text.replace(",", ";").replace(".", ","),
    "thousands points": lambda text: re.sub(
        r"(?<![,\d])(\d+)(\d{3}),", r"\1.\2,", text.replace(",", ";").replace(".", ",")
    ).replace(",0;", ";"),
    "padded by a spreadsheet": lambda text: re.sub(
        r"(?m)^.*$", lambda line: line[0] + "," * (9 - line[0].count(",")), text
    ),
    "quoted": lambda text: re.sub(r"[^,\n]+", r'"\g<0>"', text),
    "blank lines": lambda text: text.replace("\n", "\n\n"),
    "Windows": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
}


@pytest.mark.parametrize("saved", SAVED)
@pytest.mark.parametrize("maker", EXPORTS)
def test_an_export_gives_the_measured_spectrum_however_it_is_saved(read, maker, saved):
    text, quantity, unit = EXPORTS[maker]
    table = read(SAVED[saved](text), "W17.csv")
    values = {"absorbance": ABSORBANCE, "reflectance": PERCENT / 100}.get(quantity, PERCENT)
    assert (table.ids, table.quantity, table.axis_unit) == (["W17"], quantity, unit)
    assert table.axis.tolist() == AXIS.tolist()
    np.testing.assert_allclose(table.spectra, [values], rtol=1e-12)
    assert not table.columns


@pytest.mark.parametrize(
    ("name", "first", "value", "quantity", "unit"),
    [
        ("preamble_two_columns.txt", 1100.25, 0.401, None, ""),
        ("preamble_exponents.txt", 1100, 0.401, None, ""),
        ("hash_meta.csv", 1100, 0.401, "absorbance", "nm"),
        ("hash_comments.asc", 1100, 0.401, "absorbance", ""),
        ("wide_preamble.csv", 1100, 0.401, "absorbance", "nm"),
        ("signal_columns.csv", 1100, 0.401, "absorbance", "nm"),
        ("title_and_units.csv", 9000, 40.1, "reflectance_percent", "cm-1"),
        ("wave_header.txt", 1100, 40, "reflectance_percent", "nm"),
    ],
)
def test_one_spectrum_below_details(name, first, value, quantity, unit):
    table = read_table(CASES / name)
    assert (table.ids, table.spectra.shape) == ([Path(name).stem], (1, 20))
    assert (table.axis[0], table.spectra[0, 0]) == (first, value)
    assert (table.quantity, table.axis_unit) == (quantity, unit)


@pytest.mark.parametrize(
    "above",
    [
        "",
        "32,scans\n",
        "1,12\n",
        "Title,W17\n",
        "Range,1100,2500\n",
        "x,y\n",
        "Scans: 8\n" * 200,
        "".join(f"{n},7,8\n" for n in range(1, 7)) + "Data\n",
    ],
)
@pytest.mark.parametrize("separator", [",", ", ", " ", "\t"])
def test_two_columns_are_one_spectrum_whatever_stands_above(read, above, separator):
    table = read((above + lines(AXIS, SAMPLE)).replace(",", separator))
    assert (table.axis.tolist(), table.spectra.tolist()) == (AXIS.tolist(), [SAMPLE.tolist()])


def test_spaces_may_part_decimal_commas_and_units(read):
    text = "Wavelength (nm),Reflectance (%),Dark\n" + lines(AXIS, PERCENT, DARK)
    table = read(text.replace(",", "  ").replace(".", ","))
    assert (table.spectra.tolist(), table.quantity) == ([PERCENT.tolist()], "reflectance_percent")


@pytest.mark.parametrize("after", [2, 8])
@pytest.mark.parametrize("header", ["", "nm,A\n"])
def test_no_point_is_lost_to_a_remark_or_a_repeated_header(read, header, after):
    points = lines(AXIS, PERCENT).splitlines(keepends=True)
    table = read("".join([header, *points[:after], header or "Lamp changed\n", *points[after:]]))
    assert table.axis.tolist() == AXIS.tolist()


def test_an_axis_may_be_in_micrometres(read):
    table = read("X Units: Wavelength (micrometers)\n\n" + lines(AXIS / 1000, PERCENT))
    assert (table.axis[0], table.axis_unit) == (0.9905, "um")


def test_a_point_with_no_number_is_named(read):
    table = read(lines(AXIS, PERCENT).replace("41.25", "-Infinity"))
    assert np.flatnonzero(np.isnan(table.spectra)).tolist() == [2]
    assert table.notes[0].endswith("no number in row 3")


@pytest.mark.parametrize(
    ("header", "ids"),
    [
        ("nm,1,2,3", ["1", "2", "3"]),
        (",0,1,2", ["0", "1", "2"]),
        ("0,1,2,3", ["1", "2", "3"]),
        (",a,a,b", ["a", "a", "b"]),
        ("nm,A,B,R", ["A", "B", "R"]),
        ("nm,ABS,PET,PP", ["ABS", "PET", "PP"]),
        ("nm,cis,trans,absorption", ["cis", "trans", "absorption"]),
        ("nm,White,Dark,Milk", ["White", "Dark", "Milk"]),
        ("nm,Sample 1,Sample 2,Reference", ["Sample 1", "Sample 2", "Reference"]),
        (",a,b,c\nnm,%R,%R,%R", ["a", "b", "c"]),
        ("nm,Absorbance,Absorbance,Absorbance\n,a,b,c", ["a", "b", "c"]),
        ("nm,Abs,Abs,Abs", ["data_1", "data_2", "data_3"]),
        ('"a","b","c"', ["a", "b", "c"]),
    ],
)
def test_each_column_of_a_sideways_table_is_a_sample(read, header, ids):
    rows = lines(AXIS, PERCENT, PERCENT + 1, ABSORBANCE)
    table = read(
        f"{header}\n" + (re.sub(r"(?m)^([\d.]+)", r'"\1"', rows) if '"' in header else rows)
    )
    assert (table.ids, table.axis.tolist()) == (ids, AXIS.tolist())
    assert table.spectra[1].tolist() == (PERCENT + 1).tolist()


def test_several_samples_counts_share_the_dark_and_the_white(read):
    table = read("nm,Dark,White,a,b\n" + lines(AXIS, DARK, WHITE, SAMPLE, WHITE))
    assert table.ids == ["a", "b"]
    np.testing.assert_allclose(table.spectra, [PERCENT / 100, np.ones(12)])


def test_rows_that_start_with_a_name_are_reference_values(read):
    table = read(",a,b\nfat,1.5,NA\n" + lines(AXIS, PERCENT, PERCENT) + "oil,3,4\nMean,40,40\n")
    assert dict(table.columns) == {"fat": ["1.5", "NA"], "oil": ["3", "4"]}


def test_each_spectrum_may_have_its_own_axis_column(read):
    table = read_table(CASES / "paired_columns.csv")
    assert (table.ids, table.spectra[:, 0].tolist()) == (["W17", "W18"], [0.401, 0.501])
    shifted = "x1,a,x2,b\n" + lines(AXIS, AXIS / 1000, AXIS + 1, (AXIS + 1) / 1000)
    with pytest.raises(InputError, match="--resample"):
        read(shifted)
    np.testing.assert_allclose(read(shifted, resample=True).spectra, [AXIS[1:] / 1000] * 2)


def test_the_header_is_the_axis_where_the_first_column_only_counts(read):
    assert read("nm,1100,1102\n1,.1,.2\n2,.4,.5\n").axis.tolist() == [1100, 1102]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ((CASES / "side_names.txt").read_text(), "row 2 has 3 cells, but the header has 5"),
        ("nm,701,702\n1100,.1,.2\n1102,.4,.5\n", "along row 1 or down the first column"),
        (lines(AXIS, SAMPLE, DARK, WHITE), "4 columns of numbers, and no header"),
        (lines(AXIS, PERCENT) * 2, "row 13: the axis goes from 1012.5 to 990.5"),
        (("nm,A\n" + lines(AXIS, PERCENT)) * 2, "row 15: the axis goes from"),
        ("nm,A\n" + lines(AXIS, PERCENT).replace("996.5", "99x.5"), "row 5 has values, but no"),
        ("nm,A\n" + lines(AXIS, PERCENT) + "1014", "row 14 has 1 cells, .* cut short"),
        ("nm,Sample,Dark,Reference\n" + lines(AXIS, SAMPLE, 0 * DARK, 0 * DARK), "white .* empty"),
        ("nm,Sample,Dark\n" + lines(AXIS, SAMPLE, DARK), "no white reference"),
        ("nm,Lamp,Result\n" + lines(AXIS, WHITE, ABSORBANCE), "Lamp hold raw counts"),
        ("Time (s),Absorbance\n" + lines(AXIS, ABSORBANCE), "its axis is 'time s'"),
        ("#XUNITS : eV\n" + lines(AXIS, SAMPLE), "its axis is 'ev'"),
        (lines(np.arange(12), SAMPLE), "no wavelengths or wavenumbers"),
        (lines(1000 + np.arange(12) ** 2 % 17, SAMPLE), "no axis in regular steps"),
    ],
)
def test_a_doubtful_export_is_refused_with_its_cause(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)

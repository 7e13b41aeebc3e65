import re
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.properties import repeatable
from nirstream.errors import InputError
from nirstream.formats.instruments.jcamp import read_jcamp
from nirstream.formats.table import read_table
from nirstream.formats.tables.join import join_references
from tests.formats.instruments.jcamp_writer import FORMS, block

CASES = Path(__file__).parent / "cases"
RISING = [401, 404, 407, 410, 413, 416, 419, 422]
WANDERING = [500 + n**2 % 37 for n in range(30)]
# Runs of equal values and of equal steps, and numbers whose first letter is an E.
VALUES = st.lists(
    st.tuples(
        st.integers(-(2**31), 2**31) | st.integers(-9, 9) | st.integers(500, 599),
        st.integers(-2, 2),
        st.integers(1, 14),
    ),
    min_size=2,
    max_size=6,
).map(lambda runs: [start + step * n for start, step, count in runs for n in range(count)])
PIECES = st.sampled_from([*"#=$?,.+-\n 09@AEJSs%e()", "", "##END=\n", "9" * 400, "s99999999"])


def decode(text):
    (table,) = read_jcamp(Path("a.jdx"), text)
    return table


@repeatable(300)
@given(VALUES, st.sampled_from(FORMS), st.integers(1, 30), st.sampled_from([2, -3]), st.booleans())
def test_every_form_gives_back_what_was_encoded(values, form, per_line, step, spaced):
    table = decode(block(values, form, step=step, per_line=per_line, gap=" " * spaced))
    assert table.spectra.tolist() == [values]
    assert table.axis.tolist() == [1100 + step * n for n in range(len(values))]


@repeatable(400)
@given(
    st.sampled_from(
        [block(WANDERING, form) for form in FORMS] + [(CASES / "decimal_commas.jdx").read_text()]
    ),
    st.lists(st.tuples(st.integers(0, 300), st.integers(0, 5), PIECES), min_size=1, max_size=4),
)
def test_a_damaged_file_gives_whole_spectra_or_a_message(text, edits):
    for start, length, piece in edits:
        text = text[:start] + piece + text[start + length :]
    with suppress(InputError), np.errstate(all="ignore"):
        for table in read_jcamp(Path("a.jdx"), text):
            assert table.spectra.shape == (len(table), len(table.axis))
            assert np.isfinite(table.axis).all()
            assert not np.isinf(table.spectra).any()


@pytest.mark.parametrize("form", FORMS)
def test_a_file_cut_anywhere_gives_every_value_or_a_message(form):
    text = block(WANDERING, form)
    for size in range(len(text)):
        with suppress(InputError):
            assert decode(text[:size]).spectra.tolist() == [WANDERING]


def test_any_wrong_difference_fails_the_files_own_check():
    text = block(WANDERING, "DIF")
    start, end = text.index("1100E"), text.index("##END")
    places = [start + match.start() for match in re.finditer("[K-Rj-r]", text[start:end])]
    assert len(places) > 15
    for place in places:
        with pytest.raises(InputError, match="fails the file's own check"):
            decode(text[:place] + "J" + text[place + 1 :])


@pytest.mark.parametrize(
    ("name", "thousandths"),
    [
        ("difference_then_absolute", [100, 101, 102, 103, 200, 201, 202, 203]),
        ("differences_with_spaces", range(100, 108)),
        ("log_reflectance", range(100, 108)),
        ("micrometres", range(100, 108)),
        ("repeat_after_value", [401, 401, 401, 404, 407, 410, 410, 413]),
        ("long_repeat", range(401, 435, 3)),
        ("missing_point", [401, 404, np.nan, *RISING[3:]]),
        ("label_spelling", RISING),
        ("comment_in_header", RISING),
        ("comment_in_data", RISING),
        ("end_of_file_mark", RISING),
        ("decimal_commas", RISING),
    ],
)
def test_the_standards_corners(name, thousandths):
    table = read_table(CASES / f"{name}.jdx")
    np.testing.assert_array_equal(table.spectra, [np.array(thousandths) / 1000])
    assert (table.ids, table.quantity) == ([name], "absorbance")
    assert table.axis_unit == ("um" if name == "micrometres" else "nm")


@pytest.mark.parametrize(
    "data",
    [
        "(X++(Y..Y))\n1.1E3 4.01E2,4.04e+2\t4070E-1",
        "(X++(Y..Y))\n1100,00 401,0 404,0\n1104,00 407,0",
        "(X++(Y..Y))\n1100,401,404,407",
        "(X++(Y..Y))\n1100D01SLSLS\n1104@",
        "(X++(Y..Y))\n1100 D01\n1102 L L",
        "(XY..XY)\n1100,401 1102,404; 1104, 407",
    ],
)
def test_numbers_as_programs_write_them(data):
    table = decode(block(RISING[:3], XYDATA=data))
    assert (table.axis.tolist(), table.spectra.tolist()) == ([1100, 1102, 1104], [RISING[:3]])


@pytest.mark.parametrize(
    "content",
    [
        block(RISING).replace("\n", "\r"),
        block(RISING).replace("##NPOINTS", " ## n points ").encode("utf-16"),
        "$$ exported\n\n" + block(RISING, TITLE=None),
    ],
)
def test_the_file_is_known_however_it_is_saved(read, content):
    assert read(content).spectra.tolist() == [RISING]


@pytest.mark.parametrize("name", ["linked_blocks.jdx", "blocks_in_a_row.jdx"])
def test_each_block_gets_its_own_samples_reference_value(name):
    lab = read_table(CASES / "linked_lab.csv", spectra=False)
    table = join_references(read_table(CASES / name), lab, ["fat"])
    assert (table.ids, table.spectra[:, 0].tolist()) == (
        ["W17", "W18", "W19"],
        [0.401, 0.501, 0.601],
    )
    assert table.numbers("fat").tolist() == [11.5, 22.5, 33.5]


def test_blocks_of_one_title_are_numbered_and_a_peak_table_is_skipped(read):
    table = read(block(RISING) * 2 + block(RISING, XYDATA=None, PEAKTABLE="(XY..XY)\n1100,1"))
    assert table.ids == ["data_1", "data_2"]
    assert table.notes[0].endswith("skipped a peak table")


def test_concentrations_are_reference_values(read):
    first = block(RISING, CONCENTRATIONS="(NCU)\n(Fat, 11.125, %)\n(<Oil>, 3, )")
    table = read(first + block(RISING, TITLE="W18", CONCENTRATIONS="(NCU)\n(Fat, ?, %)"))
    np.testing.assert_array_equal(table.numbers("fat"), [11.125, np.nan])
    np.testing.assert_array_equal(table.numbers("oil"), [3, np.nan])


def test_counts_beside_their_dark_and_white_make_one_spectrum():
    table = read_table(CASES / "sample_dark_reference.jdx")
    np.testing.assert_allclose(table.spectra, [40 + np.arange(8) / 10])
    assert (table.ids, table.quantity) == (["sample_dark_reference"], "reflectance_percent")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (block(RISING, NPOINTS=9), "8 points, but it declares 9"),
        (block(RISING, NPOINTS=10**9), "over the limit of 100,000 channels"),
        (block(RISING, XYDATA="(X++(Y..Y))\n1100As99999999"), "over the limit"),
        (block(RISING).replace("404", "4x4"), "holds more than numbers"),
        (block(RISING, YFACTOR="milli"), "##YFACTOR is 'milli'"),
        (block(RISING, YFACTOR=None, FIRSTY=0.401), "##YFACTOR is missing"),
        (block(RISING, FIRSTX=None), "does not give its axis"),
        (block(WANDERING).replace("\n1120", "\n1132"), "starts at 1132, .* uneven"),
        (block(RISING) + block(RISING, NPOINTS=7, TITLE="W18"), r"block 2 \(W18\): 8 points"),
        (block(RISING) + block(RISING, first=1200), r"spectrum 2.* --resample"),
        ("##TITLE=set\n##BLOCKS=3\n" + block(RISING) * 2, "it has 2 of its 3 blocks"),
        (block(RISING, DATATYPE="NMR SPECTRUM"), "holds NMR SPECTRUM data"),
        (block(RISING, XYDATA=None, NTUPLES="INFRARED SPECTRUM"), "NTUPLES"),
    ],
)
def test_what_cannot_be_trusted_is_refused_with_its_cause(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)

from pathlib import Path

import numpy as np
import pytest

from nirstream.errors import InputError
from nirstream.formats.table import read_table

FILES = [Path(__file__).parent / "cases" / f"pixel_headers_{letter}.tsv" for letter in "ab"]


def proximate(*settings):
    header = "ROW\tID\tFat\t#X1\t#X2\t#X3\t#1\t#2\t#3\t#4\n"
    rows = (
        f"{n}\tW{n}\t{n}\t{setting}\t0.1\t0.2\t0.3\t0.4\n" for n, setting in enumerate(settings)
    )
    return header + "".join(rows)


def test_each_instrument_has_its_own_axis():
    assert [read_table(path).axis[[0, -1]].tolist() for path in FILES] == [
        [1100, 1290],
        [1130, 1320],
    ]
    with pytest.raises(InputError, match="--resample"):
        read_table(FILES)
    table = read_table(FILES, resample=True)
    assert (table.ids, table.spectra[:, 0].tolist()) == (
        ["A17", "A18", "B17", "B18"],
        [0.41, 0.42, 0.401, 0.411],
    )


def test_one_file_may_hold_two_instruments_rows(read):
    text = proximate("0\t3\t0;10;1090", "0\t3\t0;10;1100")
    with pytest.raises(InputError, match=r"\(row 3\).* --resample"):
        read(text)
    assert read(text, resample=True).spectra.tolist() == [[0.2, 0.3, 0.4], [0.1, 0.2, 0.3]]


@pytest.mark.parametrize(("last", "second"), [(11, 532), (14, 580)])
def test_a_visible_detector_comes_first_and_may_be_thinned(read, last, second):
    table = read(proximate(f"10, 4\t{last}, 5\t1;0;411, 0;0;0;0;4;900"))
    assert table.axis.tolist() == [511, second, 920, 924]


def test_zero_is_no_reference_value(read):
    table = read(proximate(*["0\t3\t0;10;1090"] * 2))
    np.testing.assert_array_equal(table.numbers("fat"), [np.nan, 1])


def test_pixels_that_do_not_match_the_channels_are_refused(read):
    with pytest.raises(InputError, match="row 2: #X1 and #X2 give 9 pixels, but there are 4"):
        read(proximate("0\t8\t0;10;1090"))

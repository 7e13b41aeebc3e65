"""Several files as one table."""

import numpy as np
import pytest

from nirstream.errors import InputError
from nirstream.formats.table import read_table
from tests.formats.instruments.jcamp_writer import block


def test_files_are_put_on_one_axis_and_one_quantity(tmp_path):
    (tmp_path / "a.jdx").write_text(block([1, 2, 3, 4]))
    ratios = block([100, 10, 100, 10], first=1106, step=-2, YUNITS="TRANSMITTANCE")
    (tmp_path / "b.jdx").write_text(ratios)
    table = read_table(tmp_path)
    np.testing.assert_allclose(table.spectra, [[1, 2, 3, 4], [1, 0, 1, 0]])
    assert table.quantity == "absorbance"


def test_another_axis_is_resampled_only_on_request_and_never_extrapolated(tmp_path):
    (tmp_path / "a.jdx").write_text(block([1, 2, 3, 4]))
    (tmp_path / "b.jdx").write_text(block([1, 2, 3, 4], first=1101))
    with pytest.raises(InputError, match=r"b.jdx: .* that of .*a.jdx .* --resample"):
        read_table(tmp_path)
    table = read_table(tmp_path, resample=True)
    assert table.axis.tolist() == [1102, 1104, 1106]
    np.testing.assert_allclose(table.spectra, [[2, 3, 4], [1.5, 2.5, 3.5]])
    with pytest.raises(InputError, match="never extrapolated"):
        read_table(tmp_path, axis=np.array([1100.0, 1103]), resample=True)


def test_wavelengths_and_wavenumbers_do_not_mix(tmp_path):
    (tmp_path / "a.jdx").write_text(block([1, 2, 3, 4]))
    (tmp_path / "b.jdx").write_text(block([1, 2, 3, 4], XUNITS="1/CM"))
    with pytest.raises(InputError, match=r"b.jdx: .* 1106 cm-1, but .* 1106 nm"):
        read_table(tmp_path, resample=True)


def test_tables_beside_instrument_files_are_passed_over_with_a_note(tmp_path):
    (tmp_path / "a.jdx").write_text(block([1, 2, 3, 4]))
    (tmp_path / "lab.csv").write_text("id,fat\na,1\n")
    assert read_table(tmp_path).notes[0].endswith("not lab.csv")


def test_a_folder_tells_its_progress_and_says_each_note_once(tmp_path):
    for number in range(12):
        (tmp_path / f"s{number}.txt").write_text("nm,Sample,White\n1100,400,800\n1102,200,800\n")
    told = []
    table = read_table(tmp_path, progress=lambda *steps: told.append(steps))
    assert told == [(done, 12) for done in range(1, 13)]
    assert (table.ids[:3], table.spectra[-1].tolist()) == (["s0", "s1", "s2"], [0.5, 0.25])
    (note,) = table.notes
    assert note.endswith("s2.txt and 9 more: computed reflectance from counts")

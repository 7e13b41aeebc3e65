import random
import shutil
import struct

import numpy as np
import pytest

from nirstream.errors import InputError
from nirstream.formats.table import read_table

# The shape, the axis' ends and the first spectrum's ends, as other readers give them.
KNOWN = {
    "issue82_Opus_test.0": ((1, 1112), 12488, 3600, 0.99842221, 1.991414),
    "BF_lo_01_soil_cal.1": ((1, 1716), 3997.39681, 499.674601, 0.12397847, 0.55176604),
    "test_spectra.0": ((1, 4819), 7498.29169, 599.920607, 0.52434319, 0.033848915),
    "nir.spc": ((20, 700), 1100, 2498, 0.00020048395, 0.001441177),
    "Ft-ir.spc": ((1, 1776), 4000, 450, 95.137497, 94.883492),
    "PE1800.DX": ((1, 3301), 4000, 700, 1.016, 1.0124),
    "BRUKER1.JCM": ((1, 3735), 4000.65502, 400.161926, 91.064453, 57.641602),
    "auroranir_handheld_barley_sensAIfood.csv": ((86, 351), 950, 1650, 0.17570436, 0.40905422),
    "mango_dmc_f750_slice.csv": ((26, 306), 285, 1200, 0, 0),
    "micronir_forensic_K_avg.xlsx": ((88, 125), 908.1, 1676.2, 0.06214933, 0.1359931),
    "ProxiScout_SoyaCake_Train.xlsx": ((89, 257), 2549.99998, 1350.00011, 15.275466, 67.869368),
}


def jcamp(path, values, first=1100, last=1106, kind="ABSORBANCE", points=4):
    path.write_text(
        f"##TITLE=lot {path.stem}\n##JCAMP-DX=4.24\n##XUNITS=NANOMETERS\n##YUNITS={kind}\n"
        f"##YFACTOR=0.5\n##FIRSTX={first}\n##LASTX={last}\n##NPOINTS={points}\n"
        f"##XYDATA=(X++(Y..Y))\n{first} {values}\n##END=\n"
    )
    return path


@pytest.mark.parametrize("name", KNOWN)
def test_real_files_give_the_known_values(data_dir, name):
    shape, *ends = KNOWN[name]
    table = read_table(data_dir / "files" / name)
    assert table.spectra.shape == shape
    np.testing.assert_allclose([*table.axis[[0, -1]], *table.spectra[0, [0, -1]]], ends, rtol=1e-7)


@pytest.mark.parametrize(
    ("name", "quantity"),
    [
        ("issue82_Opus_test.0", "absorbance"),
        ("test_spectra.0", "reflectance"),
        ("Ft-ir.spc", "reflectance_percent"),
        ("nir.spc", None),
    ],
)
def test_the_quantity_is_the_one_that_the_file_states(data_dir, name, quantity):
    assert read_table(data_dir / "files" / name).quantity == quantity


@pytest.mark.parametrize(("name", "cause"), [("m_ordz.spc", "old format"), ("VALK10.NIR", "Foss")])
def test_unsupported_formats_are_named(data_dir, name, cause):
    with pytest.raises(InputError, match=cause):
        read_table(data_dir / "files" / name)


def test_opus_replicates_in_a_folder_share_their_id(data_dir, tmp_path):
    for name in ("s10.0", "s2.1", "s2.0"):
        shutil.copy(data_dir / "files" / "issue82_Opus_test.0", tmp_path / name)
    (tmp_path / "lab.csv").write_text("id,oil\ns2,40\n")
    table = read_table(tmp_path)
    assert list(table.ids) == ["s2", "s2", "s10"]
    assert list(table.text("file")) == ["s2.0", "s2.1", "s10.0"]


@pytest.mark.parametrize("name", [name for name in KNOWN if not name.endswith("csv")])
def test_a_cut_file_gives_the_whole_spectra_or_a_message(data_dir, tmp_path, name):
    content, whole = (data_dir / "files" / name).read_bytes(), read_table(data_dir / "files" / name)
    refused = 0
    for size in [40, *random.Random(0).sample(range(len(content)), 12)]:
        (tmp_path / name).write_bytes(content[:size])
        try:
            np.testing.assert_array_equal(read_table(tmp_path / name).spectra, whole.spectra)
        except InputError:
            refused += 1
    assert refused


def test_spc_integers_are_scaled_by_the_files_exponent(tmp_path):
    header = struct.pack("<BBBbIddIBB", 0, 0x4B, 0, 2, 3, 9000, 8000, 1, 1, 2).ljust(512, b"\0")
    (tmp_path / "a.spc").write_bytes(
        header + bytes(32) + struct.pack("<3i", 2**30, 2**29, -(2**28))
    )
    table = read_table(tmp_path / "a.spc")
    assert table.spectra.tolist() == [[1, 0.5, -0.25]]
    assert (table.axis.tolist(), table.axis_unit) == ([9000, 8500, 8000], "cm-1")


@pytest.mark.parametrize("values", ["1 2 3", "1 2 3 4 5"])
def test_jcamp_with_other_than_its_declared_points_is_refused(tmp_path, values):
    with pytest.raises(InputError, match="points, but it declares 4"):
        read_table(jcamp(tmp_path / "a.jdx", values))


def test_files_are_put_on_one_axis_and_one_quantity(tmp_path):
    jcamp(tmp_path / "a.jdx", "2 4 6 8")
    jcamp(tmp_path / "b.jdx", "200 20 200 20", first=1106, last=1100, kind="TRANSMITTANCE")
    table = read_table(tmp_path)
    np.testing.assert_allclose(table.spectra, [[1, 2, 3, 4], [1, 0, 1, 0]])
    assert table.quantity == "absorbance"


def test_another_axis_is_resampled_only_on_request_and_never_extrapolated(tmp_path):
    jcamp(tmp_path / "a.jdx", "2 4 6 8")
    jcamp(tmp_path / "b.jdx", "2 4 6 8", first=1101, last=1107)
    with pytest.raises(InputError, match=r"b.jdx: .* that of .*a.jdx .* --resample"):
        read_table(tmp_path)
    table = read_table(tmp_path, resample=True)
    assert table.axis.tolist() == [1102, 1104, 1106]
    assert table.spectra.tolist() == [[2, 3, 4], [1.5, 2.5, 3.5]]
    with pytest.raises(InputError, match="never extrapolated"):
        read_table(tmp_path, axis=np.array([1100.0, 1103]), resample=True)

"""Files as instruments saved them, which may not travel with the project."""

import gzip
import random
import shutil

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
    "m_ordz.spc": ((10, 857), 698.229736, 4000.35474, 0.02219367, 0.1500006),
    "VALK10.NIR": ((203, 1050), 400, 2498, 0.099856615, 2.6087713),
    "PE1800.DX": ((1, 3301), 4000, 700, 1.016, 1.0124),
    "BRUKER1.JCM": ((1, 3735), 4000.65502, 400.161926, 91.064453, 57.641602),
    "auroranir_handheld_barley_sensAIfood.csv": ((86, 351), 950, 1650, 0.17570436, 0.40905422),
    "mango_dmc_f750_slice.csv": ((26, 306), 285, 1200, 0, 0),
    "micronir_forensic_K_avg.xlsx": ((88, 125), 908.1, 1676.2, 0.06214933, 0.1359931),
    "ProxiScout_SoyaCake_Train.xlsx": ((89, 257), 2549.99998, 1350.00011, 15.275466, 67.869368),
}
FIRST_POINTS = {
    "BRUKER2.JCM": (3735, 4000.65502, 0.04052734),
    "dupinc2.jdx": (3734, 400.172, 44.97),
    "sqzdupd1.jdx": (18669, 5000.0323, 0.98287026),
    "jtpolys.jdx": (1844, 447.48426, 0.9816335),
    "fixinc2.jdx": (3601, 400, 0.3487),
}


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


@pytest.mark.parametrize("name", FIRST_POINTS)
def test_the_published_jcamp_files_give_their_first_points(data_dir, name):
    points, *first = FIRST_POINTS[name]
    table = read_table(data_dir / "files" / name)
    assert table.spectra.shape == (1, points)
    np.testing.assert_allclose([table.axis[0], table.spectra[0, 0]], first, rtol=1e-7)


@pytest.mark.parametrize("name", ["issue82_Opus_test.0", "nir.spc", "PE1800.DX"])
def test_a_gzipped_file_reads_as_the_file_itself(data_dir, read, name):
    path = data_dir / "files" / name
    packed, plain = read(gzip.compress(path.read_bytes()), f"{name}.gz"), read_table(path)
    assert (packed.ids, packed.spectra.tolist()) == (plain.ids, plain.spectra.tolist())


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

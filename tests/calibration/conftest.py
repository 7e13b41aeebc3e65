import numpy as np
import pytest

from nirstream.calibration.from_table import calibration_set
from nirstream.calibration.inputs import CalibrationSet
from nirstream.formats.table import read_table

AXIS = np.linspace(1100, 1690, 60)
BANDS = np.exp(-(((AXIS - np.array([[1200], [1330], [1450], [1600]])) / 60) ** 2))


@pytest.fixture(scope="session")
def mixtures():
    """Makes sets of four overlapping bands. `fat` is the first one's amount, with lab error 0.1."""

    def make(rows=100, seed=0):
        rng = np.random.default_rng(seed)
        amounts = rng.uniform(10, 20, (rows, len(BANDS)))
        baseline = 0.5 + rng.normal(0, 0.02, (rows, 1))
        spectra = baseline + amounts @ BANDS / 50 + rng.normal(0, 2e-4, (rows, len(AXIS)))
        fat = amounts[:, 0] + rng.normal(0, 0.1, rows)
        return CalibrationSet(tuple(f"s{row}" for row in range(rows)), AXIS, spectra, {"fat": fat})

    return make


@pytest.fixture(scope="session")
def public_set(data_dir):
    """Reads the train or test rows of an outside set, with one analyte."""

    def read(name, analyte, split):
        table = read_table(data_dir / "sets" / f"{name}.csv.gz")
        rows = table.matches("split", [split]) & ~np.isnan(table.numbers(analyte))
        return calibration_set(table.take(rows), [analyte])

    return read

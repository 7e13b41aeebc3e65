import json

import numpy as np
import pandas as pd
import pytest
from scipy.signal import savgol_filter
from sklearn.cross_decomposition import PLSRegression

from nirstream import load_model
from nirstream.errors import InputError
from tests.cli.calibrating import TECATOR, run, run_csv, spectra_of, tecator

STEPS = ["--scatter", "snv", "--savgol", "11,2,1"]
VALIDATE = ["--validate", TECATOR, "--rows", "split=test"]


@pytest.fixture
def foreign(tmp_path):
    """Writes the coefficients of a PLS made elsewhere. Returns the command and its predictions."""
    frame = tecator()
    raw, train = spectra_of(frame).to_numpy(), frame.split == "train"
    snv = (raw - raw.mean(axis=1)[:, None]) / raw.std(axis=1, ddof=1)[:, None]
    treated = savgol_filter(snv, 11, 2, deriv=1)
    pls = PLSRegression(8).fit(treated[train], frame.fat[train])
    rows = {
        "Wavelength (nm)": ["Intercept", *spectra_of(frame)],
        "b": [*pls.predict(np.zeros((1, 100))), *pls.coef_[0]],
    }
    pd.DataFrame(rows).to_csv(tmp_path / "b.csv", index=False)
    command = ["model", "import", tmp_path / "b.csv", "-t", "fat", "-o", tmp_path / "m.json"]
    return command, pls.predict(treated)


def test_an_imported_model_predicts_as_the_original_did(foreign, tmp_path):
    command, expected = foreign
    run(*command, *STEPS, *VALIDATE)
    np.testing.assert_allclose(run_csv("predict", tmp_path / "m.json", TECATOR).fat, expected)
    model = load_model(tmp_path / "m.json")
    assert model.screening
    assert model.axis_unit == "nm"


def test_show_describes_what_was_stated(foreign, tmp_path):
    run(*foreign[0], *STEPS, "--error", 2.5, "--value-range", "1-50", "--unit", "%")
    text = run("model", "show", tmp_path / "m.json").stdout
    for fact in ("fat (%)", "1 to 50", "2.50 (RMSE", "100 of 100", "SNV, derivative 1", "none"):
        assert fact in text
    figures = json.loads(run("model", "show", tmp_path / "m.json", "--json").stdout)
    assert figures["analytes"]["fat"]["error"] == 2.5
    shown = run_csv("model", "show", tmp_path / "m.json", "--coefficients")
    np.testing.assert_allclose(shown.coefficient, pd.read_csv(tmp_path / "b.csv").b)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ([*STEPS, *VALIDATE, "--intercept", 500], "worse than the mean"),
        ([*STEPS, "--error", 2], "both --error and --value-range"),
        (["--scatter", "msc", *VALIDATE], "--msc-reference"),
    ],
)
def test_a_wrong_or_incomplete_import_writes_nothing(foreign, tmp_path, options, message):
    with pytest.raises(InputError, match=message):
        run(*foreign[0], *options)
    assert not (tmp_path / "m.json").exists()

import numpy as np
import pytest
from msgspec.structs import replace

from harness.models import plain_model, tecator
from nirstream.calibration.fit import calibrate
from nirstream.calibration.inputs import CalibrationSet, FitOptions
from nirstream.model.missing import score_with_gaps


@pytest.fixture(scope="module")
def narrow():
    """A model of 870 to 1030 nm, and spectra of 850 to 1050."""
    _, table = tecator()
    data = CalibrationSet(
        tuple(table.ids), table.axis, table.spectra, {"fat": table.numbers("fat")}
    )
    return calibrate(data, FitOptions(compare=False, ranges=((870, 1030),))).model, table.spectra


def test_channels_that_nothing_reads_may_be_missing_and_change_no_score(narrow):
    model, spectra = narrow
    outside = (model.positions < 870) | (model.positions > 1030)
    whole = model.score(spectra)
    _, scores = score_with_gaps(np.where(outside, np.nan, spectra), None, model)
    for name in ("values", "widening", "t2", "q", "outlier"):
        np.testing.assert_allclose(getattr(scores, name), getattr(whole, name), rtol=1e-6)
    assert np.abs(scores.level - whole.level).max() < 0.1 * model.screening.level_spread


def test_a_missing_channel_that_is_read_spoils_only_its_own_spectrum(narrow):
    model, spectra = narrow
    spectra = spectra[:3].copy()
    spectra[0, 50] = spectra[1, 0] = np.nan
    assert score_with_gaps(spectra, None, model)[1].usable.tolist() == [False, True, True]


def test_screening_reads_channels_too():
    spectrum = np.array([[0.2, 0.5, 0.6, np.nan]])
    assert not score_with_gaps(spectrum, None, plain_model())[1].usable[0]
    unscreened = replace(plain_model(), screening=None)
    assert score_with_gaps(spectrum, None, unscreened)[1].values.tolist() == [[20]]

import numpy as np
import pytest
from msgspec.structs import replace

from benchmarks.datasets import split
from nirstream.calibration.importing import import_linear
from nirstream.calibration.screening import find_wild, fit_screening


def screened(data):
    model = import_linear("x", data.axis, 0 * data.axis + 1, 0, error=1, value_range=(0, 1e4))
    screening = fit_screening(data.spectra, data.axis, np.arange(len(data.ids)))
    return replace(model, screening=screening)


def test_limits_pass_unseen_spectra_and_flag_a_new_band(mixtures):
    model, test = screened(mixtures()), mixtures(2000, seed=1)
    assert 0.001 < model.score(test.spectra).outlier.mean() < 0.05
    band = 0.02 * np.exp(-(((test.axis - 1390) / 15) ** 2))
    assert model.score(test.spectra + band).outlier.all()


def test_the_fitted_spectra_have_the_mean_t2_that_theory_gives(mixtures):
    data = mixtures(50)
    assert screened(data).score(data.spectra).t2.mean() == pytest.approx(8 * 49 / 50)


def test_wild_spectra_cannot_vouch_for_each_other(mixtures):
    data = mixtures()
    data.spectra[:4] += np.sin(data.axis)
    assert np.flatnonzero(find_wild(data.spectra, data.axis, np.arange(100))).tolist() == [
        0,
        1,
        2,
        3,
    ]


def test_another_instrument_is_flagged_and_the_same_one_is_not(data_dir):
    (train, test), (_, swapped) = split("corn_m5", "oil"), split("corn_mp5", "oil")
    model = screened(train)
    assert model.score(test.spectra).outlier.mean() < 0.05
    assert model.score(swapped.spectra).outlier.mean() > 0.95

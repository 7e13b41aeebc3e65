from dataclasses import replace

import numpy as np
import pytest
from sklearn.linear_model import Ridge

from nirstream.calibration.fit import calibrate
from nirstream.calibration.importing import model_from_pls
from nirstream.calibration.inputs import FitOptions
from nirstream.calibration.repair.recalibration import recalibrate
from nirstream.calibration.widening import _Knowledge
from nirstream.model.pretreatment import Pretreatment

QUICK = FitOptions(pretreatment=Pretreatment(), compare=False)
CHANNELS = np.arange(60)


def band(centre):
    return lambda spectra, size: spectra + size * np.exp(-(((CHANNELS - centre) / 2) ** 2))


def shift(spectra, size):
    return np.array([np.interp(CHANNELS + 20 * size, CHANNELS, row) for row in spectra])


@pytest.fixture(scope="module", params=["fitted", "imported"])
def model(request, mixtures):
    data = mixtures()
    if request.param == "fitted":
        return calibrate(data, QUICK).model
    ridge = Ridge(1e-5).fit(data.spectra, data.references["fat"])
    return model_from_pls(ridge, "fat", data.axis, validation=mixtures(60, seed=5))


def test_held_out_leverage_is_that_of_a_fit_without_the_fold():
    F, folds = np.random.default_rng(0).normal(size=(12, 20)), np.arange(12) % 3
    expected = np.empty(12)
    for fold in range(3):
        rest, out = F[folds != fold], F[folds == fold]
        rest, out = rest - rest.mean(axis=0), out - rest.mean(axis=0)
        expected[folds == fold] = np.diag(out @ np.linalg.inv(rest.T @ rest + np.eye(20)) @ out.T)
    np.testing.assert_allclose(_Knowledge(F - F.mean(axis=0), folds).held_out_h(), expected)


def test_sound_spectra_keep_their_interval_and_are_seldom_flagged(model, mixtures):
    scores = model.score(mixtures(1000, seed=1).spectra)
    assert np.median(scores.widening) < 1.3
    assert scores.outlier.mean() < 0.02


@pytest.mark.parametrize("fault", [band(10), band(22), shift])
def test_no_size_of_fault_leaves_many_values_silently_wrong(model, mixtures, fault):
    test, (fat,) = mixtures(300, seed=1), model.analytes
    silent, fixed = [], []
    for size in np.geomspace(1e-4, 0.1, 20):
        scores = model.score(fault(test.spectra, size))
        errors = np.abs(scores.values[:, 0] - test.references["fat"]) / fat.interval
        silent.append(np.mean((errors > scores.widening[:, 0]) & ~scores.outlier))
        fixed.append(np.mean(errors > 1))
    assert max(silent) < 0.08
    assert scores.outlier.all() or max(fixed) < 0.08


def test_a_model_of_very_few_channels_still_sees_a_fault_in_them(mixtures):
    model = calibrate(mixtures(), replace(QUICK, method="aen", max_channels=4)).model
    for channel in model.analytes[0].channels:
        assert model.score(band(channel)(mixtures(50, seed=1).spectra, 0.02)).unsure.all()


def test_a_repair_takes_the_changed_instrument_as_usual_and_still_sees_a_fault(model, mixtures):
    paired, test = mixtures(15, seed=2), mixtures(300, seed=3)
    assert model.score(band(10)(test.spectra, 0.05)).unsure.all()
    repaired = recalibrate(model, band(10)(paired.spectra, 0.05), paired.references).candidate
    assert repaired.score(band(10)(test.spectra, 0.05)).unsure.mean() < 0.05
    assert repaired.score(band(10)(test.spectra, 0.1)).unsure.all()


def test_a_fault_is_estimated_even_where_its_rows_are_huge_and_alike():
    F = np.random.default_rng(0).normal(size=(30, 5))
    fault = np.array([1.0, 0, 2, 0, 0])
    knowledge = _Knowledge(F - F.mean(axis=0), np.arange(30) % 3)
    gauge = knowledge.estimate(1e9 * np.array([fault, fault]), np.array([3e9, 3e9]))
    assert gauge @ fault == pytest.approx(3)

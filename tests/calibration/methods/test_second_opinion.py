from dataclasses import replace

import msgspec
import numpy as np
import pytest
from sklearn.gaussian_process import GaussianProcessRegressor, kernels

from nirstream.calibration.fit import calibrate
from nirstream.calibration.inputs import FitOptions
from nirstream.calibration.methods.process import likeliest
from nirstream.model.pretreatment import Pretreatment
from nirstream.model.statistics import compare

QUICK = FitOptions(pretreatment=Pretreatment(), compare=False)


def saddle(data):
    """Fat that also depends on the product of two other bands, which no curve can follow."""
    second, third = (data.spectra[:, c] - data.spectra[:, 0] - 0.28 for c in (23, 35))
    return replace(data, references={"fat": data.references["fat"] + 200 * second * third})


def rmsep(model, test):
    return compare(test.references["fat"], model.predict(test.spectra)[:, 0]).rmse


@pytest.fixture(scope="module")
def headed(mixtures):
    return calibrate(saddle(mixtures(150)), QUICK).model


def test_the_likeliest_process_is_that_of_scikit_learn():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(80, 2))
    y = 3 * x[:, 0] + 4 * np.sin(2 * x[:, 1]) + rng.normal(0, 1, 80)
    kernel = (
        1.0 * kernels.DotProduct(0, "fixed")
        + 1.0 * kernels.RationalQuadratic(alpha_bounds="fixed")
        + kernels.WhiteKernel()
        + kernels.ConstantKernel(100, "fixed")
    )
    with np.errstate(divide="ignore"):
        found = GaussianProcessRegressor(kernel).fit(x, y - y.mean()).kernel_
    linear, curved, length, noise = np.exp(found.theta)
    expected = linear / noise, curved / noise, 1 / (2 * length**2)
    assert likeliest(x, x, y) == pytest.approx(expected, rel=0.25)


def test_a_head_follows_what_a_linear_model_cannot_and_states_its_error(headed, mixtures):
    test = saddle(mixtures(500, seed=1))
    linear = calibrate(saddle(mixtures(150)), replace(QUICK, linear=True)).model
    assert (linear.analytes[0].head, linear.analytes[0].curve) == (None, None)
    assert rmsep(headed, test) < rmsep(linear, test) / 2
    assert headed.analytes[0].error == pytest.approx(rmsep(headed, test), rel=0.3)


def test_far_from_the_calibration_the_value_is_the_linear_one(headed, mixtures):
    (fat,) = headed.analytes
    bare = msgspec.structs.replace(headed, analytes=(msgspec.structs.replace(fat, head=None),))
    far = 3 * mixtures(20, seed=1).spectra
    np.testing.assert_allclose(headed.predict(far), bare.predict(far), rtol=1e-14)


def test_linear_data_get_no_head(mixtures):
    assert calibrate(mixtures(), QUICK).model.analytes[0].head is None


@pytest.mark.parametrize("most", [10, 45])
def test_a_limit_on_channels_counts_those_of_the_head(mixtures, most):
    model = calibrate(saddle(mixtures()), replace(QUICK, max_channels=most)).model
    assert len(model.analytes[0].channels) <= most


@pytest.mark.parametrize("seed", range(4))
def test_no_opinion_finds_skill_in_noise(mixtures, seed):
    noise = np.random.default_rng(seed + 10).normal(size=30)
    data = replace(mixtures(30, seed), references={"fat": noise})
    assert calibrate(data, QUICK).analytes[0].chosen.rmsecv > 0.8 * noise.std()


def test_wrong_values_that_only_a_head_can_see_do_it_no_harm(headed, mixtures):
    data, test = saddle(mixtures(150)), saddle(mixtures(500, seed=1))
    data.references["fat"][[5, 50, 90, 120]] += [1.8, -1.8, 1.8, -1.8]
    assert rmsep(calibrate(data, QUICK).model, test) < 1.15 * rmsep(headed, test)

import math

import pytest
from scipy import stats

from nirstream.model.statistics import compare

LAB = [10.2, 11.1, 11.9, 12.4, 13.0, 13.8, 14.5, 15.1, 15.9, 16.6]
PREDICTIONS = [10.5, 11.2, 12.3, 12.5, 13.4, 13.9, 14.9, 15.2, 16.4, 16.8]


def test_figures_match_the_worked_example():
    expected = {
        "press": 0.9,
        "mse": 0.09,
        "rmse": 0.3,
        "bias": -0.26,
        "sep": 0.157762,
        "bias_limit": 0.112856,
        "slope": 0.985619,
        "intercept": -0.062836,
        "rp": 0.997279,
        "mrpe": 1.93309,
    }
    agreement = compare(LAB, PREDICTIONS)
    assert {name: getattr(agreement, name) for name in expected} == pytest.approx(expected, 1e-5)


def test_limits_match_scipy():
    agreement = compare(LAB, PREDICTIONS)
    slope_error = stats.linregress(PREDICTIONS, LAB).stderr
    assert agreement.slope_limit == pytest.approx(stats.t.ppf(0.975, 8) * slope_error)
    assert agreement.sep_limit(0.2, 50) == pytest.approx(0.2 * stats.f.ppf(0.95, 9, 50) ** 0.5)


def test_too_few_pairs_give_nan_and_never_zero():
    assert math.isnan(compare([], []).rmse)
    assert math.isnan(compare([], []).bias_limit)
    one = compare([1.0], [1.5])
    assert one.rmse == 0.5
    assert math.isnan(one.sep)
    assert math.isnan(one.slope)

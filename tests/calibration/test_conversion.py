import numpy as np
import pytest
from scipy.interpolate import CubicSpline

from nirstream.calibration.transfer.conversion import Conversion, bridge


@pytest.mark.parametrize(("gain", "shift"), [(0.8, 0), (1, 6), (1000, -4)])
def test_a_few_samples_tell_how_the_new_instrument_sees_others(mixtures, gain, shift):
    data = mixtures(40)
    axis, old = data.axis[2:-2], data.spectra
    new = gain * CubicSpline(data.axis, old, axis=1)(axis + shift) + np.sin(axis / 40)
    convert = Conversion.in_full(bridge(data.axis, axis)[0], old[:6], new[:6])
    assert np.std(convert(old[6:]) - new[6:]) < 0.03 * new.std(axis=0).mean()


def test_three_channels_give_no_wild_constants(mixtures):
    data = mixtures(10)
    new = data.spectra[:, ::25] + np.random.default_rng(0).normal(0, 1e-3, (10, 3))
    convert = Conversion.in_full(bridge(data.axis, data.axis[::25])[0], data.spectra, new)
    assert np.abs(convert(data.spectra) - new).max() < 0.01

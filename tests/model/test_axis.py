import numpy as np
import pytest

from nirstream.errors import InputError
from nirstream.model.axis import align

TARGET = np.array([1000.0, 1002.0, 1004.0])
SPECTRA = np.array([[1.0, 2.0, 4.0]])


def test_a_rounded_axis_is_the_same_and_a_reversed_one_is_put_in_order():
    assert align(SPECTRA, TARGET + 0.01, TARGET).tolist() == [[1, 2, 4]]
    assert align(SPECTRA, TARGET[::-1], TARGET).tolist() == [[4, 2, 1]]


def test_another_axis_is_resampled_only_on_request():
    axis = np.array([1005.0, 1001.0, 999.0])
    with pytest.raises(InputError, match="3 channels from 1005 to 999"):
        align(SPECTRA, axis, TARGET)
    assert align(SPECTRA, axis, TARGET, resample=True).tolist() == [[3, 1.75, 1.25]]


def test_spectra_are_never_extrapolated():
    with pytest.raises(InputError, match="never extrapolated"):
        align(SPECTRA, TARGET + 1, TARGET, resample=True)

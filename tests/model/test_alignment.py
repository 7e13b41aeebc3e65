import numpy as np
import pytest
from scipy.interpolate import CubicSpline

from nirstream.errors import InputError
from nirstream.model.alignment import TargetAxis, align

NM = np.arange(1100.0, 1500, 2)
TARGET = TargetAxis(NM, "nm")
WIDE = np.arange(1090.4, 1510, 2)


def bands(nm):
    """As narrow as those of a solid in the near infrared get: 24 nm at half height."""
    return (
        0.4 + 0.3 * np.exp(-(((nm - 1210) / 14.4) ** 2)) + 0.5 * np.exp(-(((nm - 1450) / 40) ** 2))
    )


def test_a_rounded_axis_is_the_same_and_a_reversed_one_is_put_in_order():
    assert (align(bands(NM), NM + 0.01, TARGET) == bands(NM)).all()
    assert (align(bands(NM)[::-1], NM[::-1], TARGET) == bands(NM)).all()


def test_another_axis_is_resampled_only_on_request():
    with pytest.raises(InputError, match=r"channel 1 is at 1100\.4, not 1100"):
        align(bands(NM), NM + 0.4, TARGET)


@pytest.mark.parametrize("axis", [WIDE, WIDE[::-1], np.geomspace(1099, 1499, 150)])
def test_it_errs_no_more_than_a_spline_and_far_less_than_straight_lines(axis):
    rising = np.sort(axis)
    ours, spline, straight = (
        np.abs(values - bands(NM)).max()
        for values in (
            align(bands(axis), axis, TARGET, resample=True),
            CubicSpline(rising, bands(rising))(NM),
            np.interp(NM, rising, bands(rising)),
        )
    )
    assert ours <= spline < straight / 50


@pytest.mark.parametrize(("unit", "target_unit"), [("cm-1", "nm"), ("", "nm"), ("cm-1", "")])
def test_wavenumbers_convert_whether_or_not_they_say_what_they_are(unit, target_unit):
    axis, target = np.arange(9200.0, 6600, -8), TargetAxis(NM, target_unit)
    values = align(bands(1e7 / axis), axis, target, unit, resample=True)
    np.testing.assert_allclose(values, bands(NM), atol=1e-6)


def test_micrometres_need_no_resampling_and_nm_go_onto_wavenumbers():
    assert (align(bands(NM), NM / 1000, TARGET, "um") == bands(NM)).all()
    target = TargetAxis(np.arange(9000.0, 6700, -8), "cm-1")
    values = align(bands(WIDE), WIDE, target, "nm", resample=True)
    np.testing.assert_allclose(values, bands(1e7 / target.positions), atol=1e-5)


@pytest.mark.parametrize("resample", [False, True])
def test_the_same_numbers_in_another_unit_are_another_axis(resample):
    with pytest.raises(InputError, match=r"1498 cm-1, but .* 1498 nm"):
        align(bands(NM), NM, TARGET, "cm-1", resample=resample)


def test_only_channels_that_are_not_needed_may_lie_beyond_the_axis():
    with pytest.raises(InputError, match="does not reach 1100, and spectra are never extrapolated"):
        align(bands(NM + 0.4), NM + 0.4, TARGET, resample=True)
    values = align(bands(NM + 0.4), NM + 0.4, TARGET._replace(needed=NM > 1100), resample=True)
    assert np.isnan(values[0])
    np.testing.assert_allclose(values[1:], bands(NM[1:]), atol=1e-5)


def test_a_hole_between_two_detectors_is_not_bridged():
    axis = WIDE[(WIDE < 1250) | (WIDE > 1300)]
    with pytest.raises(InputError, match="does not reach 1250"):
        align(bands(axis), axis, TARGET, resample=True)


def test_channels_that_crowd_at_a_step_between_detectors_do_not_ring():
    axis = np.r_[np.arange(1099.0, 1302, 2), np.arange(1301.02, 1502, 2)]
    values = align((axis > 1301.01) * 0.01, axis, TARGET, resample=True)
    np.testing.assert_allclose(values, (NM > 1301) * 0.01, atol=0.01)


@pytest.mark.parametrize("mark", [np.nan, np.inf, 3.4e38])
def test_a_missing_value_costs_only_the_channels_beside_it(mark):
    spectra = np.tile(bands(WIDE), (2, 1))
    spectra[1, np.isclose(WIDE, 1300.4)] = mark
    values = align(spectra, WIDE, TARGET, resample=True)
    assert NM[np.isnan(values[1])].tolist() == [1300, 1302]
    assert np.isfinite(values[0]).all()
    assert np.nanmax(np.abs(values - bands(NM))) < 1e-5


@pytest.mark.parametrize("axis", [[1.0], [1100, 1100, 1500], [1100, np.nan, 1500]])
def test_an_axis_must_rise_or_fall(axis):
    with pytest.raises(InputError, match="the axis"):
        align(np.ones(len(axis)), np.array(axis, float), TARGET, resample=True)


def test_reflectance_is_resampled_as_its_absorbance_would_be():
    absorbance = np.random.default_rng(0).normal(5, 0.3, len(WIDE))
    spectra = np.array([10**-absorbance, WIDE - 1300])  # the second has no logarithm
    values = align(spectra, WIDE, TARGET, quantity="reflectance", resample=True)
    np.testing.assert_allclose(-np.log10(values[0]), align(absorbance, WIDE, TARGET, resample=True))
    np.testing.assert_allclose(values[1], NM - 1300, atol=1e-9)

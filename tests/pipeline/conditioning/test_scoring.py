"""Real spectra as another instrument would send them, against the predictions of the originals."""

import numpy as np
import pytest
from msgspec.structs import replace
from scipy.interpolate import CubicSpline

from harness.models import plain_model, plain_spectrum, tecator
from harness.rig import START, Rig


def as_counts(absorbance, axis):
    dark = 1000 + 20 * np.sin(axis)
    white = dark + 5e4 * np.exp(-(((axis - axis.mean()) / np.ptp(axis)) ** 2))
    scans = dark + (white - dark) * 10**-absorbance
    return {"dark": dark.tolist(), "white": white.tolist(), "values": scans.tolist()}


@pytest.mark.parametrize("unit", ["nm", "cm-1"])
def test_counts_on_another_axis_and_several_a_message_give_the_originals_predictions(unit):
    model, test = tecator()
    step = test.axis[1] - test.axis[0]
    nm = np.arange(test.axis[0] - step + 0.4, test.axis[-1] + step, step)
    if unit == "cm-1":
        nm = 1e7 / np.linspace(1e7 / nm[0], 1e7 / nm[-1], 150)
    message = as_counts(CubicSpline(test.axis, test.spectra, axis=1)(nm), nm)
    axis = (nm if unit == "nm" else 1e7 / nm).tolist()
    rig = Rig(model, quantity="counts", resample=True)
    rig.send("spectrum", message | {"id": "m", "time": START, "period_s": 0.1, "axis": axis})
    results, scores = rig.results(), model.score(test.spectra)
    errors = [result["values"]["fat"] for result in results] - scores.values[:, 0]
    assert np.abs(errors).max() < 0.1 * model.analytes[0].error
    assert [result["status"] == "outlier" for result in results] == scores.outlier.tolist()


def test_another_axis_is_rejected_unless_it_is_to_be_resampled_and_reaches():
    shifted = {"axis": [1010, 1110, 1210, 1310]}
    assert "`resample: true` interpolates" in Rig().scan(**shifted)["reason"]
    assert "never extrapolated" in Rig(resample=True).scan(**shifted)["reason"]
    assert "4 channels, and its axis 2" in Rig(resample=True).scan(axis=[900, 1400])["reason"]


def test_a_dead_pixel_does_no_harm_where_nothing_reads():
    values = [*plain_spectrum(23)[:3], None]
    assert "first at 1300 nm" in Rig().scan(values=values)["reason"]
    rig = Rig(replace(plain_model(), screening=None))
    assert rig.scan(id="a", values=values)["values"] == {"fat": 23}
    rig.scan(id="a", values=values)
    assert len(rig.results()) == 1

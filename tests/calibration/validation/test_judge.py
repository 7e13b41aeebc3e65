"""Fit, import and recalibrate reach one verdict on the same evidence."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.linear_model import Ridge

from nirstream.calibration.fit import calibrate
from nirstream.calibration.importing import import_linear, model_from_pls
from nirstream.calibration.inputs import FitOptions
from nirstream.calibration.repair.recalibration import recalibrate
from nirstream.model.pretreatment import Pretreatment

QUICK = FitOptions(pretreatment=Pretreatment(), compare=False)


def with_lab_error(data, error):
    noise = np.random.default_rng(7).normal(0, error, len(data.ids))
    return replace(data, references={"fat": data.references["fat"] + noise})


@pytest.mark.parametrize(("lab_error", "good"), [(1, True), (4.5, False)])
def test_every_way_of_making_a_model_gets_the_same_verdict(mixtures, lab_error, good):
    """The samples' standard deviation is 2.9, so these explain 89% and 29% of the variance."""
    clean, data = mixtures(), with_lab_error(mixtures(80, seed=1), lab_error)
    ridge = Ridge(1e-5).fit(clean.spectra, clean.references["fat"])
    imported = model_from_pls(ridge, "fat", clean.axis, validation=data)
    fitted = calibrate(data, QUICK).model
    assert fitted.provenance.no_good == imported.provenance.no_good == (() if good else ("fat",))

    biased = {"fat": data.references["fat"] + 10}
    outcome = recalibrate(calibrate(clean, QUICK).model, data.spectra, biased)
    assert outcome.candidate.provenance.no_good == fitted.provenance.no_good
    assert ("no good" not in outcome.verdict) == good


def test_a_stated_error_is_judged_against_the_stated_range():
    models = [import_linear("fat", [1, 2], [1, 1], 0, error=e, value_range=(0, 10)) for e in (1, 3)]
    assert [model.provenance.no_good for model in models] == [(), ("fat",)]

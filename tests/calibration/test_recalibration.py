from dataclasses import replace

import numpy as np
import pytest

from nirstream.calibration.fit import FitOptions, calibrate
from nirstream.calibration.recalibration import recalibrate
from nirstream.model.pretreatment import Pretreatment
from nirstream.model.statistics import compare

QUICK = FitOptions(pretreatment=Pretreatment(), compare=False)


@pytest.fixture(scope="module")
def model(mixtures):
    return calibrate(mixtures(), QUICK).model


def repair(model, mixtures, change, pairs=12, **more):
    """The outcome after the instrument's spectra change, and the candidate's RMSEP."""
    paired, test = mixtures(pairs, seed=2), mixtures(300, seed=3)
    outcome = recalibrate(model, change(paired.spectra), paired.references, **more)
    scores = (outcome.candidate or model).score(change(test.spectra))
    return outcome, compare(test.references["fat"], scores.values[:, 0]).rmse, scores.outlier.mean()


def fouled(spectra):
    return spectra + 0.05 * np.sin(np.arange(spectra.shape[1]) / 4)


def test_a_sound_model_needs_nothing(model, mixtures):
    outcome, *_ = repair(model, mixtures, np.copy)
    assert (outcome.candidate, outcome.verdict) == (None, "Nothing is needed.")


def test_seven_pairs_are_too_few(model, mixtures):
    outcome, *_ = repair(model, mixtures, fouled, pairs=7)
    assert outcome.candidate is None
    assert "too few" in outcome.verdict


def test_an_offset_gets_a_bias_and_its_spectra_are_familiar_again(model, mixtures):
    outcome, error, outliers = repair(model, mixtures, fouled)
    assert outcome.repairs[0].remedy == "bias"
    assert outcome.repairs[0].gain > 0.5
    assert error < 0.125
    assert outliers < 0.1
    assert outcome.candidate.score(mixtures().spectra).outlier.all()
    assert outcome.candidate.provenance.parent == model.id
    assert outcome.candidate.analytes[0].error_samples == 12


def test_unfamiliar_spectra_get_a_bias_even_where_the_pairs_show_none(model, mixtures):
    paired = mixtures(12, seed=2)
    spectra = fouled(paired.spectra)
    lab = model.predict(spectra)[:, 0] + np.resize([0.1, -0.1], 12)
    outcome = recalibrate(model, spectra, {"fat": lab})
    assert (outcome.repairs[0].remedy, outcome.screening_renewed) == ("bias", True)


def test_a_gain_gets_slope_and_bias(model, mixtures):
    outcome, error, _ = repair(model, mixtures, lambda spectra: 0.8 * spectra)
    assert outcome.repairs[0].remedy == "slope and bias"
    assert error < 0.14


def test_a_new_interferent_gets_a_refit(model, mixtures):
    def interfered(spectra):
        amounts = np.random.default_rng(len(spectra)).uniform(0, 1, (len(spectra), 1))
        return spectra + amounts * (fouled(spectra) - spectra)

    _, corrected, _ = repair(model, mixtures, interfered)
    outcome, refitted, _ = repair(model, mixtures, interfered, original=mixtures())
    assert outcome.repairs[0].remedy == "refit"
    assert refitted < 0.15 < corrected / 2


def test_one_wild_pair_is_named_and_does_not_move_the_bias(model, mixtures):
    paired = mixtures(12, seed=2)
    lab = np.r_[150, paired.references["fat"][1:] + 1]
    (outcome,) = recalibrate(model, paired.spectra, {"fat": lab}).repairs
    assert outcome.analyte.intercept - model.analytes[0].intercept == pytest.approx(1, abs=0.1)
    assert "without the lab value 150" in outcome.verdict


def test_screening_stays_while_an_analyte_is_unchecked(mixtures):
    data = mixtures()
    both = replace(data, references={**data.references, "lean": 100 - data.references["fat"]})
    outcome, _, outliers = repair(calibrate(both, QUICK).model, mixtures, fouled)
    assert [each.remedy for each in outcome.repairs] == ["bias", None]
    assert "too few for lean" in outcome.verdict
    assert outliers == 1

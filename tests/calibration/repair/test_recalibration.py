from dataclasses import replace

import msgspec
import numpy as np
import pytest

from nirstream.calibration.fit import calibrate
from nirstream.calibration.inputs import FitOptions
from nirstream.calibration.repair.recalibration import recalibrate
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


def steady(data, rows=12):
    """The samples nearest to 15, which differ by less than a lab's error."""
    nearest = np.argsort(np.abs(data.references["fat"] - 15))[:rows]
    return data.spectra[nearest], data.references["fat"][nearest]


def test_a_steady_line_can_have_its_bias_repaired(model, mixtures):
    spectra, lab = steady(mixtures(1000, seed=2))
    candidate = recalibrate(model, spectra, {"fat": lab + 1}).candidate
    assert candidate.provenance.no_good == ()


def test_a_repair_that_errs_more_than_its_samples_differ_is_refused(model, mixtures):
    spectra, lab = steady(mixtures(150, seed=2))
    swapped = fouled(spectra) + np.random.default_rng(0).normal(0, 0.02, spectra.shape)
    outcome = recalibrate(model, swapped, {"fat": lab + 5})
    assert outcome.candidate is None
    assert outcome.verdict.startswith("This model is no good for fat, even with the best remedy")


def test_an_analyte_beyond_repair_is_marked_and_keeps_its_predictor(mixtures):
    data, paired = mixtures(), mixtures(12, seed=2)
    both = replace(data, references={**data.references, "lean": 100 - data.references["fat"]})
    model, fat = calibrate(both, QUICK).model, paired.references["fat"]
    candidate = recalibrate(model, paired.spectra, {"fat": fat + 2, "lean": 90 + fat}).candidate
    assert candidate.provenance.no_good == ("lean",)
    assert [candidate.predictors[n] == model.predictors[n] for n in model.names] == [False, True]


BELT = 1.2 + 0.3 * np.linspace(0, 1, 60) ** 2


def scanned(spectra, gaps):
    """Seven scans of each sample, of which these are of the bare belt."""
    rng = np.random.default_rng(0)
    samples = np.repeat(spectra[:, None], 7, axis=1)
    samples[:, gaps] = BELT
    return samples + rng.normal(0, 1e-4, samples.shape)


@pytest.mark.parametrize(("gaps", "screened"), [([3], True), ([0, 2, 4, 6], True), ([3], False)])
def test_gaps_of_bare_belt_teach_nothing_though_every_scan_is_an_outlier(
    model, mixtures, gaps, screened
):
    paired, test = mixtures(20, seed=2), mixtures(300, seed=3)
    samples = scanned(fouled(paired.spectra), gaps)
    assert model.score(np.vstack(samples)).outlier.all()
    idle = np.tile(BELT, (50, 1))
    before = model if screened else msgspec.structs.replace(model, screening=None)
    candidate = recalibrate(before, samples, paired.references, latest=idle).candidate
    scores = candidate.score(fouled(test.spectra))
    assert compare(test.references["fat"], scores.values[:, 0]).rmse < 0.125
    assert scores.outlier.mean() < 0.15
    assert candidate.score([BELT, (BELT + 6 * fouled(test.spectra)[0]) / 7]).outlier.all()


def test_a_kept_mean_that_holds_a_gap_is_left_out(model, mixtures):
    paired, lamp = mixtures(20, seed=2), 0.01 * np.sin(np.arange(60) / 4)
    means = paired.spectra + lamp
    means[::2] = (5 * means[::2] + 2 * BELT) / 7
    latest = mixtures(30, seed=4).spectra + lamp
    outcome = recalibrate(model, means, paired.references, latest=latest, averaged=True)
    assert (outcome.unlike, outcome.repairs[0].pairs) == (10, 10)
    assert outcome.repairs[0].analyte.error < 0.15


def test_a_window_that_has_been_cleaned_is_not_built_into_the_model(model, mixtures):
    paired, clean = mixtures(12, seed=2), mixtures(20, seed=3)
    outcome = recalibrate(model, fouled(paired.spectra), paired.references, latest=clean.spectra)
    assert (outcome.candidate, outcome.unlike) == (None, 12)


@pytest.mark.parametrize(("sound", "unlike"), [(0, 0), (1, 0), (3, 12)])
def test_nor_is_a_fault_whose_end_only_the_lab_values_show(model, mixtures, sound, unlike):
    paired = mixtures(12 + sound, seed=2)
    lab = paired.references["fat"] + 5 * model.analytes[0].error * (np.arange(12 + sound) < 12)
    outcome = recalibrate(model, paired.spectra, {"fat": lab}, alarmed=["fat"])
    assert (outcome.unlike, outcome.candidate is None) == (unlike, unlike > 0)


def test_a_refit_learns_flagged_samples_that_their_lab_values_vouch_for(model, mixtures):
    paired, clean = mixtures(30, seed=2), mixtures(20, seed=3)
    (term,) = model.analytes[0].terms
    harmless = 0.02 * np.sin(np.arange(60) / 2)
    harmless[list(term.channels)] = 0
    spectra = paired.spectra.copy()
    spectra[:12:4] += harmless
    spectra[1] = BELT
    spectra[14:20] = fouled(spectra[14:20])
    lab = paired.references["fat"].copy()
    lab[1] = model.predict(BELT)[0, 0]
    assert model.score(spectra).outlier.sum() == 10
    outcome = recalibrate(
        model, spectra, {"fat": lab}, latest=clean.spectra, original=mixtures(), remedy="refit"
    )
    assert (outcome.added, outcome.unlike) == (23, 7)


def test_a_refit_leaves_an_analyte_without_new_values_its_predictor(mixtures):
    data, paired = mixtures(), mixtures(3, seed=2)
    both = replace(data, references={**data.references, "lean": 100 - data.references["fat"]})
    model = calibrate(both, QUICK).model
    grown = recalibrate(model, paired.spectra, paired.references, original=both, remedy="refit")
    same = [grown.candidate.predictors[name] == model.predictors[name] for name in model.names]
    assert same == [False, True]


def test_a_remedy_that_is_asked_for_spares_an_analyte_that_is_sound(model, mixtures):
    [fat] = model.analytes
    both = msgspec.structs.replace(model, analytes=(fat, msgspec.structs.replace(fat, name="oil")))
    paired = mixtures(12, seed=2)
    lab = paired.references["fat"]
    outcome = recalibrate(both, paired.spectra, {"fat": lab + 1, "oil": lab}, remedy="bias")
    assert [each.remedy for each in outcome.repairs] == ["bias", "none"]
    assert outcome.candidate.predictors["oil"] == both.predictors["oil"]


def test_it_says_when_the_remedy_that_is_asked_for_is_far_worse_than_another(model, mixtures):
    outcome, *_ = repair(model, mixtures, lambda spectra: 0.8 * spectra, remedy="bias")
    assert "far worse than slope and bias" in outcome.repairs[0].verdict

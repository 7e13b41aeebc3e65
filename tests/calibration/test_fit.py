from dataclasses import replace

import numpy as np
import pytest
from sklearn.cross_decomposition import PLSRegression

from nirstream.calibration.fit import calibrate
from nirstream.calibration.folds import assign_folds
from nirstream.calibration.from_table import calibration_set
from nirstream.calibration.inputs import CalibrationSet, FitOptions
from nirstream.calibration.samples import number_samples
from nirstream.errors import InputError
from nirstream.formats.table import read_table
from nirstream.model.fingerprints import recognise
from nirstream.model.pretreatment import Pretreatment
from nirstream.model.statistics import compare

QUICK = FitOptions(pretreatment=Pretreatment(), compare=False)


def rmsep(model, test):
    return compare(*test.references.values(), model.predict(test.spectra)[:, 0]).rmse


def with_fat(data, fat):
    return replace(data, references={"fat": fat})


@pytest.fixture(scope="module")
def full(mixtures):
    steps = []
    options = FitOptions(beside=("aen", "en", "pls"), paths=True)
    return calibrate(mixtures(), options, lambda *step: steps.append(step)), steps


def test_every_method_reaches_the_lab_error_and_states_it(full, mixtures):
    (fit,), test = full[0].analytes, mixtures(1000, seed=1)
    assert [fitted.method for fitted in fit.comparisons] == ["aen", "en", "pls"]
    for fitted in (fit.chosen, *fit.comparisons):
        assert rmsep(fitted.model, test) < 0.12
        assert fitted.rmsecv == pytest.approx(0.105, rel=0.2)
    residuals = test.references["fat"] - full[0].model.predict(test.spectra)[:, 0]
    assert 0.9 < np.mean(np.abs(residuals) < full[0].model.analytes[0].interval) < 0.99
    assert (full[0].faults["fat"], fit.distrusted, fit.chosen.model.analytes[0].curve) == (
        None,
        (),
        None,
    )


def test_paths_start_empty_and_the_adaptive_one_keeps_within_the_first(full):
    en, aen = full[0].analytes[0].paths
    assert not en.coefficients[0].any()
    assert en.mse[en.chosen] < en.mse[0] / 100
    assert set(aen.channels) <= set(en.channels[en.coefficients[en.chosen] != 0])


def test_progress_rises_to_its_total(full):
    done, totals = zip(*full[1], strict=True)
    assert list(done) == sorted(done)
    assert set(totals) == {done[-1]}


def test_the_fit_is_repeatable_on_any_number_of_jobs(full, mixtures):
    again = calibrate(mixtures(), FitOptions(jobs=2, compare=False))
    assert again.model.analytes == full[0].model.analytes


def test_a_reversed_axis_and_reflectance_give_the_same_predictions(full, mixtures):
    data = mixtures()
    percent = 100 * 10 ** -data.spectra[:, ::-1]
    other = replace(data, axis=data.axis[::-1], spectra=percent, quantity="reflectance_percent")
    predicted = calibrate(other, FitOptions(compare=False)).model.predict(percent)
    np.testing.assert_allclose(predicted, full[0].model.predict(data.spectra), atol=0.005)


def test_wrong_values_and_bad_spectra_are_named_and_do_no_harm(mixtures):
    data = mixtures()
    data.references["fat"][[3, 40, 77]] += [1.2, -1.2, 150]
    data.spectra[10] += np.random.default_rng(0).normal(0, 0.1, len(data.axis))
    data.spectra[20], data.spectra[21, 5] = 0.5, np.nan
    result = calibrate(data, QUICK)
    reasons = {sample.id: sample.reason for sample in result.analytes[0].distrusted}
    assert set(reasons) == {"s3", "s10", "s40", "s77"}
    assert "spectrum" in reasons["s10"]
    assert "reference value" in reasons["s3"]
    assert result.notes == ("2 spectra are flat or incomplete, and were left out: s20, s21",)
    assert rmsep(result.model, mixtures(500, seed=1)) < 0.115
    assert result.model.analytes[0].high < 21
    assert result.model.score(data.spectra[10]).outlier[0]


def test_loud_noise_at_the_edges_does_no_harm(mixtures):
    def noisy(data):
        data.spectra[:, 30:] += np.random.default_rng(len(data.ids)).normal(
            0, 3, (len(data.ids), 30)
        )
        return data

    assert rmsep(calibrate(noisy(mixtures(40)), QUICK).model, noisy(mixtures(500, seed=1))) < 0.15


def test_a_bend_is_followed(mixtures):
    def bent(data):
        return with_fat(data, data.references["fat"] + 0.05 * (data.references["fat"] - 15) ** 2)

    # A straight line would err by 0.37.
    assert rmsep(calibrate(bent(mixtures()), QUICK).model, bent(mixtures(500, seed=1))) < 0.125


@pytest.mark.parametrize("method", ["auto", "aen", "en"])
def test_a_limit_on_channels_holds_and_its_cost_shows_in_the_error(mixtures, method):
    model = calibrate(mixtures(), replace(QUICK, method=method, max_channels=1)).model
    assert len(model.analytes[0].channels) == 1
    assert model.analytes[0].error == pytest.approx(rmsep(model, mixtures(500, seed=1)), rel=0.25)


def test_ranges_keep_every_other_channel_out(mixtures):
    data = mixtures()
    model = calibrate(data, FitOptions(ranges=((1100, 1400),), compare=False)).model
    spoilt = np.where(data.axis > 1400, 3.0, data.spectra)
    np.testing.assert_allclose(model.predict(spoilt), model.predict(data.spectra))


def test_each_analyte_has_its_own_missing_values(mixtures):
    data = mixtures()
    fat = data.references["fat"]
    lean = np.where(np.arange(100) % 2, 100 - fat, np.nan)
    model = calibrate(replace(data, references={"fat": fat, "lean": lean}), QUICK).model
    assert [analyte.error_samples for analyte in model.analytes] == [100, 50]
    np.testing.assert_allclose(model.predict(data.spectra).sum(axis=1), 100, atol=0.2)


def test_unrelated_values_are_no_good_even_with_replicates_to_memorise(mixtures):
    data, rng = mixtures(20), np.random.default_rng(0)
    spectra = np.tile(data.spectra, (3, 1)) + rng.normal(0, 1e-6, (60, len(data.axis)))
    fat = np.tile(rng.normal(size=20), 3)
    result = calibrate(
        replace(data, ids=data.ids * 3, spectra=spectra, references={"fat": fat}), QUICK
    )
    assert "explains only" in result.faults["fat"]
    assert result.model.analytes[0].error_samples == 20


def test_a_shared_spectrum_id_or_group_joins_rows_in_one_fold():
    spectra = np.array([[0.0], [0], [1], [2], [3], [4]])
    samples = number_samples(spectra, ["a", "b", "b", "c", "d", "e"], ["", "", "", "", "g", "g"])
    assert samples.tolist() == [0, 0, 0, 1, 2, 2]
    folds = assign_folds(samples, np.arange(6.0), seed=0)
    assert len(set(zip(samples, folds, strict=True))) == len(set(folds)) == 3


@pytest.mark.parametrize("channels", [2, 7, 13])
def test_ten_samples_of_a_few_channels_are_enough(mixtures, channels):
    data = mixtures(10)
    few = replace(data, axis=data.axis[10:][:channels], spectra=data.spectra[:, 10:][:, :channels])
    model = calibrate(few, FitOptions(paths=True)).model
    assert rmsep(model, few) < few.references["fat"].std()


@pytest.mark.parametrize(
    ("fat", "message"),
    [
        (np.r_[np.arange(9.0), np.full(21, np.nan)], "fat has 9 samples"),
        (np.full(30, 4.0), "every reference value of fat is 4"),
        (np.r_[np.full(29, 4.0), 9], "nearly every reference value of fat is 4"),
    ],
)
def test_values_that_cannot_be_fitted_are_refused(mixtures, fat, message):
    with pytest.raises(InputError, match=message):
        calibrate(with_fat(mixtures(30), fat), QUICK)


def test_auto_has_far_less_error_than_any_pls_on_tecator_fat(public_set):
    train, test = (public_set("tecator", "fat", split) for split in ("train", "test"))
    model = calibrate(train, FitOptions(compare=False)).model
    rivals = (PLSRegression(k).fit(train.spectra, train.references["fat"]) for k in range(1, 26))
    best = min(compare(test.references["fat"], pls.predict(test.spectra)).rmse for pls in rivals)
    assert rmsep(model, test) < 0.7 * best
    assert len(model.analytes[0].channels) <= 50


def test_wild_edges_of_a_real_detector_do_no_harm(data_dir):
    data = calibration_set(read_table(data_dir / "sets/fermentation_train.csv.gz"), ["glucose"])
    (fit,) = calibrate(data, FitOptions(compare=False)).analytes
    assert fit.chosen.rmsecv < data.references["glucose"].std() / 5


def test_a_fit_on_scans_knows_their_samples_means(mixtures):
    data = mixtures()
    noise = np.random.default_rng(0).normal(0, 1e-4, (3, *data.spectra.shape))
    scans = CalibrationSet(
        data.ids * 3,
        data.axis,
        np.vstack(data.spectra + noise),
        {"fat": np.tile(data.references["fat"], 3)},
    )
    model = calibrate(scans, FitOptions(pretreatment=Pretreatment(), compare=False)).model
    known = model.provenance.fingerprints
    assert recognise(data.spectra + noise.mean(axis=0), known).all()
    assert not recognise(mixtures(seed=5).spectra, known).any()

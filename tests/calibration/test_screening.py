import numpy as np
import pytest
from msgspec.structs import replace
from sklearn.cross_decomposition import PLSRegression

from harness.models import TECATOR
from nirstream.calibration.importing import import_linear, model_from_pls
from nirstream.calibration.inputs import CalibrationSet
from nirstream.calibration.screening import find_wild, fit_screening
from nirstream.formats.table import read_table
from nirstream.model.leverage import Leverage
from nirstream.model.pretreatment import Pretreatment


def screened(data, coefficients=1):
    weights = 0 * data.axis + coefficients
    model = import_linear("x", data.axis, weights, 0, error=1, value_range=(0, 1e4))
    screening = fit_screening(data.spectra, data.axis, np.arange(len(data.ids)))
    return replace(model, screening=screening)


def test_limits_pass_unseen_spectra_and_flag_a_new_band(mixtures):
    model, test = screened(mixtures()), mixtures(2000, seed=1)
    assert 0.001 < model.score(test.spectra).outlier.mean() < 0.05
    band = 0.02 * np.exp(-(((test.axis - 1390) / 15) ** 2))
    assert model.score(test.spectra + band).outlier.all()


def test_the_fitted_spectra_have_the_mean_t2_that_theory_gives(mixtures):
    data = mixtures(50)
    assert screened(data).score(data.spectra).t2.mean() == pytest.approx(8 * 49 / 50)


def test_wild_spectra_cannot_vouch_for_each_other(mixtures):
    data = mixtures()
    data.spectra[:4] += np.sin(data.axis)
    wild = find_wild(data.spectra, data.axis, np.arange(100))
    assert np.flatnonzero(wild).tolist() == [0, 1, 2, 3]


def test_another_instrument_is_flagged_and_the_same_one_is_not(public_set):
    test, swapped = (public_set(name, "oil", "test") for name in ("corn_m5", "corn_mp5"))
    model = screened(public_set("corn_m5", "oil", "train"))
    assert model.score(test.spectra).outlier.mean() < 0.05
    assert model.score(swapped.spectra).outlier.mean() > 0.95


@pytest.mark.parametrize("scatter", ["none", "snv", "msc"])
def test_no_single_channel_moves_a_prediction_far_past_its_interval_unflagged(scatter):
    table = read_table(TECATOR)
    train, test = (table.take(table.matches("split", [name])) for name in ("train", "test"))
    data = CalibrationSet(train.ids, train.axis, train.spectra, {"fat": train.numbers("fat")})
    pretreatment = Pretreatment(scatter=scatter).learn(train.spectra, train.axis)
    pls = PLSRegression(16).fit(pretreatment.apply(train.spectra, train.axis), train.numbers("fat"))
    model = model_from_pls(pls, "fat", train.axis, pretreatment=pretreatment, validation=data)
    model = replace(model, analytes=(replace(model.analytes[0], leverage=Leverage()),))
    blind = replace(model, screening=replace(model.screening, roughness=(1e9,) * len(test.axis)))
    sound = test.spectra[0]
    sizes = np.geomspace(1e-5, 0.1, 40)[:, None, None]
    spiked = (sound + sizes * np.eye(len(sound))).reshape(-1, len(sound))

    def worst(model):
        scores = model.score(spiked)
        moves = np.abs(scores.values - model.predict(sound))[~scores.outlier]
        return moves.max() / model.analytes[0].interval

    assert worst(model) < 3 < 6 < worst(blind)
    assert (model.score(test.spectra).outlier == blind.score(test.spectra).outlier).all()
    only_spikes = spiked[model.score(spiked).outlier & ~blind.score(spiked).outlier]
    for spectrum in only_spikes[::10]:
        assert model.spike(spectrum) == pytest.approx(test.axis[(spectrum - sound).argmax()], abs=3)
    assert model.spike(sound) is None


def test_a_pixel_that_fails_now_and_then_does_not_become_usual(mixtures):
    data = mixtures()
    data.spectra[::20, 30] += 0.05
    model = screened(data, coefficients=1000 * np.eye(len(data.axis))[30])
    spiked = [row for row, spectrum in enumerate(data.spectra) if model.spike(spectrum)]
    assert spiked == [0, 20, 40, 60, 80]

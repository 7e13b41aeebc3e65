"""On Tecator, with a model that has SNV and a curved head, and standards unlike any meat."""

import numpy as np
import pytest
from msgspec.structs import replace
from scipy.interpolate import CubicSpline

from harness.models import tecator
from harness.standards import Routine, detector_noise, film_of_one_sigma, polystyrene, tile
from nirstream.monitor.checks.change import StandardScan, implied_moves, typical_spectra
from nirstream.simulator.faults import foul

each_standard = pytest.mark.parametrize(
    "standard", [tile(100), polystyrene(100)], ids=["tile", "ps"]
)


@pytest.fixture(scope="module")
def meat():
    model, test = tecator()
    return model, test.spectra


def in_sigmas(model, before, after):
    scans = (StandardScan(model.positions, each) for each in (before, after))
    typical = typical_spectra(model.screening, model.positions)
    return implied_moves(model, typical, *scans)[0] / model.analytes[0].error


@each_standard
def test_the_implied_move_is_that_of_real_spectra_under_the_same_film(meat, standard):
    model, spectra = meat
    film = film_of_one_sigma(foul, model, spectra)
    true = np.sign((model.predict(spectra + film) - model.predict(spectra)).mean())
    assert in_sigmas(model, standard, standard + film) == pytest.approx(true, abs=0.3)


def test_polystyrene_that_lies_aslant_or_shifts_a_little_does_not_lend_the_product_its_bands(meat):
    (model, spectra), standard, channels = meat, polystyrene(100), np.arange(100)
    changed = 1.02 * CubicSpline(channels, standard)(channels + 0.02)
    added = model.predict(spectra + changed - standard) - model.predict(spectra)
    assert abs(added.mean()) > model.analytes[0].error
    assert abs(in_sigmas(model, standard, changed)) < 0.1


@pytest.mark.parametrize("screened", [True, False])
@each_standard
def test_a_film_of_one_sigma_is_found_within_two_checks(meat, standard, screened):
    model, spectra = meat
    film = film_of_one_sigma(foul, model, spectra)
    model = model if screened else replace(model, screening=None)
    routine = Routine(model, standard, detector_noise(spectra), np.random.default_rng(0))
    for spectrum in spectra[:16]:  # without screening, they show what meat is like
        routine.rig.run(1, values=spectrum.tolist())
    assert not routine.false_alarms(3)
    assert routine.check(film) or routine.check(film)
    assert not routine.check()


def test_a_year_of_checks_that_scatter_widely_raises_the_alarm_at_most_once(meat):
    model, spectra = meat
    rng, sigma = np.random.default_rng(0), model.analytes[0].error
    means = [model.predict(spectra + rng.normal(0, 1e-5, 100)).mean() for _ in range(200)]
    per_unit = np.std(means) / 1e-5
    routine = Routine(model, tile(100), 0.2 * sigma * np.sqrt(3) / per_unit, rng, repositioning=5)
    assert routine.false_alarms(365) <= 1
    scatter = np.std([row["move"] for row in routine.rig.rows("checks")])
    assert scatter / sigma == pytest.approx(0.2, abs=0.05)
    film = film_of_one_sigma(foul, model, spectra)
    assert routine.check(film) or routine.check(film)

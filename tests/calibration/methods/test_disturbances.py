import numpy as np
import pytest

from harness.models import TECATOR
from nirstream.calibration.fit import calibrate
from nirstream.calibration.importing import import_linear
from nirstream.calibration.inputs import FitOptions
from nirstream.calibration.methods.consensus import fit_consensus
from nirstream.calibration.methods.distilling import distil
from nirstream.calibration.methods.disturbances import strongest_free, to_resist
from nirstream.calibration.methods.search import Problem
from nirstream.calibration.sensitivity import sensitivities
from nirstream.calibration.solver.nets import Design
from nirstream.formats.table import read_table
from nirstream.model.pretreatment import Pretreatment


def test_a_few_rows_do_what_disturbing_every_spectrum_does():
    rng = np.random.default_rng(0)
    X, y, move = rng.normal(size=(9, 4)), rng.normal(size=9), rng.normal(size=(1, 4))
    doubled = np.column_stack([np.vstack([X + move, X - move]), np.ones(18)])
    expected = np.linalg.lstsq(doubled, np.tile(y, 2))[0]
    design = Design(X, y, moves=move)
    coefs, intercept = design.unscale(design.ridge(np.zeros(1))[0])
    np.testing.assert_allclose([*coefs, intercept], expected)


def test_replicates_add_their_own_noise(mixtures):
    spectra, noise = mixtures(200).spectra, np.sin(np.arange(60.0))
    amounts = np.random.default_rng(0).normal(0, 0.01, (400, 1))
    scans = np.tile(spectra, (2, 1)) + amounts * noise
    direction = noise / (noise @ noise)
    named, unnamed = (to_resist(scans, np.arange(400) % count) for count in (200, 400))
    assert np.linalg.norm(named @ direction) == pytest.approx(0.01, rel=0.15)
    assert np.linalg.norm(unnamed @ direction) < 0.003


@pytest.mark.parametrize(("samples", "expected"), [(20, 0.0), (2000, 1.0)])
def test_only_enough_samples_can_show_that_resistance_is_free(samples, expected):
    plain = np.ones(samples)
    squares = {0.0: plain, 1.0: plain + np.resize([0.5, -0.5], samples), 3.0: 1.5 * plain}
    assert strongest_free(squares, np.arange(samples)) == expected


def test_the_sparse_copy_keeps_the_resistance_of_its_consensus():
    table = read_table(TECATOR)
    spectra, rows = table.spectra, np.arange(len(table))
    unit = to_resist(spectra, rows)
    film = 0.001 * np.exp(-(((table.axis - np.linspace(850, 1050, 30)[:, None]) / 8) ** 2))

    def moves(disturbances):
        fat = table.numbers("fat")
        problem = Problem(spectra, table.axis, fat, rows, rows % 5, disturbances=disturbances)
        sparse = distil(problem, fit_consensus(problem, [Pretreatment()]), unit, 50, linear=True)
        (term,) = sparse.terms
        return np.linalg.norm(film[:, term.channels] @ term.coefficients)

    assert moves(3 * unit) < moves(None) / 2


def test_auto_resists_where_that_costs_nothing(mixtures):
    options = FitOptions(pretreatment=Pretreatment(), compare=False)
    assert "resistance" in calibrate(mixtures(), options).analytes[0].chosen.settings


def test_a_gain_moves_a_sum_of_channels_by_its_share(mixtures):
    data = mixtures()
    model = import_linear("sum", data.axis, np.ones(60), 0, error=1, value_range=(0, 99))
    moves = sensitivities(model, data.spectra)
    assert moves["gain"] == pytest.approx([0.005 * data.spectra.sum(axis=1).mean()])
    assert moves["resolution"] < moves["gain"] / 10

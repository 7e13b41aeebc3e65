import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from sklearn.linear_model import Lasso

from nirstream import elastic_net_path
from nirstream.calibration.solver.nets import Design
from nirstream.calibration.solver.path import GRAM_CHANNELS, gram_path


def assert_optimal(X, y, l1s, l2, weights=None):
    coefs = elastic_net_path(X, y, l1s, l2, weights)
    slopes = 2 * ((y - coefs @ X.T) @ X - l2 * coefs)
    bounds = np.outer(l1s, np.ones(X.shape[1]) if weights is None else weights)
    breach = np.where(coefs, np.abs(slopes - bounds * np.sign(coefs)), np.abs(slopes) - bounds)
    assert breach.max() <= 1e-10 * max(np.abs(y @ X).max(), 1)


def penalties(X, y):
    return 2 * np.abs(y @ X).max() * np.geomspace(1, 1e-5, 30)


def test_orthogonal_channels_are_soft_thresholded_in_the_order_asked():
    coefs = elastic_net_path(np.eye(3), [3, -2, 1], [1, 8, 3], l2=1, weights=[1, 1, np.inf])
    np.testing.assert_allclose(coefs, [[1.25, -0.75, 0], [0, 0, 0], [0.75, -0.25, 0]])


def test_weights_act_on_the_l1_term_alone_as_in_a_lasso_on_the_augmented_matrix():
    rng = np.random.default_rng(0)
    X, y, weights = rng.normal(size=(20, 35)), rng.normal(size=20), rng.uniform(0.2, 3, 35)
    augmented = np.vstack([X, np.sqrt(0.7) * np.eye(35)]) / weights
    for l1 in (5, 0.3):
        lasso = Lasso(l1 / (2 * 55), fit_intercept=False, tol=1e-14, max_iter=10**5)
        expected = lasso.fit(augmented, np.r_[y, np.zeros(35)]).coef_ / weights
        np.testing.assert_allclose(
            elastic_net_path(X, y, [l1], 0.7, weights)[0], expected, atol=1e-8
        )


@settings(deadline=None, max_examples=300)
@given(st.data(), st.integers(1, 7), st.integers(1, 12), st.sampled_from([0, 0.1]))
def test_ties_copies_and_empty_channels_stay_optimal(data, rows, channels, l2):
    X = data.draw(arrays(float, (rows, channels), elements=st.sampled_from([-1, 0, 1])))
    y = data.draw(arrays(float, rows, elements=st.integers(-2, 2)))
    assert_optimal(X, y, [30, 4, 2, 1, 0.01, 0], l2)


def test_more_channels_than_a_gram_matrix_holds():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(25, GRAM_CHANNELS + 500)).cumsum(axis=1), rng.normal(size=25)
    assert_optimal(X, y, penalties(X, y), 1e-3, rng.uniform(0.5, 2, X.shape[1]))


@pytest.mark.parametrize(
    ("name", "analyte"),
    [
        ("corn_m5", "oil"),
        ("dough", "fat"),
        ("petroleum", "density"),
        ("soil", "nt"),
        ("tablets_1", "assay"),
        ("tecator", "fat"),
    ],
)
@pytest.mark.parametrize("l2", [0, 1e-6])
def test_real_spectra_with_duplicate_and_constant_channels(public_set, name, analyte, l2):
    train = public_set(name, analyte, "train")
    spectra = np.c_[train.spectra, train.spectra[:, ::5], np.full(len(train.ids), 0.3)]
    design = Design(spectra, *train.references.values())
    assert_optimal(design.X, design.y, penalties(design.X, design.y), l2)


def test_a_limit_on_channels_holds_the_last_solution_within_it():
    y = np.array([4.0, 3, 2, 1])
    coefs = gram_path(np.eye(4), y, np.array([7.0, 5, 3, 1]), 0, np.ones(4), most=2)
    np.testing.assert_allclose(coefs[-1], [1.5, 0.5, 0, 0])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"y": [1, 2, 3]}, "samples"),
        ({"y": [1, np.nan]}, "finite"),
        ({"l1s": [-1]}, "negative"),
        ({"l2": np.nan}, "finite"),
        ({"weights": [1, 0]}, "positive"),
    ],
)
def test_bad_arguments_are_named(change, message):
    with pytest.raises(ValueError, match=message):
        elastic_net_path(**{"X": np.eye(2), "y": [1, 2], "l1s": [1], "l2": 0} | change)


def test_a_path_that_outgrows_the_usual_room_is_still_exact():
    y = np.arange(1.0, 401)
    [coefs] = gram_path(np.eye(400), y, np.array([1.0]), 0, np.ones(400))
    assert coefs == pytest.approx(y - 0.5)

import numpy as np
import pytest
from sklearn.model_selection import GroupKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from nirstream import AdaptiveElasticNet, AdaptiveElasticNetCV


def sparse_problem():
    rng = np.random.default_rng(0)
    X = rng.normal(5, 1, (60, 100))
    return X, 7 + 3 * X[:, 4] - 2 * X[:, 70] + rng.normal(0, 0.1, 60)


@pytest.mark.parametrize("estimator", [AdaptiveElasticNet(), AdaptiveElasticNetCV()], ids=repr)
def test_scikit_learns_checks(estimator):
    outcomes = check_estimator(estimator, on_skip=None)
    assert sum(outcome["status"] == "passed" for outcome in outcomes) > 40


def test_cross_validation_finds_the_true_channels_in_a_pipeline():
    X, y = sparse_problem()
    pipeline = make_pipeline(StandardScaler(), AdaptiveElasticNetCV()).fit(X, y)
    coefs = pipeline[-1].coef_ / pipeline[0].scale_
    np.testing.assert_allclose(coefs[[4, 70]], [3, -2], atol=0.05)
    assert np.abs(np.delete(coefs, [4, 70])).max() < 0.05


def test_the_chosen_penalties_give_the_same_fit_whatever_the_column_order():
    X, y = sparse_problem()
    chosen = AdaptiveElasticNetCV(n_jobs=2).fit(X, y)
    fixed = AdaptiveElasticNet(chosen.l1_, chosen.l2_, chosen.gamma_, first_l1=chosen.first_l1_)
    fixed.fit(X[:, ::-1], y)
    np.testing.assert_allclose(fixed.coef_[::-1], chosen.coef_, atol=1e-9)
    np.testing.assert_allclose(fixed.predict(X[:, ::-1]), chosen.predict(X))


def test_groups_keep_replicates_from_flattering_the_error():
    rng = np.random.default_rng(0)
    X, y = np.tile(rng.normal(size=(20, 50)), (3, 1)), np.tile(rng.normal(size=20), 3)
    grouped = AdaptiveElasticNetCV(cv=GroupKFold(5)).fit(X, y, groups=np.arange(60) % 20)
    assert AdaptiveElasticNetCV().fit(X, y).mse_path_.min() < 0.01 < 0.3 < grouped.mse_path_.min()

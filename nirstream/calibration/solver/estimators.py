"""The adaptive elastic net as scikit-learn regressors."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.model_selection import check_cv
from sklearn.utils.validation import check_is_fitted, validate_data

from nirstream.calibration.solver import nets
from nirstream.calibration.solver.nets import Design, Split, adaptive_weights
from nirstream.calibration.solver.path import elastic_net_path
from nirstream.model.arrays import Floats


class _Linear(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    coef_: Floats
    intercept_: float

    def predict(self, X: ArrayLike) -> Floats:
        """Predictions (samples,) for X (samples, channels)."""
        check_is_fitted(self)
        checked: Floats = validate_data(self, X, dtype=np.float64, reset=False)
        return checked @ self.coef_ + self.intercept_


class AdaptiveElasticNet(_Linear):
    """The two-stage adaptive elastic net at given penalties.

    With y centred, and each channel centred and scaled to unit sum of squares, it minimises

        SSE + l1 * sum(w_j * |b_j|) + l2 * sum(b_j^2)

    where w_j = |first_j|^-gamma, and `first` is the elastic net (every w_j = 1) at `first_l1`,
    by default `l1`. Channels that the first stage drops stay out. `standardise=False` gives all
    channels one common scale.

    After `fit`: `coef_` (channels,) and `intercept_` for X as given, and the `weights_` w.
    """

    def __init__(
        self,
        l1: float = 0.01,
        l2: float = 1e-5,
        gamma: float = 1.0,
        *,
        first_l1: float | None = None,
        standardise: bool = True,
    ) -> None:
        self.l1 = l1
        self.l2 = l2
        self.gamma = gamma
        self.first_l1 = first_l1
        self.standardise = standardise

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Fit to X (samples, channels) and y (samples,)."""
        _check_gammas([self.gamma])
        design = Design(*_validated(self, X, y), self.standardise)
        first_l1 = self.l1 if self.first_l1 is None else self.first_l1
        first = elastic_net_path(design.X, design.y, [first_l1], self.l2)[0]
        self.weights_ = adaptive_weights(first, self.gamma)
        coefs = elastic_net_path(design.X, design.y, [self.l1], self.l2, self.weights_)[0]
        self.coef_, self.intercept_ = design.unscale(coefs)
        return self


class AdaptiveElasticNetCV(_Linear):
    """`AdaptiveElasticNet` with its penalties chosen by the least PRESS.

    The first stage chooses among `l2s`, each along its whole path of l1; the second among
    `gammas` likewise. Scaling, first stage and weights are learnt inside each fold. `cv` is as in
    scikit-learn: to keep replicates together, give a `GroupKFold`, and `groups` to `fit`.

    After `fit`: `coef_`, `intercept_`, `weights_`, the chosen `first_l1_`, `l1_`, `l2_` and
    `gamma_`, and `mse_path_` (gammas, values of l1). Its minimum is flattered by the choice.
    """

    def __init__(
        self,
        l2s: tuple[float, ...] = nets.L2S,
        gammas: tuple[float, ...] = nets.GAMMAS,
        *,
        cv: Any = 5,
        standardise: bool = True,
        n_jobs: int | None = None,
    ) -> None:
        self.l2s = l2s
        self.gammas = gammas
        self.cv = cv
        self.standardise = standardise
        self.n_jobs = n_jobs

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Fit to X (samples, channels) and y (samples,). `groups` go to the splitter."""
        _check_gammas(self.gammas)
        if not (len(self.l2s) and all(0 <= l2 < np.inf for l2 in self.l2s)):
            raise ValueError(f"l2s must be finite and not negative, got {self.l2s}")
        X, y = _validated(self, X, y)
        trains, tests = zip(*check_cv(self.cv).split(X, y, groups), strict=True)
        split = Split(
            [Design(X[rows], y[rows], self.standardise) for rows in (*trains, slice(None))],
            [X[rows] for rows in tests],
            y[np.concatenate(tests)],
            self.n_jobs,
        )
        first = nets.best_of(nets.elastic_nets(split, l2s=self.l2s))
        seconds = nets.adaptive_nets(split, first, first.l2, gammas=self.gammas)
        second = nets.best_of(seconds)
        self.first_l1_, self.l1_ = float(first.l1s[first.best]), float(second.l1s[second.best])
        self.l2_, self.gamma_ = second.l2, second.gamma
        self.mse_path_ = np.array([net.press for net in seconds]) / len(split.held_out_y)
        self.weights_ = adaptive_weights(first.best_coefs[-1], second.gamma)
        self.coef_, self.intercept_ = split.designs[-1].unscale(second.best_coefs[-1])
        return self


def _validated(estimator: _Linear, X: ArrayLike, y: ArrayLike) -> tuple[Floats, Floats]:
    X, y = validate_data(estimator, X, y, dtype=np.float64, y_numeric=True)
    return np.asarray(X), np.asarray(y, dtype=np.float64)


def _check_gammas(gammas: Sequence[float]) -> None:
    if not (len(gammas) and all(0 < gamma < np.inf for gamma in gammas)):
        raise ValueError(f"gamma must be above 0, got {gammas}")

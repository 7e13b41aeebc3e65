"""Cross-validating many settings on several pretreatments, for one analyte."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from joblib import Parallel, delayed
from msgspec.structs import replace

from nirstream.calibration.inputs import FitOptions
from nirstream.calibration.nets import Design, Fold, Net
from nirstream.calibration.path import GRAM_CHANNELS
from nirstream.model.analyte import Curve, Term
from nirstream.model.arrays import Floats, Ints
from nirstream.model.pretreatment import Pretreatment, SavitzkyGolay
from nirstream.model.record import floats

# Given the folds and the design of all rows, the paths to choose from.
Family: TypeAlias = Callable[[Sequence[Fold], Design], list[Net]]


@dataclass(frozen=True, eq=False)
class Problem:
    """Absorbance spectra (n, channels) with values `y`, and each row's sample and fold.

    Rows of fold -1 are never fitted on. `tick` is called as each pretreatment is done.
    """

    spectra: Floats
    axis: Floats
    y: Floats
    samples: Ints
    folds: Ints
    pretreatments: tuple[Pretreatment, ...]
    jobs: int = 1
    tick: Callable[[], None] = lambda: None


@dataclass(frozen=True, eq=False)
class Pool:
    """Every setting tried on one pretreatment, fitted on all rows and cross-validated.

    `coefs` is (settings, channels), on the pretreated spectra at `channels` of the axis.
    `held_out` is (n, settings).
    """

    pretreatment: Pretreatment
    channels: Ints
    labels: list[str]
    coefs: Floats
    intercepts: Floats
    held_out: Floats

    def term(self, coefs: Floats) -> Term:
        used = np.flatnonzero(coefs)
        return Term(
            pretreatment=self.pretreatment,
            channels=tuple(self.channels[used].tolist()),
            coefficients=floats(coefs[used]),
        )


@dataclass(frozen=True, eq=False)
class Solution:
    """A method's answer. `held_out` (n,) owes nothing to a row's own fold, not even a setting."""

    settings: str
    terms: tuple[Term, ...]
    intercept: float
    held_out: Floats
    curve: Curve | None = None


def pretreatments(axis: Floats, options: FitOptions) -> tuple[Pretreatment, ...]:
    """The user's pretreatment, or those to search: raw and SNV, each with 0 to 2 derivatives."""
    if fixed := options.pretreatment:
        return (replace(fixed, ranges=fixed.ranges or options.ranges),)
    kept = Pretreatment(ranges=options.ranges).channels(axis)
    runs = np.split(kept, np.flatnonzero(np.diff(kept) > 1) + 1)
    window = min(14 * _stride(len(kept)), min(map(len, runs)) // 3, 200) | 1
    filters = [SavitzkyGolay(window, 2, derivative) for derivative in (1, 2) if window >= 5]
    return tuple(
        Pretreatment(ranges=options.ranges, scatter=scatter, savgol=savgol)
        for scatter in ("none", "snv")
        for savgol in (None, *filters)
    )


def split(
    problem: Problem, pretreatment: Pretreatment, standardise: bool, thin: bool = True
) -> tuple[Pretreatment, Ints, list[Fold], Design]:
    """The pretreatment as learnt, its channels, the folds, and the design of all rows.

    `thin` offers every second or further channel only, where there are too many for a Gram matrix.
    """
    spectra, axis, y = problem.spectra, problem.axis, problem.y
    channels = pretreatment.channels(axis)
    stride = _stride(len(channels)) if thin else 1
    learnt = pretreatment.learn(spectra, axis)
    X = learnt.apply(spectra, axis)[:, ::stride]
    whole, folds = Design(X, y, standardise), []
    for fold in np.unique(problem.folds):
        out = problem.folds == fold
        if learnt.reference:
            X = pretreatment.learn(spectra[~out], axis).apply(spectra, axis)[:, ::stride]
        design = Design(X[~out], y[~out], standardise)
        folds.append(Fold(design, np.flatnonzero(out), X[out], y[out]))
    return learnt, channels[::stride], folds, whole


def search(problem: Problem, family: Family, standardise: bool, thin: bool = True) -> list[Pool]:
    """A pool for each of the problem's pretreatments. Each is one joblib job."""
    portable = Problem(problem.spectra, problem.axis, problem.y, problem.samples, problem.folds, ())
    pools = []
    for pool in Parallel(problem.jobs, prefer="threads", return_as="generator")(
        delayed(_pool)(portable, pretreatment, family, standardise, thin)
        for pretreatment in problem.pretreatments
    ):
        pools.append(pool)
        problem.tick()
    return pools


def blend(
    problem: Problem, held_out: Floats, weigh: Callable[[Floats], Floats]
) -> tuple[Floats, Floats]:
    """Shares (settings,) from the settings' PRESS, and honest held-out predictions (n,).

    The error of the best of many settings is flattered. So each fold is predicted with the shares
    that the other folds would have given.
    """
    squares = np.square(problem.y[:, None] - held_out)
    honest = np.empty(len(held_out))
    for fold in np.unique(problem.folds):
        out = problem.folds == fold
        honest[out] = held_out[out] @ weigh(squares[~out].sum(axis=0))
    return weigh(squares.sum(axis=0)), honest


def winner(problem: Problem, pools: Sequence[Pool]) -> Solution:
    """The one setting with the least PRESS."""
    shares, held_out = blend(problem, np.hstack([pool.held_out for pool in pools]), _all_to_best)
    settings = [(pool, index) for pool in pools for index in range(len(pool.labels))]
    pool, index = settings[int(shares.argmax())]
    return Solution(
        f"{pool.pretreatment}; {pool.labels[index]}",
        (pool.term(pool.coefs[index]),),
        float(pool.intercepts[index]),
        held_out,
    )


def _all_to_best(press: Floats) -> Floats:
    shares = np.zeros(len(press))
    shares[press.argmin()] = 1
    return shares


def _stride(channels: int) -> int:
    return -(-channels // GRAM_CHANNELS)


def _pool(
    problem: Problem, pretreatment: Pretreatment, family: Family, standardise: bool, thin: bool
) -> Pool:
    learnt, channels, folds, whole = split(problem, pretreatment, standardise, thin)
    nets = family(folds, whole)
    coefs = np.vstack([net.coefs[-1] for net in nets]) * whole.scale
    order = np.argsort(np.concatenate([fold.rows for fold in folds]))
    return Pool(
        learnt,
        channels,
        [label for net in nets for label in net.labels],
        coefs,
        whole.y_mean - coefs @ whole.mean,
        np.hstack([net.held_out for net in nets])[order],
    )

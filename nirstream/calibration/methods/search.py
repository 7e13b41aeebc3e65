"""Cross-validating many settings on several pretreatments, for one analyte."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple, Self

import numpy as np
from joblib import Parallel, delayed

from nirstream.calibration.methods.disturbances import response
from nirstream.calibration.solver.nets import Design, Split, Sweep
from nirstream.calibration.solver.path import GRAM_CHANNELS
from nirstream.model.analyte import Curve
from nirstream.model.arrays import Bools, Floats, Ints
from nirstream.model.head import Head
from nirstream.model.pretreatment import Pretreatment
from nirstream.model.record import floats
from nirstream.model.term import Term


def _unwatched() -> None:
    pass


@dataclass(frozen=True, eq=False)
class Problem:
    """Absorbance spectra (n, channels) with values `y`, and each row's sample and fold.

    A row whose y is NaN is predicted, but teaches nothing. `tick` is called after each job.
    The fit resists the `disturbances`, rows (r, channels) as that module makes them.
    """

    spectra: Floats
    axis: Floats
    y: Floats
    samples: Ints
    folds: Ints
    jobs: int = 1
    tick: Callable[[], None] = _unwatched
    disturbances: Floats | None = None

    @property
    def trusted(self) -> Bools:
        trusted: Bools = ~np.isnan(self.y)
        return trusted

    def without(self, rows: Bools) -> Self:
        return replace(self, y=np.where(rows, np.nan, self.y))

    def moves(self, pretreatment: Pretreatment, rows: Floats) -> Floats:
        """What these disturbances do to a typical spectrum under a pretreatment."""
        typical = self.spectra[self.trusted].mean(axis=0)
        return response(partial(pretreatment.apply, axis=self.axis), typical, rows)

    def squares(self, predictions: Floats) -> Floats:
        """The squared errors of the trusted rows."""
        return np.square(self.y - predictions)[self.trusted]

    def rmse(self, predictions: Floats) -> float:
        return float(np.sqrt(self.squares(predictions).mean()))


class Family(NamedTuple):
    """The sweeps to run on each pretreatment, and how they take their channels.

    Of more than `widest` filtered channels, every second or further one is offered: neighbours say
    much the same. Unfiltered ones are thinned only beyond the size of a Gram matrix.
    """

    sweeps: Callable[[Split], Sequence[Sweep]]
    standardise: bool
    widest: int = GRAM_CHANNELS


@dataclass(frozen=True, eq=False)
class Pool:
    """Every setting tried on one pretreatment: fitted on all rows, and `held_out` (n, settings).

    `coefs` is (settings, channels), on the pretreated spectra at every `stride`-th channel.
    """

    pretreatment: Pretreatment
    stride: int
    labels: list[str]
    coefs: Floats
    intercepts: Floats
    held_out: Floats

    def channels(self, axis: Floats) -> Ints:
        return self.pretreatment.channels(axis)[:: self.stride]

    def term(self, coefs: Floats, axis: Floats) -> Term:
        used = np.flatnonzero(coefs)
        return Term(
            pretreatment=self.pretreatment,
            channels=tuple(self.channels(axis)[used].tolist()),
            coefficients=floats(coefs[used]),
        )


@dataclass(frozen=True, eq=False)
class Solution:
    """A method's answer. `held_out` (n,) comes from fits and choices made without a row's fold.

    All but `tuned` of the choices, that is: so many constants were chosen on every fold.
    """

    settings: str
    terms: tuple[Term, ...]
    intercept: float
    held_out: Floats
    curve: Curve | None = None
    head: Head | None = None
    tuned: int = 0


def make_split(problem: Problem, pretreatment: Pretreatment, family: Family) -> tuple[Split, int]:
    """The folds of the pretreated spectra, and the stride at which channels were taken."""
    spectra, axis, trusted = problem.spectra, problem.axis, problem.trusted
    widest = family.widest if pretreatment.savgol else max(family.widest, GRAM_CHANNELS)
    stride = -(-len(pretreatment.channels(axis)) // widest)
    outs = [problem.folds == fold for fold in np.unique(problem.folds)]
    designs: list[Design] = []
    held_out, moves = [], None
    for out in (*outs, np.zeros_like(trusted)):
        train = trusted & ~out
        if not designs or pretreatment.scatter == "msc":  # only MSC learns from the rows
            learnt = pretreatment.learn(spectra[train], axis)
            X = learnt.apply(spectra, axis)[:, ::stride]
            if problem.disturbances is not None:
                moves = problem.moves(learnt, problem.disturbances)[:, ::stride]
        designs.append(Design(X[train], problem.y[train], family.standardise, moves))
        held_out.append(X[out])
    return Split(designs, held_out[:-1], np.concatenate([problem.y[out] for out in outs])), stride


def search(problem: Problem, pretreatments: Sequence[Pretreatment], family: Family) -> list[Pool]:
    """A pool for each pretreatment. The folds of each are one joblib job."""
    portable = replace(problem, tick=_unwatched)
    jobs = (delayed(_pool)(portable, pretreatment, family) for pretreatment in pretreatments)
    pools = []
    for pool in Parallel(problem.jobs, prefer="threads", return_as="generator")(jobs):
        pools.append(pool)
        problem.tick()
    return pools


def blend(
    problem: Problem, pools: Sequence[Pool], weigh: Callable[[Floats], Floats]
) -> tuple[Floats, Floats]:
    """Each setting's share, as `weigh` gives it from their PRESS, and held-out predictions (n,).

    The error of the best of many settings is flattered. So each fold is predicted with the shares
    that the other folds alone would give.
    """
    held_out = np.hstack([pool.held_out for pool in pools])
    squares = np.nan_to_num(np.square(problem.y[:, None] - held_out))
    honest = np.empty(len(held_out))
    for fold in np.unique(problem.folds):
        out = problem.folds == fold
        honest[out] = held_out[out] @ weigh(squares[~out].sum(axis=0))
    return weigh(squares.sum(axis=0)), honest


def sparsest(press: Floats, sizes: Ints, margin: float) -> int:
    """Of the settings whose PRESS is within the share `margin` of the least, the smallest."""
    return int(np.lexsort((press, sizes, press > press.min() * (1 + margin)))[0])


def winner(problem: Problem, pools: Sequence[Pool], margin: float) -> Solution:
    """The one setting that `sparsest` chooses."""
    sizes = np.concatenate([np.count_nonzero(pool.coefs, axis=1) for pool in pools])

    def weigh(press: Floats) -> Floats:
        shares = np.zeros(len(press))
        shares[sparsest(press, sizes, margin)] = 1
        return shares

    shares, held_out = blend(problem, pools, weigh)
    settings = [(pool, index) for pool in pools for index in range(len(pool.labels))]
    pool, index = settings[int(shares.argmax())]
    return Solution(
        f"{pool.pretreatment}; {pool.labels[index]}",
        (pool.term(pool.coefs[index], problem.axis),),
        float(pool.intercepts[index]),
        held_out,
    )


def _pool(problem: Problem, pretreatment: Pretreatment, family: Family) -> Pool:
    split, stride = make_split(problem, pretreatment, family)
    sweeps, whole = family.sweeps(split), split.designs[-1]
    coefs = np.vstack([sweep.coefs[-1] for sweep in sweeps]) * whole.scale
    held_out = np.empty((len(problem.y), len(coefs)))
    held_out[np.argsort(problem.folds, kind="stable")] = np.hstack([s.held_out for s in sweeps])
    return Pool(
        pretreatment.learn(problem.spectra[problem.trusted], problem.axis),
        stride,
        [label for sweep in sweeps for label in sweep.labels],
        coefs,
        whole.y_mean - coefs @ whole.mean,
        held_out,
    )

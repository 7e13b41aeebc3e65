"""Finding reference values that are too far from every reasonable prediction to be right."""

from collections.abc import Sequence

import numpy as np
from scipy import special

from nirstream.calibration.folds import is_small
from nirstream.calibration.methods.consensus import Consensus, fit_consensus
from nirstream.calibration.methods.curvature import predictions
from nirstream.calibration.methods.search import Problem
from nirstream.model.arrays import Bools, Floats
from nirstream.model.pretreatment import Pretreatment

# In robust standard deviations of the held-out residuals. Leaving out a value that is merely hard
# to predict costs accuracy. So the lower limit holds only where the suspects did harm: where the
# others' error falls to `_RELIEF` without them.
SUSPECT = 2.5
HARMFUL = 4.0
WRONG = 6.5
_RELIEF = 0.85

_MOST = 0.1
_USUAL_DISSENT = 1.5
_QUANTILE = 0.85


def review(
    problem: Problem, pretreatments: Sequence[Pretreatment]
) -> tuple[Problem, Consensus, Floats]:
    """The problem without its wrong values, its consensus, and each row's distance (n,).

    Wrong values spoil the fit that should expose them. So suspects are set aside first, and all
    rows are then judged by a fit without them.
    """
    fits: dict[bytes, tuple[Consensus, Floats]] = {}

    def without(rows: Bools) -> tuple[Consensus, Floats]:
        if rows.tobytes() not in fits:
            consensus = fit_consensus(problem.without(rows), pretreatments)
            fits[rows.tobytes()] = consensus, predictions(problem.without(rows), consensus.held_out)
        return fits[rows.tobytes()]

    consensus, first = without(np.zeros(len(problem.y), dtype=np.bool_))
    distances = _distances(problem, first, consensus.dissent)
    # In a small set one wrong value can hide another, and a further fit costs little.
    for _ in range(3 if is_small(problem.samples) else 1):
        suspects = _beyond(distances, SUSPECT)
        consensus, latest = without(suspects)
        distances = _distances(problem, latest, consensus.dissent)
    others = problem.without(suspects)
    harmful = others.rmse(latest) < _RELIEF * others.rmse(first)
    wrong = _beyond(distances, HARMFUL if harmful else WRONG)
    return problem.without(wrong), without(wrong)[0], distances


def far_off(problem: Problem, predicted: Floats) -> Bools:
    """The rows whose values are so far from these predictions that they would harm a fit."""
    return _beyond(_deviations(problem, predicted), HARMFUL)


def _deviations(problem: Problem, predicted: Floats) -> Floats:
    """Each row's miss, in robust standard deviations."""
    sizes = np.abs(problem.y - predicted)
    # A high quantile, not the median: where errors grow with the value, a long tail is natural.
    spread = np.nanquantile(sizes, _QUANTILE) / special.ndtri((1 + _QUANTILE) / 2)
    # However exact the fit, a thousandth of the values' spread is no fault.
    spread = max(spread, 1e-3 * np.nanstd(problem.y) / WRONG, np.finfo(float).tiny)
    return np.asarray(np.nan_to_num(sizes / spread))


def _distances(problem: Problem, predicted: Floats, dissent: Floats) -> Floats:
    # Where the members disagree, the sample is of a rare kind and the prediction is what is in
    # doubt. Such a sample has the most to teach.
    doubt = np.maximum(dissent / max(_USUAL_DISSENT * np.median(dissent), np.finfo(float).tiny), 1)
    distances: Floats = _deviations(problem, predicted) / doubt
    return distances


def _beyond(distances: Floats, limit: float) -> Bools:
    """The rows past the limit, but only the worst tenth of all."""
    beyond: Bools = distances > max(limit, np.quantile(distances, 1 - _MOST, method="higher"))
    return beyond

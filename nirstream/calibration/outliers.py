"""Finding reference values that are too far from every reasonable prediction to be right."""

from collections.abc import Sequence

import numpy as np

from nirstream.calibration.consensus import Consensus, fit_consensus
from nirstream.calibration.curvature import predictions
from nirstream.calibration.search import Problem
from nirstream.model.arrays import Bools, Floats
from nirstream.model.pretreatment import Pretreatment

# In robust standard deviations of the held-out residuals. Leaving out values that are merely
# poor costs accuracy, so conviction takes more than suspicion.
SUSPECT = 3.0
WRONG = 5.0
_MOST = 0.1


def review(
    problem: Problem, pretreatments: Sequence[Pretreatment]
) -> tuple[Problem, Consensus, Floats]:
    """The problem without its wrong values, its consensus, and each row's distance (n,).

    Wrong values spoil the fit that should expose them. So suspects are set aside first, and all
    rows are then judged by a fit without them.
    """
    first = fit_consensus(problem, pretreatments)
    distances = _distances(problem, problem, first)
    suspects = _beyond(distances, SUSPECT)
    if not suspects.any():
        return problem, first, distances
    cleaned = problem.without(suspects)
    second = fit_consensus(cleaned, pretreatments)
    distances = _distances(problem, cleaned, second)
    wrong = _beyond(distances, WRONG)
    if not wrong.any():
        return problem, first, distances
    if np.array_equal(wrong, suspects):
        return cleaned, second, distances
    cleaned = problem.without(wrong)
    return cleaned, fit_consensus(cleaned, pretreatments), distances


def _distances(problem: Problem, fitted: Problem, consensus: Consensus) -> Floats:
    sizes = np.abs(problem.y - predictions(fitted, consensus.held_out))
    # However exact the fit, a residual within a ten-thousandth of the values' spread is no fault.
    spread = max(1.4826 * np.nanmedian(sizes), 1e-4 * np.nanstd(problem.y), np.finfo(float).tiny)
    distances: Floats = np.nan_to_num(sizes / spread)
    return distances


def _beyond(distances: Floats, limit: float) -> Bools:
    """The rows past the limit, but only the worst tenth of all."""
    beyond: Bools = distances > max(limit, np.quantile(distances, 1 - _MOST, method="higher"))
    return beyond

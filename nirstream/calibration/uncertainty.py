"""An analyte's error and interval, from residuals of samples that the fit did not see."""

from typing import NamedTuple

import numpy as np

from nirstream.model.arrays import Bools, Floats, Ints
from nirstream.model.statistics import t_point


class Uncertainty(NamedTuple):
    """The fields of an `Analyte` that say how good it is."""

    error: float
    error_samples: int
    interval: float


def estimate(residuals: Floats, samples: Ints, trusted: Bools | None = None) -> Uncertainty:
    """From held-out residuals (n,) and the number of each one's sample.

    The line will meet samples like the distrusted ones too. So they count, but as no more than
    five times the RMSE of the rest.
    """
    squares = np.square(residuals)
    if trusted is not None:
        squares = np.where(trusted, squares, np.fmin(squares, 25 * squares[trusted].mean()))
    return stated(max(float(np.sqrt(squares.mean())), 1e-12), len(np.unique(samples)))


def stated(error: float, samples: int) -> Uncertainty:
    """For an RMSE from this many independent samples."""
    return Uncertainty(error, samples, error * t_point(0.975, samples))

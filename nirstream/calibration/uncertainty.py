"""An analyte's error and interval, from residuals of samples that the fit did not see."""

from typing import NamedTuple

import numpy as np

from nirstream.model.arrays import Floats, Ints
from nirstream.model.statistics import t_point


class Uncertainty(NamedTuple):
    """The fields of an `Analyte` that say how good it is."""

    error: float
    error_samples: int
    interval: float


def estimate(residuals: Floats, samples: Ints) -> Uncertainty:
    """From held-out residuals (n,) and the number of each one's sample."""
    error = max(float(np.sqrt(np.mean(np.square(residuals)))), 1e-12)
    count = len(np.unique(samples))
    return Uncertainty(error, count, error * t_point(0.975, count))

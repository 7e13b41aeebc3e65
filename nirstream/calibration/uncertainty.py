"""An analyte's error and interval, from residuals of samples that the fit did not see."""

import math
from typing import NamedTuple

import numpy as np

from nirstream.calibration.samples import count_samples
from nirstream.model.analyte import Analyte
from nirstream.model.arrays import Bools, Floats, Ints
from nirstream.model.statistics import t_point

# What a cross-validated sample tells of the error, beside an independent one with a normal error.
_WORTH = 0.25

_TAKEN = 0.4


class Uncertainty(NamedTuple):
    """The fields of an `Analyte` that say how good it is."""

    error: float
    error_samples: int
    interval: float


def estimate(residuals: Floats, samples: Ints) -> Uncertainty:
    """From the residuals (n,) of an independent test, and the number of each one's sample."""
    return stated(max(float(np.sqrt(np.square(residuals).mean())), 1e-12), count_samples(samples))


def cross_validated(
    residuals: Floats, samples: Ints, folds: Ints, trusted: Bools, tuned: int
) -> Uncertainty:
    """From held-out residuals (n,), of a fit with `tuned` constants that saw every fold.

    The line will meet samples like the distrusted ones too. So they count, but as no more than
    five times the RMSE of the rest.
    """
    most = 5 * np.sqrt(np.square(residuals[trusted]).mean())
    residuals = np.where(trusted, residuals, np.nan_to_num(residuals, nan=most).clip(-most, most))
    error, count, _ = estimate(residuals, samples)
    # The part of the error that a fold has in common, such as a season's, is known from only as
    # many values as there are folds. The rest has long tails, and comes from fits that overlap.
    fold_of_row = np.unique(folds, return_inverse=True)[1]
    sizes = np.bincount(fold_of_row)
    common = float(np.sum(np.bincount(fold_of_row, residuals) ** 2 / sizes) / len(folds)) / error**2
    degrees = 1 / (common**2 / len(sizes) + (1 - common) ** 2 / (_WORTH * count))
    error *= math.sqrt(count / (count - tuned))
    return Uncertainty(error, count, error * t_point(0.975, degrees))


def usual_share(squares: Floats, widenings: Floats) -> float:
    """The share of the interval that a usual spectrum needs, from squared held-out errors (n,).

    Unusual spectra err most, and have wider intervals of their own. Only a part of what that saves
    is taken: the rest is a margin for faults that are still too small to be seen.
    """
    squares = squares + np.finfo(float).tiny
    return float(np.sqrt(np.sum(squares / widenings**2) / squares.sum()) ** _TAKEN)


def stated(error: float, samples: int) -> Uncertainty:
    """For an RMSE from this many independent samples."""
    return Uncertainty(error, samples, error * t_point(0.975, samples))


def with_gap(analyte: Analyte, gap: float, samples: int) -> Uncertainty:
    """Of an imitation of this analyte, which differs from it by an RMS `gap` on so many samples.

    The two errors add in squares, and their degrees of freedom as Welch and Satterthwaite have it.
    """
    likely = gap * math.sqrt(samples / (samples - 2))  # what so few lead one to expect of the next
    error = math.hypot(analyte.error, likely)
    degrees = error**4 / (analyte.error**4 / analyte.error_samples + likely**4 / samples)
    interval = math.hypot(analyte.interval, stated(gap, samples).interval)
    return Uncertainty(error, min(round(degrees), max(analyte.error_samples, samples)), interval)

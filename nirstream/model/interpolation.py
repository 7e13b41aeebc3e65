"""Values between the channels of a spectrum, from the polynomial through the nearest twelve.

That errs about as little as a spline. Unlike a spline it is local, so a dead channel or a step
between two detectors spoils nothing further off.
"""

from typing import NamedTuple

import numpy as np

from nirstream.model.arrays import Bools, Floats, Ints

# Headers are rounded when saved. A twentieth of the spacing covers that and no real shift.
TOLERANCE = 0.05

_POINTS = 12

# Near an end, or where channels crowd together, a polynomial would magnify their noise. So each
# number of points has a most that the sizes of its weights may add up to, or the next is tried.
# On an even axis twelve reach 1.6 in the middle, and six reach 3.1 at an end.
_MOST_GAIN = {_POINTS: 1.8, 8: 1.8, 6: 3.5, 4: 3.5, 3: 3.5, 2: 3.5, 1: 1.0}

# A step this many times as wide as those beside it is a hole in the axis, as between detectors.
_HOLE = 5


class Interpolation(NamedTuple):
    """Each target's `sources` and `weights`, as (targets, 12). Without any, its weights are NaN."""

    sources: Ints
    weights: Floats

    @property
    def covered(self) -> Bools:
        covered: Bools = ~np.isnan(self.weights[:, 0])
        return covered

    def __call__(self, spectra: Floats) -> Floats:
        """(..., channels) to (..., targets)."""
        values = np.empty((*spectra.shape[:-1], len(self.sources)))
        for row in np.ndindex(spectra.shape[:-1]):
            values[row] = np.einsum("ij,ij->i", spectra[row].take(self.sources), self.weights)
        return values


def interpolation(axis: Floats, target: Floats, present: Bools) -> Interpolation:
    """From the channels that are `present`, and never past a missing one, a hole or an end."""
    channels = np.argsort(axis)
    positions, steps = axis[channels], np.diff(axis[channels])
    first, last = _runs(steps, present[channels])
    above = np.searchsorted(positions, target).clip(1, len(axis) - 1)
    below = above - 1
    nearest = np.where(target - positions[below] <= positions[above] - target, below, above)
    first, last = first[nearest], last[nearest]
    inside = target.clip(positions[first], positions[last])
    spacing = np.minimum(np.r_[steps[0], steps], np.r_[steps, steps[-1]])[nearest]
    covered = present[channels[nearest]] & (np.abs(target - inside) <= TOLERANCE * spacing)

    sources = np.repeat(nearest[:, None], _POINTS, axis=1)
    weights = np.full(sources.shape, np.nan)
    for count, most_gain in _MOST_GAIN.items():
        rows = np.flatnonzero(covered & np.isnan(weights[:, 0]) & (last - first + 1 >= count))
        start = (above[rows] - (count + 1) // 2).clip(first[rows], last[rows] + 1 - count)
        window = start[:, None] + np.arange(count)
        shares = _lagrange(positions[window], inside[rows])
        calm = np.abs(shares).sum(axis=1) <= most_gain
        sources[rows[calm], :count] = window[calm]
        weights[rows[calm]] = np.pad(shares[calm], ((0, 0), (0, _POINTS - count)))
    return Interpolation(channels[sources], weights)


def _runs(steps: Floats, present: Bools) -> tuple[Ints, Ints]:
    """For each channel, the first and the last of its unbroken run."""
    beside = np.maximum(np.r_[0, steps[:-1]], np.r_[steps[1:], 0]) if len(steps) > 1 else steps
    joined = present[:-1] & present[1:] & (steps < _HOLE * beside)
    run: Ints = np.r_[0, np.cumsum(~joined)]
    return np.searchsorted(run, run), np.searchsorted(run, run, side="right") - 1


def _lagrange(points: Floats, at: Floats) -> Floats:
    """The weights (targets, count) that give the polynomial through `points` at `at`."""
    weights = np.empty(points.shape)
    for own in range(points.shape[1]):
        others = np.delete(points, own, axis=1)
        weights[:, own] = ((at[:, None] - others) / (points[:, [own]] - others)).prod(axis=1)
    return weights

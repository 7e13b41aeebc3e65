"""Whether reference values bend away from a linear score, and the curve that follows them."""

from dataclasses import dataclass

import numpy as np

from nirstream.calibration.methods.search import Problem
from nirstream.model.analyte import Curve
from nirstream.model.arrays import Floats

# A curve that is not there does harm at the ends of the range, so the evidence must be strong.
_LEAST_T = 4.0
_FEWEST_SAMPLES = 30
_LEAST_SLOPE = 0.2


@dataclass(frozen=True)
class Bend:
    """prediction = curve(slope * score + offset), which always rises."""

    slope: float
    offset: float
    curve: Curve

    def apply(self, scores: Floats) -> Floats:
        return self.curve.apply(self.slope * scores + self.offset)


def find_bend(problem: Problem, held_out: Floats) -> Bend | None:
    """The quadratic of y on held-out scores (n,), if it is beyond doubt and rises throughout.

    The test's standard error is a sandwich over samples, inflated by their leverage: neither
    replicates nor one extreme sample can make a curve.
    """
    trusted = problem.trusted
    scores, y = held_out[trusted], problem.y[trusted]
    samples = np.unique(problem.samples[trusted], return_inverse=True)[1]
    mean, spread = float(scores.mean()), float(scores.std())
    if samples.max() + 1 < _FEWEST_SAMPLES or spread == 0:
        return None
    powers = np.vander((scores - mean) / spread, 3, increasing=True)
    solver = np.linalg.pinv(powers)
    level, slope, square = fitted = solver @ y
    leverage = np.bincount(samples, (powers * solver.T).sum(axis=1)).clip(max=0.99)
    influence = np.bincount(samples, solver[2] * (y - powers @ fitted)) / (1 - leverage)
    slopes = slope + 2 * square * powers[:, 1]
    if abs(square) <= _LEAST_T * np.linalg.norm(influence) or slopes.min() <= _LEAST_SLOPE * abs(
        slope
    ):
        return None
    line = level + slope * powers[:, 1]
    curve = Curve(
        centre=float(level),
        quadratic=float(square / slope**2),
        low=float(line.min()),
        high=float(line.max()),
    )
    return Bend(float(slope / spread), float(level - slope * mean / spread), curve)


def predictions(problem: Problem, held_out: Floats) -> Floats:
    """Held-out scores, bent where there is a bend."""
    bend = find_bend(problem, held_out)
    return bend.apply(held_out) if bend else held_out

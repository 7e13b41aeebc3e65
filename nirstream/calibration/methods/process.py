"""A Gaussian process with a linear and a rational quadratic kernel:

k(a, b) = linear * a.b + curved / (1 + sharpness * |a' - b'|^2)

with noise of variance 1, where a are a row's features and a' its point in a few dimensions.
"""

from typing import NamedTuple

import numpy as np
from scipy import linalg, optimize
from scipy.spatial.distance import cdist

from nirstream.model.arrays import Floats

# Natural logarithms of the variances of the linear part, the curved part and the noise, and of the
# sharpness. Near-copies of one sample would suggest that there is no noise, so it has a floor.
_START = (4.0, 2.0, -0.5, -2.0)
_BOUNDS = (
    (-8.0, 18.0),
    (-8.0, 12.0),
    (-2.5, 3.0),
    (-5.0, 1.5),
)

# The prior variance of the intercept, which leaves it all but free.
_LEVEL = 100.0


class Process(NamedTuple):
    linear: float
    curved: float
    sharpness: float


def bells(points: Floats, centres: Floats) -> Floats:
    """1 / (1 + |point - centre|^2): (points, centres)."""
    return np.asarray(1 / (1 + cdist(points, centres, "sqeuclidean")))


def likeliest(features: Floats, points: Floats, y: Floats) -> Process:
    """By marginal likelihood, which a few dozen rows tell far better than their folds can.

    Features and points have a mean square length of about 1, and `y` is in units of a fair error.
    """
    products, distances = features @ features.T, cdist(points, points, "sqeuclidean")
    y, identity = y - y.mean(), np.eye(len(y))

    def cost(logs: Floats) -> tuple[float, Floats]:
        linear, curved, noise, sharpness = np.exp(logs)
        bell = 1 / (1 + sharpness * distances)
        parts = linear * products, curved * bell, noise * identity
        factor = linalg.cho_factor(sum(parts) + _LEVEL)
        inverse = linalg.cho_solve(factor, identity)
        solved = inverse @ y
        slopes = (inverse - np.outer(solved, solved)) / 2
        gradient = [np.vdot(slopes, part) for part in (*parts, curved * bell * (bell - 1))]
        return y @ solved / 2 + np.log(factor[0].diagonal()).sum(), np.array(gradient)

    options = {"maxfun": 30, "ftol": 1e-4}
    best = optimize.minimize(cost, _START, jac=True, bounds=_BOUNDS, options=options)
    linear, curved, noise, sharpness = np.exp(best.x).tolist()
    return Process(linear / noise, curved / noise, sharpness)

"""What instruments do to a spectrum, so that a fit can resist it.

Training on each spectrum x as x + d and x - d, for a random disturbance d, adds the covariance of d
to the Gram matrix. So a few rows with that covariance, and a reference value of 0, do the same.
"""

from collections.abc import Callable, Mapping

import numpy as np
from sklearn.utils.extmath import randomized_svd

from nirstream.model.arrays import Floats, Ints

# Standard deviations at strength 1. A shift, and a stretch at the ends of the axis, in channels.
_SHIFT = 0.1
# A change of resolution, as a share of the second difference.
_BLUR = 0.1
_GAIN = 0.005
# Baselines and films: their width as a share of the axis, and their height of a spectrum's range.
_BASELINE, _FILM = (0.1, 0.0025), (0.025, 0.0005)

SIZES = {
    "shift": f"{_SHIFT:g} channels along the axis",
    "stretch": f"{_SHIFT:g} channels at each end of the axis",
    "resolution": f"{_BLUR:g} of the second difference",
    "gain": f"{_GAIN:.1%} of the absorbance",
    "baseline": f"broad waves, {_BASELINE[1]:.2%} of a spectrum's range high",
    "film": f"narrow bands, {_FILM[1]:.2%} of a spectrum's range high",
}

# Resistance may cost this share of the mean square error, which is 1.5% of the RMSECV.
_NEARLY_FREE = 0.03

_SHAPES = 4
_REPLICATE_DIRECTIONS = 12


def disturbances(spectra: Floats) -> dict[str, Floats]:
    """For each kind, rows (r, channels) whose outer products sum to its covariance at strength 1.

    `spectra` (n, channels) are absorbance.
    """
    mean = spectra.mean(axis=0)
    shapes = np.vstack([mean, _directions(spectra - mean, _SHAPES)])
    position = np.linspace(0, 1, len(mean))
    slopes = np.gradient(shapes, axis=1)
    blurs = np.pad(np.diff(shapes, 2), ((0, 0), (1, 1)))
    # A detector's edges can hold noise far beyond the spectrum's own range.
    low, high = np.quantile(spectra, [0.25, 0.75], axis=1)
    span = min(np.median(np.ptp(spectra, axis=1)), 10 * np.median(high - low))

    def curves(width: float, height: float) -> Floats:
        middles = np.arange(-2 * width, 1 + 2.5 * width, width)
        bumps = np.exp(-0.5 * ((position - middles[:, None]) / width) ** 2)
        return np.asarray(height * span * bumps / np.sqrt(np.square(bumps).sum(axis=0).mean()))

    return {
        "shift": _SHIFT * slopes,
        "stretch": _SHIFT * slopes * (2 * position - 1),
        "resolution": _BLUR * blurs,
        "gain": _GAIN * mean[None],
        "baseline": curves(*_BASELINE),
        "film": curves(*_FILM),
    }


def to_resist(spectra: Floats, samples: Ints) -> Floats:
    """The rows of every kind, and of the real noise that shows between scans of one sample."""
    rows = list(disturbances(spectra).values())
    order = np.argsort(samples, kind="stable")
    same = np.flatnonzero(np.diff(samples[order]) == 0)
    noise = (spectra[order[same + 1]] - spectra[order[same]]) / np.sqrt(2)
    if noise.any():
        rows.append(_directions(noise[noise.any(axis=1)], _REPLICATE_DIRECTIONS))
    return np.vstack(rows)


def strongest_free(squares: Mapping[float, Floats], samples: Ints) -> float:
    """The greatest strength that is nearly free, given each one's squared held-out errors (n,).

    Beside strength 0 it must be so by a standard error: a few dozen samples flatter any choice.
    """
    plain = squares[0.0]

    def is_shown_free(own: Floats) -> bool:
        extra = own - plain
        chance = np.linalg.norm(np.bincount(samples, extra - extra.mean())) / len(extra)
        return bool(extra.mean() + chance <= _NEARLY_FREE * plain.mean())

    errors = {strength: own.mean() for strength, own in squares.items() if is_shown_free(own)}
    return max(
        s for s, error in errors.items() if error <= (1 + _NEARLY_FREE) * min(errors.values())
    )


def response(treat: Callable[[Floats], Floats], typical: Floats, rows: Floats) -> Floats:
    """What each of `rows` does to the features that `treat` makes of a typical spectrum."""
    step = 1e-3
    return (treat(typical + step * rows) - treat(typical - step * rows)) / (2 * step)


def _directions(rows: Floats, count: int) -> Floats:
    """The main directions of these rows, each as long as their root mean square along it."""
    _, sizes, vectors = randomized_svd(rows, min(count, *rows.shape), random_state=0)
    return np.asarray(sizes[:, None] * vectors / np.sqrt(len(rows)))

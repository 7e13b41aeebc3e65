"""Recognising the spectra that a model was made from, without keeping them.

A fingerprint is a spectrum's first few cosine coefficients. Unlike a hash, it survives the rounding
of an export, a reversed axis or a conversion to reflectance.
"""

from collections.abc import Sequence

import numpy as np
from numpy.linalg import norm

from nirstream.model.arrays import Bools, Floats, Ints
from nirstream.model.record import rounded

_COSINES = 6

# A match is no further off than this share of the usual step between neighbouring fingerprints.
_TOLERANCE = 0.02
_STEPS_MEASURED = 300


def take_fingerprints(spectra: Floats) -> tuple[tuple[float, ...], ...]:
    """Of the finite ones among absorbance spectra (n, channels)."""
    return tuple(rounded(row) for row in _cosines(spectra) if np.isfinite(row).all())


def recognise(spectra: Floats, fingerprints: Sequence[Sequence[float]]) -> Bools:
    """Which of the absorbance spectra (n, channels) have one of these fingerprints."""
    return np.asarray(identify(spectra, fingerprints) >= 0)


def identify(spectra: Floats, fingerprints: Sequence[Sequence[float]]) -> Ints:
    """The index (n,) of each absorbance spectrum's fingerprint among these, or -1."""
    whole = np.flatnonzero([len(row) == _COSINES for row in fingerprints])
    rows = np.array([fingerprints[row] for row in whole.tolist()])
    known, firsts = np.unique(rows, axis=0, return_index=True)
    if len(known) < 2 or not len(spectra):
        return np.full(len(spectra), -1)
    # The second term is the rounding of the fingerprints themselves.
    tolerance = _TOLERANCE * _usual_step(known) + 1e-7 * np.median(np.abs(known).max(axis=1))
    nearest = _nearest_within(tolerance, np.nan_to_num(_cosines(spectra)), known)
    return np.where(nearest >= 0, whole[firsts][nearest], -1)


def _usual_step(points: Floats) -> float:
    """The median distance to the nearest other point, for some of them."""
    some = points[:: -(-len(points) // _STEPS_MEASURED)]
    return float(np.median([np.partition(norm(points - each, axis=1), 1)[1] for each in some]))


def _nearest_within(tolerance: float, points: Floats, known: Floats) -> Ints:
    """Each point's index in `known`, or -1. SciPy's tree would cost a daemon 14 MB to import."""
    widest = known.std(axis=0).argmax()
    order = known[:, widest].argsort()
    starts, stops = (
        known[order, widest].searchsorted(points[:, widest] + side)
        for side in (-tolerance, tolerance)
    )
    nearest = np.full(len(points), -1)
    for i in np.flatnonzero(stops > starts):
        near = order[starts[i] : stops[i]]
        distances = norm(known[near] - points[i], axis=1)
        if distances.min() <= tolerance:
            nearest[i] = near[distances.argmin()]
    return nearest


def _cosines(spectra: Floats) -> Floats:
    channels = spectra.shape[1]
    angles = np.pi * np.outer(np.arange(channels) + 0.5, np.arange(_COSINES)) / channels
    with np.errstate(all="ignore"):
        return np.asarray(spectra @ np.cos(angles) / channels)

"""Recognising the spectra that a model was made from, without keeping them.

A fingerprint is a spectrum's first few cosine coefficients. Unlike a hash, it survives the rounding
of an export, a reversed axis or a conversion to reflectance.
"""

from collections.abc import Sequence

import numpy as np
from scipy.spatial import KDTree

from nirstream.model.arrays import Bools, Floats
from nirstream.model.record import rounded

_COSINES = 6

# A match is no further off than this share of the usual step between neighbouring fingerprints.
_TOLERANCE = 0.02


def take_fingerprints(spectra: Floats) -> tuple[tuple[float, ...], ...]:
    """Of the finite ones among absorbance spectra (n, channels)."""
    return tuple(rounded(row) for row in _cosines(spectra) if np.isfinite(row).all())


def recognise(spectra: Floats, fingerprints: Sequence[Sequence[float]]) -> Bools:
    """Which of the absorbance spectra (n, channels) have one of these fingerprints."""
    known = np.unique([row for row in fingerprints if len(row) == _COSINES], axis=0)
    if len(known) < 2:
        return np.zeros(len(spectra), dtype=np.bool_)
    tree = KDTree(known)
    step = np.median(tree.query(known, k=[2])[0])
    # The second term is the rounding of the fingerprints themselves.
    tolerance = _TOLERANCE * step + 1e-7 * np.median(np.abs(known).max(axis=1))
    found: Bools = tree.query(np.nan_to_num(_cosines(spectra)))[0] <= tolerance
    return found


def _cosines(spectra: Floats) -> Floats:
    channels = spectra.shape[1]
    angles = np.pi * np.outer(np.arange(channels) + 0.5, np.arange(_COSINES)) / channels
    with np.errstate(all="ignore"):
        return np.asarray(spectra @ np.cos(angles) / channels)

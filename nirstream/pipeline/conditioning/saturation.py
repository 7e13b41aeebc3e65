"""Telling which counts filled the detector, and so say nothing of the light."""

import numpy as np

from nirstream.model.arrays import Bools, Floats

# The top counts of converters of 10 to 32 bits. Real light is often just that bright at one
# channel below 16 bits, so there it takes two.
_FULL_SCALES = frozenset(float(2**bits - 1) for bits in range(10, 33))
_ALWAYS_FULL = 2**16 - 1

# A rounded peak may have equal counts at its top too, but has more within this share of it.
_FLAT_CHANNELS = 3
_SHOULDER = 0.002

# A reference that is all one number is made up, not clipped.
_LEVEL_SHARE = 0.9


def saturated(counts: Floats, limit: float | None, at_least: float = 0) -> Bools | None:
    """The channels at or above `limit`, or None if there are none.

    Without a limit, those of a peak at a converter's top count, or one that is cut off flat.
    The detector is known to count to `at_least`.
    """
    peak = highest(counts)
    if limit is not None:
        return counts >= limit if peak >= limit else None
    if not peak >= at_least:
        return None
    top: Bools = counts == peak
    width = int(np.count_nonzero(top))
    if peak in _FULL_SCALES and (width > 1 or peak >= _ALWAYS_FULL):
        return top
    shoulders = int(np.count_nonzero(counts >= (1 - _SHOULDER) * peak)) - width
    flat = max(_FLAT_CHANNELS, shoulders + 1) <= width < _LEVEL_SHARE * len(counts)
    return top if flat and peak > 0 else None


def highest(counts: Floats) -> float:
    """Of those that are not missing."""
    return float(np.fmax.reduce(counts, initial=-np.inf))

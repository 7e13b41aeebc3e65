"""The pretreatments that a fit searches, unless the user fixes one."""

from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from nirstream.calibration.inputs import FitOptions
from nirstream.calibration.solver.path import GRAM_CHANNELS
from nirstream.model.arrays import Floats
from nirstream.model.pretreatment import Pretreatment, SavitzkyGolay

# Savitzky-Golay filters as (window, derivative). One winner is chosen among the usual few; a
# consensus gains from filters that differ more.
USUAL_FILTERS = ((15, 1), (15, 2))
VARIED_FILTERS = ((15, 0), (7, 1), (15, 1), (31, 2))


def pretreatments(
    axis: Floats, options: FitOptions, filters: Sequence[tuple[int, int]]
) -> tuple[Pretreatment, ...]:
    """Raw and SNV spectra, bare and with each filter, and SNV with detrending.

    MSC is never tried: it divides by a slope that an odd spectrum can bring to zero.

    Windows widen on a very fine axis, and narrow to a third of the shortest range.
    """
    ranges = options.ranges
    if fixed := options.pretreatment:
        return (replace(fixed, ranges=fixed.ranges or ranges),)
    kept = Pretreatment(ranges=ranges).channels(axis)
    shortest = min(map(len, np.split(kept, np.flatnonzero(np.diff(kept) > 1) + 1)))
    fineness = -(-len(kept) // GRAM_CHANNELS)
    savgols = dict.fromkeys(
        SavitzkyGolay(min((window - 1) * fineness, shortest // 3, 200) | 1, 2, derivative)
        for window, derivative in filters
        if shortest >= 12
    )
    found = [
        Pretreatment(ranges=ranges, scatter=scatter, savgol=savgol)
        for scatter in ("none", "snv")
        for savgol in (None, *savgols)
    ]
    if shortest >= 12:
        found.append(Pretreatment(ranges=ranges, scatter="snv", detrend=2))
    return tuple(found)


def smooth_ones(candidates: Sequence[Pretreatment]) -> Sequence[Pretreatment]:
    """Those with the wider filters, which lose little on a thin grid of channels; else all."""
    windows = [each.savgol.window for each in candidates if each.savgol]
    usual = np.median(windows) if windows else 0
    return [
        each for each in candidates if each.savgol and each.savgol.window >= usual
    ] or candidates

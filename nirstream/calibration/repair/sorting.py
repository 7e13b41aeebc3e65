"""What each stored pair is good for.

Some show the line as it is now, and a remedy is judged on those. The others still teach a refit:
those from before a drift, from another instrument, or of a product that screening flags.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np
from scipy.stats import median_abs_deviation

from nirstream.calibration.repair.growing import LinePairs
from nirstream.calibration.repair.vouching import vouch
from nirstream.model.arrays import Bools, Floats
from nirstream.model.model import Model
from nirstream.model.provenance import PairOrigin
from nirstream.model.recentring import resembles_product
from nirstream.model.record import require

# A lab value vouches for a flagged spectrum within this many errors of its prediction.
_AGREES = 3.0

# So many flagged samples in a row may be a dirty window.
_RUN = 3

# A fault has ended if the latest pairs are sound, and this many standard errors from the others.
_ENDED = 3.5

# It takes so many of the line's own pairs to tell whether another line errs alike.
_FEWEST_TO_COMPARE = 3


@dataclass(frozen=True, eq=False)
class SortedPairs:
    """The `judged` (n,) show the line as it is, and each has its sound `scans` (scans, channels).

    The `teaching` ones include those. `present` (n, channels) are the line's latest like spectra.
    """

    pairs: LinePairs
    predicted: Floats
    judged: Bools
    teaching: Bools
    scans: list[Floats]
    present: Floats


def sort_pairs(
    model: Model,
    samples: Sequence[Floats],
    lab: Mapping[str, Floats],
    origins: Sequence[PairOrigin],
    latest: Floats,
) -> SortedPairs:
    """The arguments are those of `recalibrate`."""
    values = np.full((len(samples), len(model.names)), np.nan)
    for name, column in lab.items():
        require(len(column) == len(samples), "each analyte needs one lab value, or NaN, a sample")
        values[:, model.names.index(model.analyte(name).name)] = column
    errors = np.array([analyte.error for analyte in model.analytes])
    spectra = np.reshape([origin.mean for origin in origins], (len(samples), len(model.axis)))
    residuals = (values - model.score(spectra, "absorbance").values) / errors

    bygone = _bygone(origins, residuals)
    residuals[bygone] = np.nan

    # The line's own come last, since the last few tell what its present is like.
    recent = _recent(origins, residuals)
    order = sorted(np.flatnonzero(recent).tolist(), key=lambda row: not origins[row].other_line)
    vouched = vouch(model, [samples[row] for row in order], latest)
    sound = {row: scans for row, scans in zip(order, vouched.scans, strict=True) if len(scans)}
    judged = np.isin(np.arange(len(samples)), list(sound))
    for row, scans in sound.items():
        spectra[row] = scans.mean(axis=0)

    scores = model.score(spectra, "absorbance")
    residuals = np.where(bygone[:, None], np.nan, (values - scores.values) / errors)
    teaching = judged | (scores.usable & np.isfinite(residuals).any(axis=1) & ~scores.outlier)
    flagged = scores.outlier & ~judged & np.isfinite(residuals).any(axis=1)
    teaching |= _vouched_by_lab(model, spectra, residuals, flagged, _mean(residuals[judged]))
    pairs, in_order = LinePairs(origins, spectra, values), [sound[row] for row in sorted(sound)]
    return SortedPairs(pairs, scores.values, judged, teaching, in_order, vouched.present)


def _bygone(origins: Sequence[PairOrigin], residuals: Floats) -> Bools:
    """The line's recent pairs from a fault that has ended, which their spectra need not show."""
    own = np.flatnonzero([origin.recent and not origin.other_line for origin in origins])
    bygone = np.zeros(len(origins), np.bool_)
    for column in residuals.T:
        rows = own[np.isfinite(column[own])]
        if faulty := _before_recovery(column[rows]):
            bygone[own[own <= rows[faulty - 1]]] = True
    return bygone


def _before_recovery(residuals: Floats) -> int:
    """How many residuals, in errors, have a bias that the latest two or more have clearly lost."""
    for count in range(_RUN, len(residuals) - 1):
        before, since = residuals[:count], residuals[count:]
        bias = np.median(before)
        spread = max(1.0, float(median_abs_deviation(before, scale="normal")))
        if (
            np.abs(since).max() < abs(bias) / 2
            and abs(since.mean()) < 1 + 2 / math.sqrt(len(since))
            and abs(since.mean() - bias) > _ENDED * spread * math.sqrt(1 / len(since) + 1 / count)
        ):
            return count
    return 0


def _recent(origins: Sequence[PairOrigin], residuals: Floats) -> Bools:
    """Those of the period, with another line's only if the model errs there as it does here.

    Each instrument has a bias of its own, and their mean would be right for none.
    """
    lines = np.array([origin.other_line for origin in origins], dtype=np.str_)
    recent: Bools = np.array([origin.recent for origin in origins], dtype=np.bool_)
    recent &= np.isfinite(residuals).any(axis=1)
    own = residuals[recent & (lines == "")]
    for line in set(lines.tolist()) - {""}:
        rows = recent & (lines == line)
        if len(own) < _FEWEST_TO_COMPARE or not all(map(_alike, own.T, residuals[rows].T)):
            recent &= ~rows
    return recent


def _alike(own: Floats, other: Floats) -> bool:
    """Of two lines' residuals of one analyte, in errors."""
    own, other = own[np.isfinite(own)], other[np.isfinite(other)]
    if not (len(own) and len(other)):
        return not len(other)
    apart, bias = abs(np.median(own) - np.median(other)), abs(np.median(own))
    chance = 2.5 * math.sqrt(1 / len(own) + 1 / len(other))
    # Where this line has a clear bias, the other must be nearer to that than to none.
    return bool(apart <= chance and (bias <= 2 / math.sqrt(len(own)) or apart <= bias / 2))


def _vouched_by_lab(
    model: Model, spectra: Floats, residuals: Floats, flagged: Bools, usual: Floats
) -> Bools:
    """The `flagged` that look like product, and whose lab values agree with their predictions.

    They may err as the judged pairs do, by `usual` (analytes,), or as the model did before.
    """

    def misses(residuals: Floats) -> Floats:
        return np.asarray(np.fmin(np.abs(residuals), np.abs(residuals - usual)))

    agrees: Bools = flagged & ~(misses(residuals) > _AGREES).any(axis=1)
    for is_flagged, run in groupby(range(len(flagged)), flagged.__getitem__):
        rows = list(run)
        if is_flagged and len(rows) >= _RUN:
            biased = misses(_mean(residuals[rows])) > 1 + 2 / math.sqrt(len(rows))
            agrees[rows] &= not biased.any()
    for row in np.flatnonzero(agrees):
        agrees[row] = resembles_product(model, spectra[row])
    return agrees


def _mean(residuals: Floats) -> Floats:
    """Of each column's finite values, or 0."""
    finite = np.isfinite(residuals)
    return np.asarray(np.where(finite, residuals, 0).sum(axis=0) / finite.sum(axis=0).clip(1))

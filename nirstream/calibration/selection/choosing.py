"""Choosing the spectra whose lab values would teach a calibration the most.

Take a ridge regression on the principal components t of the spectra. Once some have lab values, its
coefficients have a covariance P, whatever those values are. A further one at t lowers the variance
of the predictions of all other spectra u by

    sum over u of (u' P t)^2 / (t' P t + noise)

The spectrum for which that is greatest is taken next: a greedy I-optimal design. Unlike
Kennard-Stone, it gains nothing from a spectrum that is only odd.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from threadpoolctl import threadpool_limits

from nirstream.calibration.inputs import FitOptions
from nirstream.calibration.kept import kept_data
from nirstream.calibration.methods.candidates import pretreatments
from nirstream.calibration.methods.views import Views
from nirstream.calibration.samples import number_samples
from nirstream.calibration.selection.junk import find_junk, in_chunks, spread_over
from nirstream.calibration.stand_ins import like_calibration
from nirstream.model.arrays import Bools, Floats, Ints
from nirstream.model.fingerprints import recognise
from nirstream.model.model import Model
from nirstream.model.record import require

MAX_COUNT = 2000

_FILTERS = ((15, 0), (15, 1))
_COMPONENTS = 30

# A lab value's variance, where a usual spectrum's squared length is 1.
_NOISE = 0.005

# No spectrum counts for more than this many usual ones.
_MOST_WEIGHT = 10.0

# One that the model has flagged counts as this many that it has not.
_NEW_WEIGHT = 10.0

# Spectra this near, as a squared length, are the same material scanned again.
_TWINS = 0.003


@dataclass(frozen=True, eq=False)
class Shortlist:
    """`samples` has each one's rows, the most informative first.

    `passed_over` says which rows were never candidates, and why.
    """

    samples: Sequence[Ints]
    passed_over: Mapping[str, Bools]


def choose(
    spectra: Floats,
    axis: Floats,
    count: int,
    *,
    names: Sequence[Sequence[str]] = (),
    model: Model | None = None,
    analysed: Bools | None = None,
) -> Shortlist:
    """Up to `count` samples from absorbance spectra (n, channels), on the axis of any `model`.

    Rows that share one of their `names`, such as an id, are one sample. What the model's
    calibration and the `analysed` rows can tell is taken as known.
    """
    require(1 <= count <= MAX_COUNT, f"the count must be from 1 to {MAX_COUNT:,}")
    ranges = model.ranges if model else ()
    analysed = np.zeros(len(spectra), dtype=np.bool_) if analysed is None else analysed
    with threadpool_limits(1, "blas"):
        passed_over = find_junk(spectra, axis, ranges, model)
        sound = ~np.any(list(passed_over.values()), axis=0)
        samples, known = number_samples(spectra, *names), analysed.copy()
        passed_over["have a lab value"] = sound & analysed
        if model:
            own = in_chunks(
                lambda x: recognise(x, model.provenance.fingerprints),
                spectra,
                np.arange(len(spectra)),
            )
            passed_over["are in the calibration"] = sound & own & ~analysed
            known |= own
        rows = np.flatnonzero(sound & ~np.isin(samples, samples[known]))
        if not len(rows):
            return Shortlist([], passed_over)

        taught = spectra[spread_over(np.flatnonzero(sound & known))].astype(np.float64)
        if model:
            taught = np.vstack([taught, like_calibration(model, kept_data(model))[0]])
        options = FitOptions(ranges=ranges)
        filtered = [p for p in pretreatments(axis, options, _FILTERS) if p.scatter == "snv"]
        some = spectra[spread_over(rows)].astype(np.float64)
        if len(rows) == 1:
            return Shortlist([rows], passed_over)
        views = Views.learn([p for p in filtered if p.savgol] or filtered, some, axis)
        directions = views.components(views.features(some), _COMPONENTS)

        def place(x: Floats) -> Floats:
            return np.column_stack([views.features(x) @ directions, np.ones(len(x))])

        points, weights = in_chunks(place, spectra, rows), np.ones(len(rows))
        if model:
            weights[in_chunks(lambda x: _is_new(model, x), spectra, rows)] = _NEW_WEIGHT
        # A sample is the mean of its scans.
        _, sample_of_row, scans = np.unique(samples[rows], return_inverse=True, return_counts=True)
        means = np.column_stack([np.bincount(sample_of_row, p) / scans for p in points.T])
        order = _greedy(means, np.bincount(sample_of_row, weights) / scans, place(taught), count)
    return Shortlist([rows[sample_of_row == sample] for sample in order], passed_over)


def _is_new(model: Model, spectra: Floats) -> Bools:
    scores = model.score(spectra, "absorbance")
    return np.asarray(scores.outlier | scores.unsure.any(axis=1))


def _greedy(points: Floats, weights: Floats, known: Floats, count: int) -> list[int]:
    """Indices into `points` (n, k), given lab values at the `known` (m, k)."""
    lengths = np.square(points[:, :-1]).sum(axis=1) + np.finfo(float).tiny
    weights = weights * np.minimum(1, _MOST_WEIGHT * np.median(lengths) / lengths)
    needs = points.T @ (points * weights[:, None])
    precision = np.eye(points.shape[1]) + known.T @ known / _NOISE
    covariance = np.linalg.inv(precision)
    leaning = points @ covariance
    variances = np.einsum("ij,ij->i", leaning, points)
    lessons = np.einsum("ij,ij->i", leaning @ needs, leaning)

    chosen: list[int] = []
    twinned = np.zeros(len(points), dtype=np.bool_)
    for _ in range(min(count, len(points))):
        gains = (lessons - weights * variances**2).clip(0) / (variances + _NOISE)
        gains[twinned] = -1 / (1 + gains[twinned])  # only once all others are taken
        gains[chosen] = -np.inf
        chosen.append(best := int(gains.argmax()))
        twinned |= lengths + lengths[best] - 2 * points[:, :-1] @ points[best, :-1] < _TWINS
        # P loses step step', and the two quadratic forms follow at two products a point.
        step = covariance @ points[best] / np.sqrt(variances[best] + _NOISE)
        along, across = (points @ np.column_stack([step, covariance @ needs @ step])).T
        lessons += along * (along * (step @ needs @ step) - 2 * across)
        variances -= along**2
        covariance -= np.outer(step, step)
    return chosen

"""Choosing the spectra whose lab values would teach a calibration the most.

Take a ridge regression on the principal components t of the spectra. Once some have lab values, its
coefficients have a covariance P, whatever those values are. A further one at t lowers the variance
of the predictions of all spectra u by

    sum over u of (u' P t)^2 / (t' P t + noise)

The spectrum for which that is greatest is taken next: a greedy I-optimal design. Unlike
Kennard-Stone, it prefers a spectrum that many resemble to one that is only odd.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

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
_MOST_WEIGHT = 3.0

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
    known = np.zeros(len(spectra), dtype=np.bool_) if analysed is None else analysed
    with threadpool_limits(1, "blas"):
        passed_over = find_junk(spectra, axis, model)
        sound = ~np.any(list(passed_over.values()), axis=0)
        if model:
            is_own = partial(recognise, fingerprints=model.provenance.fingerprints)
            own = in_chunks(is_own, spectra, np.arange(len(spectra)))
            passed_over["are in the calibration"] = sound & own & ~known
            known = known | own
        samples = number_samples(spectra, *names)
        wanted = sound & ~np.isin(samples, samples[known])
        firsts = np.unique(number_samples(spectra), return_index=True)[1]
        passed_over["are copies of others"] = wanted & ~np.isin(np.arange(len(spectra)), firsts)
        rows = np.flatnonzero(wanted & ~passed_over["are copies of others"])
        _, sample_of_row, scans = np.unique(samples[rows], return_inverse=True, return_counts=True)
        if len(scans) < 2:
            return Shortlist([rows] if len(rows) else [], passed_over)

        place = _placing(spectra[spread_over(rows)], axis, model)
        taught, weights = spectra[spread_over(np.flatnonzero(sound & known))], np.ones(len(rows))
        if model:
            taught = np.vstack([taught, like_calibration(model, kept_data(model))[0]])
            weights[in_chunks(partial(_is_new, model), spectra, rows)] = _NEW_WEIGHT
        # A sample is the mean of its scans.
        *points, weights = (
            np.bincount(sample_of_row, column) / scans
            for column in (*in_chunks(place, spectra, rows).T, weights)
        )
        order = _greedy(np.column_stack(points), weights, place(taught), count)
    return Shortlist([rows[sample_of_row == sample] for sample in order], passed_over)


def _placing(spectra: Floats, axis: Floats, model: Model | None) -> Callable[[Floats], Floats]:
    """From spectra to points: the principal components of these, then 1 for the intercept."""
    offered = pretreatments(axis, FitOptions(ranges=model.ranges if model else ()), _FILTERS)
    corrected = [each for each in offered if each.scatter == "snv"]
    views = Views.learn([each for each in corrected if each.savgol] or corrected, spectra, axis)
    features = views.features(spectra)
    directions = views.components(features, _COMPONENTS) if features.any() else features[:1].T
    return lambda x: np.column_stack([views.features(x) @ directions, np.ones(len(x))])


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
        gains = lessons.clip(0) / (variances + _NOISE)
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

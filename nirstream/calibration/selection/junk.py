"""Spectra that are not worth a lab value, however much they stand out.

The most unusual spectra of a table are often faults. So each is set beside the bulk of the table,
and not beside a calibration, to which a new season is as strange as a fault.
"""

from collections.abc import Callable
from typing import NamedTuple, Self, TypeVar

import numpy as np
from sklearn.metrics import euclidean_distances
from sklearn.utils.extmath import randomized_svd

from nirstream.calibration.screening import COMPONENTS, usable
from nirstream.model.arrays import Bools, Floats, Ints
from nirstream.model.model import Model
from nirstream.model.pretreatment import Pretreatment

# Each limit is a multiple of what is usual in the table. Sound spectra of real sets stay below it.
_NOISY, _SPIKE, _REMOTE, _UNEXPLAINED = 6.0, 15.0, 9.0, 15.0

# Where a product hardly varies, any change is a large multiple. So a fault must also be this large,
# as a share of the spectrum's own standard deviation.
_LEAST_NOISE, _LEAST_SPIKE, _LEAST_REMOTE, _LEAST_UNEXPLAINED = 0.005, 0.01, 0.4, 0.05

# Two scans of one thing lie 1.5 median kinks apart. One in so many such repeats counts.
_REPEAT, _REPEATS_THINNED = 2.0, 8

_TAUGHT, _CHUNK = 1500, 2000

_Rows = TypeVar("_Rows", Floats, Bools)


def find_junk(spectra: Floats, axis: Floats, model: Model | None) -> dict[str, Bools]:
    """For each fault, which of the absorbance spectra (n, channels) have it and no earlier one."""
    ranges = model.ranges if model else ()
    snv = Pretreatment(ranges=ranges, scatter="snv")
    junk: dict[str, Bools] = {}
    left = np.arange(len(spectra))

    def set_aside(fault: str, test: Callable[[Floats], Bools]) -> None:
        nonlocal left
        junk[fault] = np.zeros(len(spectra), dtype=np.bool_)
        junk[fault][left] = in_chunks(test, spectra, left)
        left = left[~junk[fault][left]]

    def some() -> Floats:
        return _varied(snv.apply(spectra[spread_over(left)], axis))

    def noise(x: Floats) -> Floats:
        features = Pretreatment(ranges=ranges, scatter="snv", detrend=2).apply(x, axis)
        return np.asarray(np.median(_kinks(features), axis=1) / (_sizes(features) + 1e-9))

    set_aside("are flat or incomplete", lambda x: ~usable(x, axis, ranges))
    if len(left) and model and (screening := model.screening):
        radius = np.sqrt(screening.t2_limit * max(screening.variances) / len(screening.centre))
        reach = max(2 * radius, _LEAST_REMOTE)
        set_aside(
            "are nothing like the model's product",
            lambda x: _sizes(screening.centred(x, axis)) > reach,
        )
    if len(left) and len(snv.channels(axis)) > 4:
        # A bare belt has few features, so noise is much of its shape. It may be most of the table.
        limit = max(
            _NOISY * float(np.quantile(noise(spectra[spread_over(left)]), 0.1)), _LEAST_NOISE
        )
        set_aside("are mostly noise", lambda x: noise(x) > limit)
        bulk = _Bulk.learn(some())
        set_aside("are of another material", lambda x: bulk.is_foreign(snv.apply(x, axis)))
        bulk = _Bulk.learn(some())
        set_aside("have a spike", lambda x: bulk.has_spike(snv.apply(x, axis)))
    return junk


def spread_over(rows: Ints) -> Ints:
    """Enough of them to learn from. A random draw cannot fall in step with a cycle of the line."""
    return np.random.default_rng(0).permutation(rows)[:_TAUGHT]


def in_chunks(work: Callable[[Floats], _Rows], spectra: Floats, rows: Ints) -> _Rows:
    """`work` on these rows, without ever holding a second copy of them all."""
    chunks = np.array_split(rows, len(rows) // _CHUNK + 1)
    return np.concatenate([work(spectra[chunk]) for chunk in chunks])


class _Bulk(NamedTuple):
    """A PCA of the central half of SNV spectra, and the limits that go with it."""

    centre: Floats
    loadings: Floats
    remote: float
    unexplained: float
    roughness: Floats

    @classmethod
    def learn(cls, shapes: Floats) -> Self:
        centre = np.median(shapes, axis=0)
        centred = shapes - centre
        distances = _sizes(centred)
        central = centred[distances <= np.median(distances)]
        count = max(1, min(COMPONENTS, len(central) // 5, shapes.shape[1] // 3))
        loadings = randomized_svd(central, count, random_state=0)[2]
        residuals = _sizes(centred - centred @ loadings.T @ loadings)
        return cls(
            centre,
            loadings,
            max(_REMOTE * float(np.median(distances)), _LEAST_REMOTE),
            max(_UNEXPLAINED * float(np.median(residuals)), _LEAST_UNEXPLAINED),
            np.maximum(np.quantile(_kinks(centred), 0.7, axis=0), _LEAST_SPIKE / _SPIKE),
        )

    def is_foreign(self, shapes: Floats) -> Bools:
        centred = shapes - self.centre
        # A median, so that a spike is left to its own test.
        residuals = np.abs(centred - centred @ self.loadings.T @ self.loadings)
        unexplained = np.quantile(residuals, 0.7, axis=1) > self.unexplained
        return np.asarray((_sizes(centred) > self.remote) | unexplained)

    def has_spike(self, shapes: Floats) -> Bools:
        kinks = _kinks(shapes - self.centre) / self.roughness
        own = np.maximum(np.quantile(kinks, 0.7, axis=1), 1)
        return np.asarray(kinks.max(axis=1) > _SPIKE * own)


def _varied(shapes: Floats) -> Floats:
    """With few of those that repeat another but for noise, as on a belt that stands or is bare."""
    apart = euclidean_distances(shapes) / np.sqrt(shapes.shape[1])
    apart[np.triu_indices(len(shapes))] = np.inf
    noise = np.median(_kinks(shapes), axis=1)
    repeats = apart.min(axis=1) <= _REPEAT * noise
    return np.asarray(shapes[~repeats | (np.arange(len(shapes)) % _REPEATS_THINNED == 0)])


def _sizes(rows: Floats) -> Floats:
    return np.asarray(np.sqrt(np.square(rows).mean(axis=1)))


def _kinks(shapes: Floats) -> Floats:
    """How far each channel lies off the cubic through its four neighbours."""
    return np.asarray(np.abs(np.diff(shapes, 4)) / 6)

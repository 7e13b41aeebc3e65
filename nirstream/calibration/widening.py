"""Fitting an analyte's leverage: how far a spectrum is from what the fit knows.

Let f be a spectrum's contributions: each selected channel times its coefficient, centred, and in
units of the analyte's error. With F those of the calibration's spectra,

    h = f' (F'F + I / doubt^2)^-1 f

is the variance of the prediction, were each coefficient unsure by `doubt` times itself wherever the
calibration does not pin it down. Unlike Q, it looks where the analyte does. A probe is a random
draw of that uncertainty, so the mean square of a few probes is h, at a few dot products.

h adds up many directions, and so is slow to see a fault in just one. So each kind of disturbance
has a gauge: the best estimate, from f, of how far such a fault has moved the prediction.
"""

from collections.abc import Sequence
from functools import partial

import numpy as np
from msgspec.structs import replace

from nirstream.calibration.methods.disturbances import disturbances, response
from nirstream.calibration.methods.views import grid
from nirstream.model.analyte import Analyte
from nirstream.model.arrays import Floats, Ints
from nirstream.model.leverage import Leverage
from nirstream.model.model import Model
from nirstream.model.record import floats, rounded
from nirstream.model.term import Projection, Term

_DOUBT = 20.0
_PROBES = 12

# However exact the fit, it knows no more than stored spectra hold, or than can be solved for.
_SINGLE_PRECISION, _SINGULAR = 1e-7, 1e-6

# The interval starts to widen beyond this quantile of the held-out h.
_USUAL = 0.6

# A gauge estimates a fault as if disturbances were this strong. It widens the interval once the
# fault has made this share of the analyte's error, but not within this quantile of its own noise.
_GROSS, _MATTERS, _QUIET = 3.0, 0.5, 0.85

# The interval has grown too far beyond this held-out quantile, kept within these bounds.
_RARE, _LIMITS = 0.98, (3.0, 6.0)


class _Knowledge:
    """A = F'F + I for centred rows F (n, m), and what each fold's rows would show without them."""

    def __init__(self, F: Floats, folds: Ints) -> None:
        left, sizes, self._right = np.linalg.svd(F, full_matrices=False)
        self._F, self._shrinking = F, 1 / np.sqrt(1 + sizes[:, None] ** 2)
        roots = left * sizes * self._shrinking.T
        self._folds = [np.flatnonzero(folds == fold) for fold in np.unique(folds)]
        # (I - H)^-1 within each fold, where H is the hat matrix of a fit with an intercept.
        self._inflations = [
            np.linalg.inv(np.eye(len(rows)) - roots[rows] @ roots[rows].T - 1 / len(F))
            for rows in self._folds
        ]

    def draws(self, count: int) -> Floats:
        """Vectors (m, count) whose squared products with any f sum to about its h."""
        normal = np.random.default_rng(0).normal(size=(self._F.shape[1], count))
        return self._whiten(normal / np.sqrt(count))

    def estimate(self, faults: Floats, moves: Floats) -> Floats:
        """The vector (m,) whose product with f estimates the move that a mix of faults has made.

        `faults` (r, m) are what each does to f, and `moves` (r,) to the prediction.
        """
        left, sizes, right = np.linalg.svd(self._whiten(faults.T), full_matrices=False)
        # The posterior mean, for faults whose sizes are standard normal.
        amounts = sizes / (sizes**2 + 1 / len(self._F)) * (right @ moves)
        return self._whiten(left @ amounts[:, None])[:, 0]

    def held_out(self, vectors: Floats) -> Floats:
        """The rows' products (n, k) with estimates (m, k), had those not seen a row's fold."""
        products = self._F @ vectors
        for rows, inflation in zip(self._folds, self._inflations, strict=True):
            products[rows] = inflation @ products[rows]
        return products

    def held_out_h(self) -> Floats:
        h = np.empty(len(self._F))
        for rows, inflation in zip(self._folds, self._inflations, strict=True):
            h[rows] = inflation.diagonal() - 1 - 1 / (len(h) - len(rows))
        return h.clip(0)

    def _whiten(self, vectors: Floats) -> Floats:
        """A^-1/2 vectors."""
        pinned: Floats = self._right.T @ ((1 - self._shrinking) * (self._right @ vectors))
        return vectors - pinned


def fit_leverage(
    analyte: Analyte, spectra: Floats, axis: Floats, folds: Ints
) -> tuple[Leverage, Floats]:
    """From absorbance spectra (n, channels) that the analyte is known to be right on.

    Also returns the widening (n,) that each would get, had its fold not been known.
    """
    fixed = Leverage(), np.ones(len(spectra))
    if not (terms := _watched(analyte, axis)):
        return fixed
    features = partial(_contributions, terms, axis=axis)
    F = features(spectra)
    typical = F.mean(axis=0)
    blur = max(_SINGLE_PRECISION * np.linalg.norm(F), _SINGULAR * np.linalg.norm(F - typical))
    unit = 1 / max(analyte.error / _DOUBT, float(blur))
    knowledge = _Knowledge((F - typical) * unit, folds)
    distances = np.sqrt(knowledge.held_out_h())
    usual = float(np.quantile(distances, _USUAL))
    if not usual > 0:
        return fixed

    model, mean = Model(axis=floats(axis), analytes=(analyte,)), spectra.mean(axis=0)
    estimates = np.column_stack(
        [
            knowledge.estimate(
                response(features, mean, _GROSS * rows) * unit,
                response(model.predict, mean, _GROSS * rows)[:, 0] / (_MATTERS * analyte.error),
            )
            for rows in disturbances(spectra).values()
        ]
    )
    estimates = estimates[:, estimates.any(axis=0)]
    noise = np.abs(knowledge.held_out(estimates))
    quiet = np.maximum(np.quantile(noise, _QUIET, axis=0), 1)

    def projections(vectors: Floats) -> tuple[Projection, ...]:
        return tuple(_projection(terms, factors, typical) for factors in unit * vectors.T)

    widenings = _widenings(distances / usual, noise / quiet)
    leverage = Leverage(
        probes=projections(knowledge.draws(_PROBES) / usual),
        gauges=projections(estimates / quiet),
        limit=_limit(widenings),
    )
    return leverage, widenings


def recentred(leverage: Leverage, spectra: Floats, axis: Floats) -> Leverage:
    """For a changed instrument, to which these absorbance spectra (n, channels) are now usual."""
    if not leverage.probes:
        return leverage
    projections, count = (*leverage.probes, *leverage.gauges), len(leverage.probes)
    values = np.column_stack(
        [p.intercept + _contributions(p.terms, spectra, axis).sum(axis=1) for p in projections]
    )
    middles = values.mean(axis=0)
    # A spectrum lies nearer to a mean that it has a part in.
    sizes = np.abs(values - middles) * len(values) / (len(values) - 1)
    distances, noise = np.linalg.norm(sizes[:, :count], axis=1), sizes[:, count:]
    usual = max(float(np.quantile(distances, _USUAL)), 1.0)
    quiet = np.maximum(np.quantile(noise, _QUIET, axis=0), 1)
    scales = [*[usual] * count, *quiet.tolist()]
    moved = tuple(
        projection.scaled(1 / scale, -middle / scale)
        for projection, scale, middle in zip(projections, scales, middles.tolist(), strict=True)
    )
    limit = max(leverage.limit, _limit(_widenings(distances / usual, noise / quiet)))
    return Leverage(probes=moved[:count], gauges=moved[count:], limit=limit)


def _watched(analyte: Analyte, axis: Floats) -> tuple[Term, ...]:
    """The terms whose contributions make up f."""
    terms = analyte.terms
    if head := analyte.head:
        terms += head.trend.scaled(head.share, 0).terms
    if not terms:
        return terms
    # A handful of channels can all be explained by the product's own variety, whatever the fault.
    # So a grid of others is watched too, as if the largest term had been spread over it.
    largest = max(terms, key=lambda term: len(term.channels))
    kept = largest.pretreatment.channels(axis)
    channels = tuple(kept[grid(len(kept))].tolist())
    if sum(len(term.channels) for term in terms) < 2 * len(channels):
        size = float(np.linalg.norm(largest.coefficients) / np.sqrt(len(channels)))
        spread = replace(largest, channels=channels, coefficients=(size,) * len(channels))
        return (*terms, spread)
    return terms


def _contributions(terms: Sequence[Term], spectra: Floats, axis: Floats) -> Floats:
    return np.hstack([term.contributions(spectra, axis) for term in terms])


def _projection(terms: Sequence[Term], factors: Floats, typical: Floats) -> Projection:
    """The terms with a factor on each coefficient, and 0 at the `typical` contributions."""
    parts = np.split(factors, np.cumsum([len(term.channels) for term in terms])[:-1])
    scaled = tuple(
        replace(term, coefficients=rounded(part * term.coefficients))
        for term, part in zip(terms, parts, strict=True)
    )
    return Projection(intercept=-float(factors @ typical), terms=scaled)


def _widenings(distances: Floats, gauges: Floats) -> Floats:
    return np.asarray(2 * np.column_stack([distances, gauges]).max(axis=1).clip(1) - 1)


def _limit(widenings: Floats) -> float:
    return float(np.clip(np.quantile(widenings, _RARE), *_LIMITS))

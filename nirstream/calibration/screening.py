"""Fitting the PCA that tells whether a spectrum is like the calibration set.

Distances of the spectra that a PCA was fitted on are too small, so limits come from held-out ones.
"""

from typing import NamedTuple

import numpy as np
from scipy import stats
from sklearn.utils.extmath import randomized_svd

from nirstream.calibration.folds import assign_folds
from nirstream.model.arrays import Bools, Floats, Ints
from nirstream.model.pretreatment import Pretreatment, Ranges
from nirstream.model.record import floats, require
from nirstream.model.screening import Screening, kinks

COMPONENTS = 8
PROBABILITY = 0.995  # for T2 and for Q, so 99% for both
FEWEST_SPECTRA = 5

# A new batch of sound product can pass those points, and foreign material passes them many times.
_LENIENCE = 2.0

# The most unusual sound spectra of real sets stay below this multiple of the median distance.
_WILD = 100.0

# SNV spectra have unit variance; anything below this is rounding.
_TINY = 1e-12


class _Pca(NamedTuple):
    centre: Floats
    loadings: Floats
    variances: Floats


def usable(spectra: Floats, axis: Floats, ranges: Ranges = ()) -> Bools:
    """Which absorbance spectra (n, channels) are finite and not flat, as scoring demands."""
    fine = np.ones(len(spectra), dtype=np.bool_)
    for part in {(), ranges}:
        fine &= np.isfinite(Pretreatment(ranges=part, scatter="snv").apply(spectra, axis)[:, 0])
    return fine


def find_wild(spectra: Floats, axis: Floats, samples: Ints, ranges: Ranges = ()) -> Bools:
    """Which usable spectra are so unlike the rest that they cannot be sound scans."""
    treated = Pretreatment(ranges=ranges, scatter="snv").apply(spectra, axis)
    # Several wild spectra would vouch for each other, so only the central ones shape the PCA.
    remoteness = np.square(treated - np.median(treated, axis=0)).sum(axis=1)
    central = remoteness <= np.quantile(remoteness, 0.9)
    _, residuals = _held_out(treated, _folds(samples), _components(treated, samples), None, central)
    q = np.square(residuals).sum(axis=1)
    wild: Bools = q > _WILD * max(float(np.median(q)), _TINY)
    # More than a tenth are another kind of sample, and belong to the set.
    return wild if wild.mean() <= 0.1 else np.zeros_like(wild)


def fit_screening(
    spectra: Floats,
    axis: Floats,
    samples: Ints,
    ranges: Ranges = (),
    earlier: Screening | None = None,
    *,
    lenient: bool = False,
    folds: Ints | None = None,
) -> Screening:
    """Screening for usable absorbance spectra (n, channels), of `samples` (n,) by number.

    With `earlier`, it is centred on these spectra but still allows the variation that was known
    before, which a few spectra from a changed instrument cannot show.

    It may be `lenient` where each analyte has a leverage, and so knows what harms its number.
    `folds` (n,) are for spectra that have more in common than their samples say.
    """
    require(
        len(np.unique(samples)) >= FEWEST_SPECTRA,
        f"screening needs at least {FEWEST_SPECTRA} different spectra",
    )
    pretreatment = earlier.pretreatment if earlier else Pretreatment(ranges=ranges, scatter="snv")
    treated = pretreatment.apply(spectra, axis)
    components, known = _components(treated, samples), None
    if earlier:
        components = max(components, len(earlier.variances))
        known = np.sqrt(earlier.variances)[:, None] * np.array(earlier.loadings)
    pca = _fit_pca(treated, components, known)
    folds = _folds(samples) if folds is None else folds
    t2, residuals = _held_out(treated, folds, components, known, np.ones(len(treated), np.bool_))
    t2_limit = max(_limit(t2), float(stats.chi2.ppf(PROBABILITY, components)))
    q_limit = _limit(np.square(residuals).sum(axis=1))
    if lenient:
        t2_limit, q_limit = _LENIENCE * t2_limit, _LENIENCE * q_limit
    residual_spread = np.sqrt(np.square(residuals).mean(axis=0))
    usual_kinks = kinks(treated - pca.centre, pretreatment.channels(axis), len(axis))
    # Scaled to a standard deviation. Unlike that, it ignores a pixel that fails now and then.
    roughness = np.quantile(usual_kinks, 0.8, axis=0) / stats.norm.ppf(0.9)
    levels = spectra.mean(axis=1)
    level_spread, low, high = float(levels.std(ddof=1)), spectra.min(axis=0), spectra.max(axis=0)
    if earlier:
        t2_limit, q_limit = max(t2_limit, earlier.t2_limit), max(q_limit, earlier.q_limit)
        residual_spread = np.maximum(residual_spread, earlier.residual_spread)
        roughness = np.maximum(roughness, earlier.roughness)
        level_spread = max(level_spread, earlier.level_spread)
        reach = np.subtract(earlier.envelope_high, earlier.envelope_low) / 2
        mean = spectra.mean(axis=0)
        low, high = np.minimum(low, mean - reach), np.maximum(high, mean + reach)
    return Screening(
        pretreatment=pretreatment,
        centre=floats(pca.centre),
        loadings=tuple(map(floats, pca.loadings)),
        variances=floats(pca.variances),
        t2_limit=t2_limit,
        q_limit=q_limit,
        residual_spread=floats(residual_spread),
        level=float(levels.mean()),
        level_spread=level_spread,
        envelope_low=floats(low),
        envelope_high=floats(high),
        roughness=floats(roughness),
    )


def _components(treated: Floats, samples: Ints) -> int:
    return max(1, min(COMPONENTS, len(np.unique(samples)) // 5, treated.shape[1] // 3))


def _folds(samples: Ints) -> Ints:
    return assign_folds(samples, np.zeros(len(samples)), seed=0)


def _fit_pca(treated: Floats, components: int, known: Floats | None) -> _Pca:
    """`known` (components, channels) is a square root of a covariance to allow as well."""
    centre = treated.mean(axis=0)
    roots = [(treated - centre) / np.sqrt(max(len(treated) - 1, 1))]
    if known is not None:
        roots.append(known)
    loadings = randomized_svd(np.vstack(roots), components, n_iter=3, random_state=0)[2]
    variances = np.max([np.square(root @ loadings.T).sum(axis=0) for root in roots], axis=0)
    return _Pca(centre, loadings, np.maximum(variances, _TINY))


def _held_out(
    treated: Floats, folds: Ints, components: int, known: Floats | None, teaching: Bools
) -> tuple[Floats, Floats]:
    """Each spectrum's T2 and residuals, under a PCA of the other folds' `teaching` rows."""
    t2, residuals = np.empty(len(treated)), np.empty_like(treated)
    for fold in np.unique(folds):
        out = folds == fold
        others = ~out & teaching
        pca = _fit_pca(treated[others if others.any() else ~out], components, known)
        centred = treated[out] - pca.centre
        scores = centred @ pca.loadings.T
        t2[out] = np.square(scores) @ (1 / pca.variances)
        residuals[out] = centred - scores @ pca.loadings
    return t2, residuals


def _limit(distances: Floats) -> float:
    """The upper point of a scaled chi-square with the distances' mean and variance."""
    mean, variance = float(distances.mean()), float(distances.var(ddof=1))
    if mean < _TINY or variance < (_TINY * mean) ** 2:
        return max(2 * mean, _TINY)
    return float(variance / (2 * mean) * stats.chi2.ppf(PROBABILITY, 2 * mean**2 / variance))

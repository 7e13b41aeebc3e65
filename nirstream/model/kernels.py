"""The compiled arithmetic of pretreatment and scoring.

Scatter correction turns a spectrum x into (x - offset) / scale. Linear filters are folded into
weights w beforehand, so a term's value is (w.x - offset sum(w)) / scale: one dot product.
"""

import numpy as np
from numba import njit

from nirstream.model.arrays import Floats, Ints

NO_SCATTER, SNV, MSC = 0, 1, 2

# Columns that follow the analytes in the output of `score`.
LEVEL, T2, Q, OUTLIER = -4, -3, -2, -1

# A spectrum whose spread is below this share of its level holds only the rounding of a float32.
_FLAT = 1e-6

# Beyond this it holds an instrument's mark for "no value", such as the largest float32.
ABSURD = 1e20

# `score` works on blocks of spectra with about this many values, which stay in the fastest cache.
_BLOCK_VALUES = 2048

# Sums may be reordered, and so vectorised. No flag here assumes away NaN or infinity.
_kernel = njit(cache=True, nogil=True, fastmath={"reassoc", "contract"}, error_model="numpy")


@_kernel
def _mean_and_spread(x: Floats, mask: Floats) -> tuple[float, float]:
    """Mean and standard deviation (n - 1) where mask is 1. A flat spectrum's spread is NaN."""
    # Shifting by one of the values keeps the one-pass variance accurate.
    first = 0
    while mask[first] == 0:
        first += 1
    shift = x[first]
    count = total = squares = 0.0
    for j in range(len(x)):
        d = (x[j] - shift) * mask[j]
        count += mask[j]
        total += d
        squares += d * d
    mean = shift + total / count
    spread = np.sqrt((squares - total * total / count) / (count - 1))
    return mean, spread if _FLAT * abs(mean) < spread < ABSURD else np.nan


@_kernel
def _dot(a: Floats, b: Floats) -> float:
    total = 0.0
    for j in range(len(a)):
        total += a[j] * b[j]
    return total


@_kernel
def _dots(rows: Floats, spectra: Floats, out: Floats) -> None:
    """out = spectra @ rows.T. Tiles of two spectra and four rows share their loads."""
    tiled = len(rows) // 4 * 4
    for i in range(0, len(spectra), 2):
        k = min(i + 1, len(spectra) - 1)
        for r in range(0, tiled, 4):
            a = b = c = d = e = f = g = h = 0.0
            for j in range(spectra.shape[1]):
                x, y = spectra[i, j], spectra[k, j]
                s, t, u, v = rows[r, j], rows[r + 1, j], rows[r + 2, j], rows[r + 3, j]
                a, b, c, d = a + s * x, b + t * x, c + u * x, d + v * x
                e, f, g, h = e + s * y, f + t * y, g + u * y, h + v * y
            out[i, r], out[i, r + 1], out[i, r + 2], out[i, r + 3] = a, b, c, d
            out[k, r], out[k, r + 1], out[k, r + 2], out[k, r + 3] = e, f, g, h
    for r in range(tiled, len(rows)):
        for i in range(len(spectra)):
            out[i, r] = _dot(rows[r], spectra[i])


@_kernel
def _offset_and_scale(
    kind: int, mean: float, spread: float, slope: float, reference_mean: float
) -> tuple[float, float]:
    if kind == NO_SCATTER:
        return 0.0, 1.0
    if kind == SNV:
        return mean, spread
    return mean - slope * reference_mean, slope if spread > 0 else np.nan


@_kernel
def correct_scatter(
    spectra: Floats, kind: int, mask: Floats, slope_weights: Floats, reference_mean: float
) -> Floats:
    """(x - offset) / scale for each row of spectra (n, channels)."""
    out = np.empty_like(spectra)
    for i in range(len(spectra)):
        x = spectra[i]
        mean, spread = _mean_and_spread(x, mask)
        slope = _dot(slope_weights, x)
        offset, scale = _offset_and_scale(kind, mean, spread, slope, reference_mean)
        for j in range(len(x)):
            out[i, j] = (x[j] - offset) / scale
    return out


@_kernel
def apply_filter(spectra: Floats, starts: Ints, weights: Floats) -> Floats:
    """out[i, k] = weights[k] . spectra[i, starts[k]:], for weights (outputs, window)."""
    out = np.empty((len(spectra), len(starts)))
    for i in range(len(spectra)):
        for k in range(len(starts)):
            out[i, k] = _dot(weights[k], spectra[i, starts[k] :])
    return out


@_kernel
def bend(score: float, centre: float, quadratic: float, low: float, high: float) -> float:
    """score + quadratic (score - centre)^2 from low to high, and its tangent beyond them."""
    inside = min(max(score, low), high)
    return score + quadratic * (inside - centre) * (inside - centre + 2 * (score - inside))


@_kernel
def score(
    spectra: Floats,
    scatters: Floats,
    scatter_vectors: Floats,
    terms: Floats,
    weights: Floats,
    analytes: Floats,
    centre: Floats,
    loadings: Floats,
    variances: Floats,
    limits: Floats,
    spike_weights: Floats,
) -> Floats:
    """Predictions, then level, T2, Q, and above 0 for an outlier: (spectra, analytes + 4).

    An unusable spectrum gives NaN for all but its level.

    spectra          (n, channels), absorbance
    scatters         (s, 3): kind, reference mean, whether the mask is that of the row before.
                     The first covers the whole spectrum, and the last is screening's
    scatter_vectors  (s, 2, channels): mask, MSC slope weights
    terms            (t, 3): analyte, scatter, sum of the weights
    weights          (t, channels)
    analytes         (a, 7): intercept; the curve's centre, quadratic, low and high; and the
                     lowest and highest prediction that is no outlier
    centre, loadings, variances   screening's PCA: (channels,), (c, channels), (c,).
                     With no components, T2 and Q are NaN
    limits           (4,): on T2 and Q; the lowest and highest level
    spike_weights    (channels,): the inverse of the limit on each channel's kink
    """
    out = np.empty((len(spectra), len(analytes) + 4))
    size = min(max(_BLOCK_VALUES // spectra.shape[1] // 2 * 2, 2), max(len(spectra), 1))
    offsets, scales = np.empty((size, len(scatters))), np.empty((size, len(scatters)))
    products = np.empty((size, max(len(terms), len(loadings))))
    centred = np.empty((size if len(loadings) else 0, spectra.shape[1]))
    for start in range(0, len(spectra), size):
        block, rows = spectra[start : start + size], out[start : start + size]
        _measure(block, scatters, scatter_vectors, offsets, scales, rows)
        _dots(weights, block, products)
        _predict(products, offsets, scales, terms, analytes, rows)
        if len(loadings):
            _centre(block, offsets, scales, scatter_vectors[-1, 0], centre, centred, rows)
            _dots(loadings, centred[: len(block)], products)
            _screen(products, variances, limits, rows)
            _count_spikes(centred, spike_weights, rows)
        for i in range(len(rows)):
            if np.isnan(rows[i, OUTLIER]):
                rows[i, :LEVEL] = rows[i, T2] = rows[i, Q] = np.nan
    return out


# The steps of `score`. Each marks an unusable spectrum with NaN as its OUTLIER.


@_kernel
def _measure(
    block: Floats, scatters: Floats, vectors: Floats, offsets: Floats, scales: Floats, rows: Floats
) -> None:
    for i in range(len(block)):
        x = block[i]
        mean, spread = _mean_and_spread(x, vectors[0, 0])
        rows[i, LEVEL], rows[i, OUTLIER] = mean, 0 * spread
        rows[i, T2] = rows[i, Q] = np.nan
        for s in range(len(scatters)):
            if not scatters[s, 2]:
                mean, spread = _mean_and_spread(x, vectors[s, 0])
            slope = _dot(vectors[s, 1], x) if scatters[s, 0] == MSC else 0.0
            offsets[i, s], scales[i, s] = _offset_and_scale(
                int(scatters[s, 0]), mean, spread, slope, scatters[s, 1]
            )


@_kernel
def _predict(
    products: Floats, offsets: Floats, scales: Floats, terms: Floats, analytes: Floats, rows: Floats
) -> None:
    for i in range(len(rows)):
        for a in range(len(analytes)):
            rows[i, a] = analytes[a, 0]
        for t in range(len(terms)):
            a, s = int(terms[t, 0]), int(terms[t, 1])
            rows[i, a] += (products[i, t] - offsets[i, s] * terms[t, 2]) / scales[i, s]
        for a in range(len(analytes)):
            value = bend(rows[i, a], analytes[a, 1], analytes[a, 2], analytes[a, 3], analytes[a, 4])
            rows[i, a] = value
            if not analytes[a, 5] <= value <= analytes[a, 6]:
                rows[i, OUTLIER] += 1 if abs(value) < ABSURD else np.nan


@_kernel
def _centre(
    block: Floats,
    offsets: Floats,
    scales: Floats,
    mask: Floats,
    centre: Floats,
    centred: Floats,
    rows: Floats,
) -> None:
    """Leaves each centred spectrum's sum of squares as its Q."""
    for i in range(len(block)):
        offset, inverse, squares = offsets[i, -1], 1 / scales[i, -1], 0.0
        for j in range(len(centre)):
            z = ((block[i, j] - offset) * inverse - centre[j]) * mask[j]
            centred[i, j] = z
            squares += z * z
        rows[i, Q] = squares


@_kernel
def _screen(scores: Floats, variances: Floats, limits: Floats, rows: Floats) -> None:
    for i in range(len(rows)):
        t2, q = 0.0, rows[i, Q]
        for c in range(len(variances)):
            q -= scores[i, c] ** 2
            t2 += scores[i, c] ** 2 / variances[c]
        rows[i, T2], rows[i, Q] = t2, max(q, 0.0)
        if not (t2 <= limits[0] and q <= limits[1] and limits[2] <= rows[i, LEVEL] <= limits[3]):
            rows[i, OUTLIER] += 1 if np.isfinite(t2 + q) else np.nan


@_kernel
def _count_spikes(centred: Floats, weights: Floats, rows: Floats) -> None:
    for i in range(len(rows)):
        z, spikes = centred[i], 0
        for j in range(len(z) - 2):
            spikes += abs(z[j + 1] - 0.5 * (z[j] + z[j + 2])) * weights[j + 1] > 1
        rows[i, OUTLIER] += spikes

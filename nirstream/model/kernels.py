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

# A spectrum whose spread is below this share of its level holds only rounding error.
_FLAT = 1e-7

# Beyond this it holds an instrument's mark for "no value", such as the largest float32.
ABSURD = 1e20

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
def _dots(rows: Floats, x: Floats, out: Floats) -> None:
    """out = rows @ x. Four rows share each load of x."""
    r = 0
    while r + 4 <= len(rows):
        a = b = c = d = 0.0
        row_a, row_b, row_c, row_d = rows[r], rows[r + 1], rows[r + 2], rows[r + 3]
        for j in range(len(x)):
            a += row_a[j] * x[j]
            b += row_b[j] * x[j]
            c += row_c[j] * x[j]
            d += row_d[j] * x[j]
        out[r], out[r + 1], out[r + 2], out[r + 3] = a, b, c, d
        r += 4
    for rest in range(r, len(rows)):
        out[rest] = _dot(rows[rest], x)


@_kernel
def _offset_and_scale(
    x: Floats, kind: int, mean: float, spread: float, slope_weights: Floats, reference_mean: float
) -> tuple[float, float]:
    if kind == NO_SCATTER:
        return 0.0, 1.0
    if kind == SNV:
        return mean, spread
    slope = _dot(slope_weights, x) if spread > 0 else np.nan
    return mean - slope * reference_mean, slope


@_kernel
def correct_scatter(
    spectra: Floats, kind: int, mask: Floats, slope_weights: Floats, reference_mean: float
) -> Floats:
    """(x - offset) / scale for each row of spectra (n, channels)."""
    out = np.empty_like(spectra)
    for i in range(len(spectra)):
        x = spectra[i]
        mean, spread = _mean_and_spread(x, mask)
        offset, scale = _offset_and_scale(x, kind, mean, spread, slope_weights, reference_mean)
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
) -> Floats:
    """Predictions, then level, T2, Q and 1 for an outlier: (spectra, analytes + 4).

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
    """
    out = np.full((len(spectra), len(analytes) + 4), np.nan)
    offsets, scales = np.empty(len(scatters)), np.empty(len(scatters))
    products = np.empty(max(len(terms), len(loadings)))
    centred = np.empty(len(centre))
    for i in range(len(spectra)):
        x, row = spectra[i], out[i]
        mean, spread = _mean_and_spread(x, scatter_vectors[0, 0])
        row[LEVEL] = mean
        if np.isnan(spread):
            continue
        for s in range(len(scatters)):
            if not scatters[s, 2]:
                mean, spread = _mean_and_spread(x, scatter_vectors[s, 0])
            offsets[s], scales[s] = _offset_and_scale(
                x, int(scatters[s, 0]), mean, spread, scatter_vectors[s, 1], scatters[s, 1]
            )

        _dots(weights, x, products)
        for a in range(len(analytes)):
            row[a] = analytes[a, 0]
        for t in range(len(terms)):
            s = int(terms[t, 1])
            row[int(terms[t, 0])] += (products[t] - offsets[s] * terms[t, 2]) / scales[s]
        usable, outlier = True, False
        for a in range(len(analytes)):
            row[a] = bend(row[a], analytes[a, 1], analytes[a, 2], analytes[a, 3], analytes[a, 4])
            usable &= abs(row[a]) < ABSURD
            outlier |= not analytes[a, 5] <= row[a] <= analytes[a, 6]

        if len(loadings):
            mask, offset, inverse = scatter_vectors[-1, 0], offsets[-1], 1 / scales[-1]
            q = t2 = 0.0
            for j in range(len(x)):
                z = ((x[j] - offset) * inverse - centre[j]) * mask[j]
                centred[j] = z
                q += z * z
            _dots(loadings, centred, products)
            for c in range(len(loadings)):
                q -= products[c] ** 2
                t2 += products[c] ** 2 / variances[c]
            row[T2], row[Q] = t2, max(q, 0.0)
            usable &= np.isfinite(t2 + q)
            outlier |= t2 > limits[0] or q > limits[1] or not limits[2] <= row[LEVEL] <= limits[3]
        row[OUTLIER] = outlier
        if not usable:
            for a in range(len(analytes)):
                row[a] = np.nan
            row[T2] = row[Q] = row[OUTLIER] = np.nan
    return out

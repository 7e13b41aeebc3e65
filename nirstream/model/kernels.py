"""The compiled arithmetic of pretreatment and scoring.

Scatter correction turns a spectrum x into (x - offset) / scale. Linear filters are folded into
weights w beforehand, so a term's value is (w.x - offset sum(w)) / scale: one dot product.
"""

from typing import Any

import numpy as np

from nirstream.model.arrays import ABSURD, Bools, Floats, Ints, Rows
from nirstream.model.compiling import kernel

NO_SCATTER, SNV, MSC = 0, 1, 2

# The tables that `score` takes. A slot holds the value of one projection: an analyte's score, or
# one of its head's or leverage's. Each span of slots runs from its start up to its stop.
SCATTER = np.dtype([("kind", "i8"), ("reference_mean", "f8"), ("same_mask", "?")], align=True)
ROW = np.dtype([("slot", "i8"), ("scatter", "i8"), ("weight_sum", "f8")], align=True)
ANALYTE = np.dtype(
    [
        ("score_slot", "i8"),
        *((name, "f8") for name in ("curve_centre", "quadratic", "curve_low", "curve_high")),
        *((name, "i8") for name in ("trend_slot", "inputs_start", "inputs_stop", "centre_count")),
        *((name, "f8") for name in ("share", "value_scale", "reach")),
        *((name, "i8") for name in ("probes_start", "gauges_start", "gauges_stop")),
        *((name, "f8") for name in ("widening_limit", "lowest", "highest")),
    ]
)
LIMITS = np.dtype([(name, "f8") for name in ("t2", "q", "lowest_level", "highest_level")])

# What `score` finds of each spectrum as a whole.
FINDINGS = np.dtype(
    [("level", "f8"), ("t2", "f8"), ("q", "f8"), ("outlier", "?"), ("usable", "?")], align=True
)

# A spectrum whose spread is below this share of its level holds only the rounding of a float32.
_FLAT = 1e-6

# `score` works on blocks of spectra with about this many values, which stay in the fastest cache.
_BLOCK_VALUES = 2048


@kernel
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


@kernel
def _dot(a: Floats, b: Floats) -> float:
    total = 0.0
    for j in range(len(a)):
        total += a[j] * b[j]
    return total


@kernel
def _dots(rows: Floats, spectra: Floats, out: Floats, first: int) -> None:
    """out[:, first:] = spectra @ rows.T. Tiles of two spectra and four rows share their loads."""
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
            n = first + r
            out[i, n], out[i, n + 1], out[i, n + 2], out[i, n + 3] = a, b, c, d
            out[k, n], out[k, n + 1], out[k, n + 2], out[k, n + 3] = e, f, g, h
    for r in range(tiled, len(rows)):
        for i in range(len(spectra)):
            out[i, first + r] = _dot(rows[r], spectra[i])


@kernel
def _offset_and_scale(
    kind: int, mean: float, spread: float, slope: float, reference_mean: float
) -> tuple[float, float]:
    if kind == NO_SCATTER:
        return 0.0, 1.0
    if kind == SNV:
        return mean, spread
    return mean - slope * reference_mean, slope if spread > 0 else np.nan


@kernel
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


@kernel
def apply_filter(spectra: Floats, starts: Ints, weights: Floats) -> Floats:
    """out[i, k] = weights[k] . spectra[i, starts[k]:], for weights (outputs, window)."""
    out = np.empty((len(spectra), len(starts)))
    for i in range(len(spectra)):
        for k in range(len(starts)):
            out[i, k] = _dot(weights[k], spectra[i, starts[k] :])
    return out


@kernel
def bend(score: float, centre: float, quadratic: float, low: float, high: float) -> float:
    """score + quadratic (score - centre)^2 from low to high, and its tangent beyond them."""
    inside = min(max(score, low), high)
    return score + quadratic * (inside - centre) * (inside - centre + 2 * (score - inside))


@kernel
def score(
    spectra: Floats,
    scatters: Rows,
    masks: Floats,
    slope_weights: Floats,
    rows: Rows,
    weights: Floats,
    leverage_weights: Floats,
    intercepts: Floats,
    analytes: Rows,
    head_centres: Floats,
    head_weights: Floats,
    centre: Floats,
    loadings: Floats,
    variances: Floats,
    limits: Rows,
    spike_weights: Floats,
) -> tuple[Floats, Floats, Bools, Rows]:
    """Values, widenings and which are unsure, each (n, a); and the FINDINGS (n,).

    An unusable spectrum gives NaN for all but its level, and is neither unsure nor an outlier.

    spectra        (n, channels), absorbance
    scatters       (s,) SCATTER. The first covers the whole spectrum, and the last is screening's
    masks, slope_weights   (s, channels): the channels of each, and MSC's weights for its slope
    rows           (r,) ROW: the slot that each dot product adds to
    weights, leverage_weights   (r, channels) together. Apart, so that no value changes in its
                   last digit with whether its widening is asked for
    intercepts     (slots,)
    analytes       (a,) ANALYTE
    head_centres, head_weights   (a, 1 + inputs, centres) and (a, centres), padded to the largest
    centre, loadings, variances   screening's PCA: (channels,), (c, channels), (c,).
                   With no components, T2 and Q are NaN
    limits         (1,) LIMITS
    spike_weights  (channels,): the inverse of the limit on each channel's kink
    """
    shape = len(spectra), len(analytes)
    values, widening, unsure = np.empty(shape), np.empty(shape), np.empty(shape, np.bool_)
    findings = np.empty(len(spectra), FINDINGS)
    size = min(max(_BLOCK_VALUES // spectra.shape[1] // 2 * 2, 2), max(len(spectra), 1))
    offsets, scales = np.empty((size, len(scatters))), np.empty((size, len(scatters)))
    products = np.empty((size, max(len(rows), len(loadings))))
    slots, squares = np.empty(len(intercepts)), np.empty(head_weights.shape[1])
    centred = np.empty((size if len(loadings) else 0, spectra.shape[1]))
    for start in range(0, len(spectra), size):
        block, found = spectra[start : start + size], findings[start : start + size]
        _measure(block, scatters, masks, slope_weights, offsets, scales, found)
        _dots(weights, block, products, 0)
        _dots(leverage_weights, block, products, len(weights))
        for i in range(len(block)):
            for slot in range(len(slots)):
                slots[slot] = intercepts[slot]
            for r in range(len(rows)):
                s = rows[r].scatter
                corrected = products[i, r] - offsets[i, s] * rows[r].weight_sum
                slots[rows[r].slot] += corrected / scales[i, s]
            for a in range(len(analytes)):
                analyte = analytes[a]
                value = _linear_value(analyte, slots)
                if analyte.centre_count:
                    value = _headed(
                        value, analyte, slots, head_centres[a], head_weights[a], squares
                    )
                values[start + i, a], widening[start + i, a] = value, _widening(analyte, slots)
        if len(loadings):
            _centre(block, offsets, scales, masks[-1], centre, centred, found)
            _dots(loadings, centred[: len(block)], products, 0)
            _screen(products, variances, limits, found)
            _find_spikes(centred, spike_weights, found)
    _conclude(analytes, values, widening, unsure, findings)
    return values, widening, unsure, findings


# The steps of `score`.


@kernel
def _measure(
    block: Floats,
    scatters: Rows,
    masks: Floats,
    slope_weights: Floats,
    offsets: Floats,
    scales: Floats,
    found: Rows,
) -> None:
    for i in range(len(block)):
        x = block[i]
        mean, spread = _mean_and_spread(x, masks[0])
        found[i].level, found[i].t2, found[i].q = mean, np.nan, np.nan
        found[i].usable, found[i].outlier = spread > 0, False
        for s in range(len(scatters)):
            scatter = scatters[s]
            if not scatter.same_mask:
                mean, spread = _mean_and_spread(x, masks[s])
            slope = _dot(slope_weights[s], x) if scatter.kind == MSC else 0.0
            offsets[i, s], scales[i, s] = _offset_and_scale(
                scatter.kind, mean, spread, slope, scatter.reference_mean
            )


@kernel
def _linear_value(analyte: Any, slots: Floats) -> float:
    centre, low, high = analyte.curve_centre, analyte.curve_low, analyte.curve_high
    return bend(slots[analyte.score_slot], centre, analyte.quadratic, low, high)


@kernel
def _headed(
    value: float, analyte: Any, slots: Floats, centres: Floats, weights: Floats, squares: Floats
) -> float:
    """The formula of `Head`. `squares` is room for the squared distance to each centre."""
    count, scaled = analyte.centre_count, value * analyte.value_scale
    for c in range(count):
        squares[c] = (scaled - centres[0, c]) ** 2
    for k in range(analyte.inputs_stop - analyte.inputs_start):
        along, coordinates = slots[analyte.inputs_start + k], centres[k + 1]
        for c in range(count):
            squares[c] += (along - coordinates[c]) ** 2
    opinion, nearest = slots[analyte.trend_slot], np.inf
    for c in range(count):
        opinion += weights[c] / (1 + squares[c])
    for c in range(count):
        nearest = min(nearest, squares[c])
    nearness = min(2 - np.sqrt(nearest) / analyte.reach, 1.0)
    return value + analyte.share * nearness * (opinion - value) if nearness > 0 else value


@kernel
def _widening(analyte: Any, slots: Floats) -> float:
    total = 0.0
    for slot in range(analyte.probes_start, analyte.gauges_start):
        total += slots[slot] ** 2
    for slot in range(analyte.gauges_start, analyte.gauges_stop):
        if slots[slot] ** 2 > total:
            total = slots[slot] ** 2
    return 1.0 if total < 1 else float(2 * np.sqrt(total) - 1)


@kernel
def _centre(
    block: Floats,
    offsets: Floats,
    scales: Floats,
    mask: Floats,
    centre: Floats,
    centred: Floats,
    found: Rows,
) -> None:
    """Leaves each centred spectrum's sum of squares as its Q."""
    for i in range(len(block)):
        offset, inverse, squares = offsets[i, -1], 1 / scales[i, -1], 0.0
        for j in range(len(centre)):
            z = ((block[i, j] - offset) * inverse - centre[j]) * mask[j]
            centred[i, j] = z
            squares += z * z
        found[i].q = squares


@kernel
def _screen(scores: Floats, variances: Floats, limits: Rows, found: Rows) -> None:
    limit = limits[0]
    for i in range(len(found)):
        t2, q = 0.0, found[i].q
        for c in range(len(variances)):
            q -= scores[i, c] ** 2
            t2 += scores[i, c] ** 2 / variances[c]
        found[i].t2, found[i].q = t2, max(q, 0.0)
        lit = limit.lowest_level <= found[i].level <= limit.highest_level
        found[i].outlier = not (t2 <= limit.t2 and q <= limit.q and lit)
        found[i].usable &= np.isfinite(t2 + q)


@kernel
def _find_spikes(centred: Floats, weights: Floats, found: Rows) -> None:
    for i in range(len(found)):
        z, spikes = centred[i], 0
        for j in range(len(z) - 2):
            spikes += abs(z[j + 1] - 0.5 * (z[j] + z[j + 2])) * weights[j + 1] > 1
        found[i].outlier |= spikes > 0


@kernel
def _conclude(
    analytes: Rows, values: Floats, widening: Floats, unsure: Bools, findings: Rows
) -> None:
    """A wild value makes an outlier, and so does a spectrum of which no analyte is sure."""
    for i in range(len(findings)):
        found, any_sure = findings[i], False
        for a in range(len(analytes)):
            found.usable &= abs(values[i, a]) < ABSURD and widening[i, a] < np.inf
            found.outlier |= not analytes[a].lowest <= values[i, a] <= analytes[a].highest
            unsure[i, a] = widening[i, a] > analytes[a].widening_limit
            any_sure |= not unsure[i, a]
        found.outlier |= not any_sure
        if not found.usable:
            found.t2, found.q, found.outlier = np.nan, np.nan, False
            for a in range(len(analytes)):
                values[i, a], widening[i, a], unsure[i, a] = np.nan, np.nan, False

"""From a model's records to the arrays that the scoring kernel takes."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from nirstream.model import kernels
from nirstream.model.analyte import Analyte
from nirstream.model.arrays import Floats, Rows
from nirstream.model.leverage import Leverage
from nirstream.model.pretreatment import Pretreatment
from nirstream.model.record import require
from nirstream.model.screening import Screening
from nirstream.model.term import Projection, Term

# A prediction this many calibrated ranges beyond the range is an outlier, even if screening is
# missing or does not cover the channel at fault.
_WILD_RANGES = 10

# So is one with a spike: a kink this many times the usual one, and large enough to move a
# prediction by more than its interval. Without the second condition, sound spectra are flagged too.
_SPIKE_ROUGHNESSES = 6

# Bounds the memory that a model file can ask for: 160 MB of folded weights.
_MAX_WEIGHTS = 20_000_000


class Folded(NamedTuple):
    """The arguments of `kernels.score`, which describes them."""

    scatters: Rows
    masks: Floats
    slope_weights: Floats
    rows: Rows
    weights: Floats
    leverage_weights: Floats
    intercepts: Floats
    analytes: Rows
    head_centres: Floats
    head_weights: Floats
    centre: Floats
    loadings: Floats
    variances: Floats
    limits: Rows
    spike_weights: Floats


def fold(axis: Floats, analytes: Sequence[Analyte], screening: Screening | None) -> Folded:
    """A projection's terms that share a scatter correction become one row of weights."""
    slots = [analyte.score for analyte in analytes]
    of_values = [_value_entry(analyte, index, slots) for index, analyte in enumerate(analytes)]
    value_slots = len(slots)
    entries = [
        entry | _leverage_entry(analyte.leverage, slots)
        for entry, analyte in zip(of_values, analytes, strict=True)
    ]
    keys = {(slot, _scatter_part(t.pretreatment)) for slot, p in enumerate(slots) for t in p.terms}
    require(len(keys) * len(axis) <= _MAX_WEIGHTS, "the model has too many terms for its axis")
    rows = {
        (slot, part): row
        for slot, projection in enumerate(slots)
        for part, row in folded_terms(projection, axis).items()
    }
    weights = np.array(list(rows.values())).reshape(-1, len(axis))
    value_rows = sum(slot < value_slots for slot, _ in rows)

    corrections = list(dict.fromkeys([Pretreatment(), *(part for _, part in rows)]))
    if screening:
        corrections.append(screening.pretreatment)
    scatters = [correction.scatter_on(axis) for correction in corrections]
    same_mask = [True, *(np.array_equal(a.mask, b.mask) for a, b in pairwise(scatters))]
    return Folded(
        _table(
            kernels.SCATTER,
            [
                {"kind": s.kind, "reference_mean": s.reference_mean, "same_mask": same}
                for s, same in zip(scatters, same_mask, strict=True)
            ],
        ),
        np.array([scatter.mask for scatter in scatters]),
        np.array([scatter.slope_weights for scatter in scatters]),
        _table(
            kernels.ROW,
            [
                {"slot": slot, "scatter": corrections.index(part), "weight_sum": row.sum()}
                for (slot, part), row in rows.items()
            ],
        ),
        weights[:value_rows],
        weights[value_rows:],
        np.array([projection.intercept for projection in slots], dtype=np.float64),
        _table(kernels.ANALYTE, entries),
        *_heads(analytes),
        *_pca(axis, screening),
        _table(kernels.LIMITS, [_limits(screening) if screening else {}]),
        _spike_weights(axis, analytes, rows, screening) if screening else np.zeros(0),
    )


def folded_terms(projection: Projection, axis: Floats) -> dict[Pretreatment, Floats]:
    """For each scatter correction, the weights (channels,) on the spectrum so corrected."""
    rows: dict[Pretreatment, Floats] = defaultdict(lambda: np.zeros(len(axis)))
    for term in projection.terms:
        rows[_scatter_part(term.pretreatment)] += _weights(term, axis)
    return rows


def is_finite(folded: Folded) -> bool:
    return all(
        np.isfinite(array.tolist() if array.dtype.names else array).all() for array in folded
    )


def _table(dtype: np.dtype[np.void], entries: Sequence[Mapping[str, float]]) -> Rows:
    """A field that an entry does not name is 0."""
    names = dtype.names or ()
    return np.array([tuple(entry.get(name, 0) for name in names) for entry in entries], dtype)


def _value_entry(analyte: Analyte, score_slot: int, slots: list[Projection]) -> dict[str, float]:
    """The fields of the kernel's table for the value. A head's projections are added to `slots`."""
    reach = _WILD_RANGES * (analyte.high - analyte.low)
    entry = {
        "score_slot": score_slot,
        "lowest": analyte.low - reach,
        "highest": analyte.high + reach,
    }
    if curve := analyte.curve:
        entry |= {
            "curve_centre": curve.centre,
            "quadratic": curve.quadratic,
            "curve_low": curve.low,
            "curve_high": curve.high,
        }
    if head := analyte.head:
        entry |= {
            "trend_slot": len(slots),
            "inputs_start": len(slots) + 1,
            "inputs_stop": len(slots) + 1 + len(head.inputs),
            "centre_count": len(head.centres),
            "share": head.share,
            "value_scale": head.value_scale,
            "reach": head.reach,
        }
        slots += head.trend, *head.inputs
    return entry


def _leverage_entry(leverage: Leverage, slots: list[Projection]) -> dict[str, float]:
    """The fields for the widening. Its projections are added to `slots`."""
    start = len(slots)
    slots += *leverage.probes, *leverage.gauges
    return {
        "probes_start": start,
        "gauges_start": start + len(leverage.probes),
        "gauges_stop": len(slots),
        "widening_limit": leverage.limit,
    }


def _heads(analytes: Sequence[Analyte]) -> tuple[Floats, Floats]:
    heads = {index: analyte.head for index, analyte in enumerate(analytes) if analyte.head}
    most = max((len(head.centres) for head in heads.values()), default=0)
    inputs = max((len(head.inputs) for head in heads.values()), default=0)
    centres, weights = np.zeros((len(analytes), 1 + inputs, most)), np.zeros((len(analytes), most))
    for index, head in heads.items():
        centres[index, : 1 + len(head.inputs), : len(head.centres)] = np.transpose(head.centres)
        weights[index, : len(head.weights)] = head.weights
    return centres, weights


def _pca(axis: Floats, screening: Screening | None) -> tuple[Floats, Floats, Floats]:
    """The centre, loadings and variances, on the whole axis."""
    variances = np.array(screening.variances if screening else (), dtype=np.float64)
    centre, loadings = np.zeros(len(axis)), np.zeros((len(variances), len(axis)))
    if screening:
        kept = screening.pretreatment.channels(axis)
        require(len(kept) == len(screening.centre), "screening needs one value a kept channel")
        require(
            {*map(len, (screening.envelope_low, screening.envelope_high, screening.roughness))}
            == {len(axis)},
            "screening's envelope and roughness need one value a channel",
        )
        centre[kept], loadings[:, kept] = screening.centre, screening.loadings
    return centre, loadings, variances


def _spike_weights(
    axis: Floats,
    analytes: Sequence[Analyte],
    rows: Mapping[tuple[int, Pretreatment], Floats],
    screening: Screening,
) -> Floats:
    typical = np.add(screening.envelope_low, screening.envelope_high) / 2
    unit = screening.pretreatment.scatter_on(axis).scale(typical)
    # By how many intervals each score moves when one channel of z moves by 1.
    gains = np.zeros((len(analytes), len(axis)))
    for (slot, part), row in rows.items():
        if slot < len(analytes):
            scale = part.scatter_on(axis).scale(typical)
            gains[slot] += row * unit / scale / analytes[slot].interval
    # A channel at the end of a range shows only in the kink of its neighbour.
    padded = np.pad(np.abs(gains).max(axis=0), 1)
    gain = np.max([padded[:-2], padded[1:-1], padded[2:]], axis=0)
    weights: Floats = gain / np.maximum(_SPIKE_ROUGHNESSES * gain * screening.roughness, 1)
    return weights


def _limits(screening: Screening) -> dict[str, float]:
    return {
        "t2": screening.t2_limit,
        "q": screening.q_limit,
        "lowest_level": screening.level - screening.level_reach,
        "highest_level": screening.level + screening.level_reach,
    }


def _scatter_part(pretreatment: Pretreatment) -> Pretreatment:
    if pretreatment.scatter == "none":
        return Pretreatment()
    return replace(pretreatment, detrend=None, savgol=None)


def _weights(term: Term, axis: Floats) -> Floats:
    kept = term.pretreatment.channels(axis)
    require(
        set(term.channels) <= set(kept.tolist()),
        "a term's channels must lie on the axis, inside its ranges",
    )
    dense = np.zeros(len(axis))
    dense[list(term.channels)] = term.coefficients
    return term.pretreatment.fold(dense[kept], axis)

"""From a model's records to the arrays that the scoring kernel takes."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from nirstream.model.analyte import Analyte, Curve, Term
from nirstream.model.arrays import Floats
from nirstream.model.pretreatment import Pretreatment
from nirstream.model.record import require
from nirstream.model.screening import Screening

_STRAIGHT = Curve(centre=0.0, quadratic=0.0, low=0.0, high=0.0)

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

    scatters: Floats
    scatter_vectors: Floats
    terms: Floats
    weights: Floats
    analytes: Floats
    centre: Floats
    loadings: Floats
    variances: Floats
    limits: Floats
    spike_weights: Floats


def fold(axis: Floats, analytes: Sequence[Analyte], screening: Screening | None) -> Folded:
    """An analyte's terms that share a scatter correction become one row of weights."""
    term_count = sum(len(analyte.terms) for analyte in analytes)
    require(term_count * len(axis) <= _MAX_WEIGHTS, "the model has too many terms for its axis")
    rows: dict[tuple[int, Pretreatment], Floats] = defaultdict(lambda: np.zeros(len(axis)))
    for index, analyte in enumerate(analytes):
        for term in analyte.terms:
            rows[index, _scatter_part(term.pretreatment)] += _weights(term, axis)

    corrections = list(dict.fromkeys([Pretreatment(), *(part for _, part in rows)]))
    centre, loadings, variances = np.zeros(len(axis)), np.zeros((0, len(axis))), np.zeros(0)
    if screening:
        corrections.append(screening.pretreatment)
        kept = screening.pretreatment.channels(axis)
        require(len(kept) == len(screening.centre), "screening needs one value a kept channel")
        require(
            {*map(len, (screening.envelope_low, screening.envelope_high, screening.roughness))}
            == {len(axis)},
            "screening's envelope and roughness need one value a channel",
        )
        variances = np.array(screening.variances, dtype=np.float64)
        loadings = np.zeros((len(variances), len(axis)))
        centre[kept], loadings[:, kept] = screening.centre, screening.loadings

    scatters = [correction.scatter_on(axis) for correction in corrections]
    same_mask = [True, *(np.array_equal(a.mask, b.mask) for a, b in pairwise(scatters))]
    return Folded(
        np.array([(s.kind, s.reference_mean, m) for s, m in zip(scatters, same_mask, strict=True)]),
        np.array([(scatter.mask, scatter.slope_weights) for scatter in scatters]),
        np.array(
            [(index, corrections.index(part), row.sum()) for (index, part), row in rows.items()]
        ).reshape(-1, 3),
        np.array(list(rows.values())).reshape(-1, len(axis)),
        np.array(list(map(_constants, analytes)), dtype=np.float64),
        centre,
        loadings,
        variances,
        np.array(_limits(screening) if screening else (), dtype=np.float64),
        _spike_weights(axis, analytes, rows, screening) if screening else np.zeros(0),
    )


def _spike_weights(
    axis: Floats,
    analytes: Sequence[Analyte],
    rows: Mapping[tuple[int, Pretreatment], Floats],
    screening: Screening,
) -> Floats:
    typical = np.add(screening.envelope_low, screening.envelope_high) / 2
    unit = screening.pretreatment.scatter_on(axis).scale(typical)
    # By how many intervals each prediction moves when one channel of z moves by 1.
    gains = np.zeros((len(analytes), len(axis)))
    for (index, part), row in rows.items():
        gains[index] += row * unit / part.scatter_on(axis).scale(typical) / analytes[index].interval
    # A channel at the end of a range shows only in the kink of its neighbour.
    padded = np.pad(np.abs(gains).max(axis=0), 1)
    gain = np.max([padded[:-2], padded[1:-1], padded[2:]], axis=0)
    weights: Floats = gain / np.maximum(_SPIKE_ROUGHNESSES * gain * screening.roughness, 1)
    return weights


def _limits(screening: Screening) -> tuple[float, ...]:
    level, reach = screening.level, screening.level_reach
    return screening.t2_limit, screening.q_limit, level - reach, level + reach


def _constants(analyte: Analyte) -> tuple[float, ...]:
    curve, reach = analyte.curve or _STRAIGHT, _WILD_RANGES * (analyte.high - analyte.low)
    bend = curve.centre, curve.quadratic, curve.low, curve.high
    return analyte.intercept, *bend, analyte.low - reach, analyte.high + reach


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

"""What a sequence of pairs says about a model's accuracy.

Everything is computed afresh from the pairs in sampling order, so a late, corrected or withdrawn
value leaves no trace in the statistics.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from scipy import special

from nirstream.model.analyte import Analyte
from nirstream.model.statistics import Agreement, compare, error_limit
from nirstream.monitor.lab.history import Pair

# The capped CUSUM forgets within a few dozen pairs, so older ones than these cannot matter.
REMEMBERED_PAIRS = 500

# In sigmas. With sigma known: a false alarm in 384 lab values, and a 1 sigma bias caught in 10.
CUSUM_LIMIT = 4.774
_SLACK = 0.5
_CLIP = 3.0  # one wild value alone stays below the limit
_CAP = 2 * CUSUM_LIMIT  # so that a long fault does not take as long again to clear

# A sigma 20% too small makes false alarms four times as frequent, so the CUSUM uses the upper
# confidence bound of sigma at this level.
_SIGMA_CONFIDENCE = 0.9

_RMSE_MIN_PAIRS = 8
_RMSE_PROBABILITY = 0.99
_RMSE_DEADBAND = 0.9

# A typing error is this share of the calibrated range beyond it, and this far from the prediction.
_IMPLAUSIBLE = 0.5
_FAR_SIGMAS = 5.0


class Sigma(NamedTuple):
    """The expected standard deviation of residuals, and the number of samples behind it."""

    value: float
    samples: int

    @property
    def upper_bound(self) -> float:
        chi_square = float(special.chdtri(self.samples, _SIGMA_CONFIDENCE))
        return self.value * math.sqrt(self.samples / chi_square)


class CusumPoint(NamedTuple):
    """The two sums after a pair: `high` grows while the lab is above the predictions."""

    high: float
    low: float


@dataclass(frozen=True, slots=True)
class Accuracy:
    """`pairs` are those that count, with one point of `cusum` each. `window` covers the latest.

    `drift` holds the pairs since a drift probably began, and is empty without one.
    """

    sigma: Sigma
    pairs: list[Pair]
    held: list[Pair]
    window: Agreement
    rmse_limit: float
    rmse_high: bool
    cusum: list[CusumPoint]
    drift: list[Pair]


def assess(
    pairs: Sequence[Pair],
    analyte: Analyte,
    sigma: Sigma,
    window_pairs: int = 20,
    rmse_limit: float | None = None,
) -> Accuracy:
    """`rmse_limit` replaces the limit that follows from sigma."""
    holding = _typing_errors(pairs, analyte, sigma.value)
    counted = [pair for pair, held in zip(pairs, holding, strict=True) if not held]
    residuals = [pair.lab - pair.prediction for pair in counted]
    window = counted[-window_pairs:]
    cusum, drift_start = _cusum(residuals, sigma.upper_bound)

    def limit(count: int) -> float:
        return rmse_limit or error_limit(*sigma, max(count, 1), _RMSE_PROBABILITY)

    # Within the deadband the alarm stays as the last window outside it left it.
    rmse_high = False
    for end in range(len(residuals), min(_RMSE_MIN_PAIRS, window_pairs) - 1, -1):
        squares = [e * e for e in residuals[max(end - window_pairs, 0) : end]]
        squares.remove(max(squares))  # one bad sample is no loss of accuracy
        share = math.sqrt(sum(squares) / len(squares)) / limit(len(squares) + 1)
        if not _RMSE_DEADBAND < share <= 1:
            rmse_high = share > 1
            break

    return Accuracy(
        sigma=sigma,
        pairs=counted,
        held=[pair for pair, held in zip(pairs, holding, strict=True) if held],
        window=compare([pair.lab for pair in window], [pair.prediction for pair in window]),
        rmse_limit=limit(len(window)),
        rmse_high=rmse_high,
        cusum=cusum,
        drift=[] if drift_start is None else counted[drift_start:],
    )


def _typing_errors(pairs: Sequence[Pair], analyte: Analyte, sigma: float) -> list[bool]:
    """Which pairs to hold. Two suspects in a row on one side are no typing error."""
    margin = _IMPLAUSIBLE * (analyte.high - analyte.low)

    def side(pair: Pair) -> float:
        residual = pair.lab - pair.prediction
        plausible = analyte.low - margin <= pair.lab <= analyte.high + margin
        return (
            0 if plausible or abs(residual) <= _FAR_SIGMAS * sigma else math.copysign(1, residual)
        )

    sides = [0, *map(side, pairs), 0]
    return [
        sides[i + 1] not in (0, sides[i], sides[i + 2]) and not pair.confirmed
        for i, pair in enumerate(pairs)
    ]


def _cusum(residuals: Sequence[float], sigma: float) -> tuple[list[CusumPoint], int | None]:
    """The two-sided CUSUM, and the index at which a drift that is still there began.

    A drift lasts from when a sum passes the limit until both are back under half of it.
    """
    points: list[CusumPoint] = []
    high = low = 0.0
    high_start = low_start = 0
    drifting = False
    for i, residual in enumerate(residuals):
        z = max(-_CLIP, min(residual / sigma, _CLIP))
        high_start, low_start = high_start if high else i, low_start if low else i
        high, low = min(max(high + z - _SLACK, 0), _CAP), min(max(low - z - _SLACK, 0), _CAP)
        drifting = max(high, low) > (CUSUM_LIMIT / 2 if drifting else CUSUM_LIMIT)
        points.append(CusumPoint(high, low))
    if not drifting:
        return points, None
    side, start = (0, high_start) if high > low else (1, low_start)
    passed = (i for i in range(start, len(points)) if points[i][side] > CUSUM_LIMIT)
    return points, _likeliest_step(residuals, start, next(passed, start))


def _likeliest_step(residuals: Sequence[float], first: int, last: int) -> int:
    """Where, from `first` to `last`, a step away from zero fits best: sum(e)^2 / n is largest.

    The sum has often left zero by chance a few pairs before a large step.
    """
    return max(
        range(first, last + 1),
        key=lambda start: math.fsum(residuals[start:]) ** 2 / (len(residuals) - start),
    )

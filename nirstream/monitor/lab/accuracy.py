"""What a sequence of pairs says about a model's accuracy.

Everything is computed afresh from the pairs in sampling order, so a late, corrected or withdrawn
value leaves no trace in the statistics.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from scipy import special

from nirstream.model.analyte import Analyte
from nirstream.model.statistics import Agreement, compare, error_limit
from nirstream.monitor.lab.records import Pair
from nirstream.monitor.lab.typing_errors import typing_errors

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

# With fewer pairs than this, a single far one is too many to call an analyte good.
FEW_PAIRS = 8

_RMSE_PROBABILITY = 0.99
_RMSE_DEADBAND = 0.9

# A line that has had mostly outliers for this many pairs is judged by them.
_ONLY_OUTLIERS = 5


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

    Of the `assessed`, some are `held` as typing errors, and some set `apart` as pairs of outliers.
    `drift` holds the pairs since a drift probably began, and is empty without one. `limit` gives
    the most that the RMSE of so many pairs may be. `outliers_from` is the time of the first pair of
    outliers that counts, if any does.
    """

    sigma: Sigma
    assessed: Sequence[Pair]
    pairs: list[Pair]
    held: list[Pair]
    apart: list[Pair]
    window: Agreement
    limit: Callable[[int], float]
    rmse_high: bool
    cusum: list[CusumPoint]
    drift: list[Pair]
    outliers_from: float

    @property
    def rmse_limit(self) -> float:
        return self.limit(self.window.count)


def assess(
    pairs: Sequence[Pair],
    analyte: Analyte,
    *,
    window_pairs: int = 20,
    min_pairs: int = 5,
    rmse_limit: float | None = None,
    familiar_at: float | None = None,
) -> Accuracy:
    """The analyte's error is sigma. `rmse_limit` replaces the limit that follows from that.

    An outlier's number was never offered as usable, so it tells nothing of those that were. Such
    pairs count only after `familiar_at`, when most spectra were last familiar, and clear no alarm.
    Where that is unknown, the latest ordinary pair stands for it.
    """
    sigma, holding = Sigma(analyte.error, analyte.error_samples), typing_errors(pairs, analyte)
    held = [pair for pair, is_held in zip(pairs, holding, strict=True) if is_held]
    believed = [pair for pair, is_held in zip(pairs, holding, strict=True) if not is_held]

    def limit(count: int) -> float:
        return rmse_limit or error_limit(*sigma, max(count, 1), _RMSE_PROBABILITY)

    def counting_outliers_after(time: float) -> Accuracy:
        counted = [pair for pair in believed if not pair.with_outliers or pair.sampled_at > time]
        residuals, window = [pair.residual for pair in counted], counted[-window_pairs:]
        cusum, drift_start = _cusum(residuals, sigma.upper_bound)
        return Accuracy(
            sigma=sigma,
            assessed=pairs,
            pairs=counted,
            held=held,
            apart=[pair for pair in believed if pair.with_outliers and pair.sampled_at <= time],
            window=compare([pair.lab for pair in window], [pair.prediction for pair in window]),
            limit=limit,
            rmse_high=_rmse_high(residuals, limit, window_pairs, min_pairs),
            cusum=cusum,
            drift=[] if drift_start is None else counted[drift_start:],
            outliers_from=next((p.sampled_at for p in counted if p.with_outliers), math.inf),
        )

    ordinary = counting_outliers_after(math.inf)
    if familiar_at is None:
        familiar_at = ordinary.pairs[-1].sampled_at if ordinary.pairs else -math.inf
    unfamiliar = sum(pair.sampled_at > familiar_at for pair in ordinary.apart)
    if unfamiliar < _ONLY_OUTLIERS or ordinary.rmse_high or ordinary.drift:
        return ordinary
    return counting_outliers_after(familiar_at)


def trimmed_rmse(residuals: Sequence[float]) -> float:
    """Without the largest, since one bad sample is no loss of accuracy. It is 0 for one alone."""
    rest = sorted(residuals, key=abs)[:-1]
    return math.hypot(*rest) / math.sqrt(len(rest) or 1)


def _rmse_high(
    residuals: Sequence[float], limit: Callable[[int], float], window_pairs: int, min_pairs: int
) -> bool:
    """Within the deadband the alarm stays as the last window outside it left it."""
    for end in range(len(residuals), min(FEW_PAIRS, min_pairs, window_pairs) - 1, -1):
        latest = residuals[max(end - window_pairs, 0) : end]
        share = trimmed_rmse(latest) / limit(len(latest))
        if not _RMSE_DEADBAND < share <= 1:
            return share > 1
    return False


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

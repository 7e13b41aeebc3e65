"""How predictions compare with lab values. The residual is lab minus prediction."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import special


@dataclass(frozen=True, slots=True)
class Agreement:
    """With e the residuals of `count` pairs. A figure that the pairs cannot give is NaN.

    press  sum(e^2)             rmse  sqrt(press / count)      bias  mean(e)
    sep    sd(e), with n - 1    rpd   sd(lab) / sep            r2    1 - press / SST
    rp     the correlation      mrpe  100 sum|e| / sum|lab|
    slope, intercept and slope_error are those of the line of lab on prediction.
    """

    count: int
    press: float
    rmse: float
    bias: float
    sep: float
    rpd: float
    r2: float
    rp: float
    mrpe: float
    slope: float
    intercept: float
    slope_error: float

    @property
    def mse(self) -> float:
        return self.rmse**2

    @property
    def bias_limit(self) -> float:
        """A bias beyond this is significant at 95%."""
        return _ratio(t_point(0.975, self.count - 1) * self.sep, math.sqrt(self.count))

    @property
    def slope_limit(self) -> float:
        """A slope further than this from 1 is significant at 95%."""
        return t_point(0.975, self.count - 2) * self.slope_error

    def sep_limit(self, error: float, error_samples: int) -> float:
        """An SEP above this is significantly worse, at 95%, than the calibration's error."""
        return error_limit(error, error_samples, self.count - 1, 0.95)


def compare(lab: ArrayLike, predictions: ArrayLike) -> Agreement:
    y, p = np.asarray(lab, dtype=np.float64), np.asarray(predictions, dtype=np.float64)
    n, e = len(y), y - p
    lab_mean, mean, bias = (_ratio(float(values.sum()), n) for values in (y, p, e))
    dy, dp, de = y - lab_mean, p - mean, e - bias
    syy, spp, syp, press = float(dy @ dy), float(dp @ dp), float(dy @ dp), float(e @ e)
    sep = math.sqrt(_ratio(float(de @ de), n - 1))
    slope = _ratio(syp, spp)
    off_line = dy - slope * dp
    return Agreement(
        count=n,
        press=press,
        rmse=math.sqrt(_ratio(press, n)),
        bias=bias,
        sep=sep,
        rpd=_ratio(math.sqrt(_ratio(syy, n - 1)), sep),
        r2=1 - _ratio(press, syy),
        rp=_ratio(syp, math.sqrt(syy * spp)),
        mrpe=100 * _ratio(float(np.abs(e).sum()), float(np.abs(y).sum())),
        slope=slope,
        intercept=lab_mean - slope * mean,
        slope_error=math.sqrt(_ratio(float(off_line @ off_line), (n - 2) * spp)),
    )


def t_point(probability: float, degrees: float) -> float:
    """The quantile of Student's t."""
    return float(special.stdtrit(degrees, probability))


def error_limit(error: float, error_samples: int, degrees: int, probability: float) -> float:
    """error sqrt(F(probability; degrees, error_samples)): the most that chance makes of it."""
    return error * math.sqrt(special.fdtri(degrees, error_samples, probability))


def _ratio(numerator: float, denominator: float) -> float:
    return numerator / denominator if denominator > 0 else math.nan

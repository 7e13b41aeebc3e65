"""One analyte against reference values that it has not seen, with the usual tests at 95%."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from nirstream.model.analyte import Analyte
from nirstream.model.arrays import Floats, Ints
from nirstream.model.figures import figure
from nirstream.model.statistics import Agreement

# Below this, the predictions say little more than the mean does: R2 is under a half.
LOWEST_RPD = 1.4

# With fewer, the tests pass nearly any model.
_FEWEST_SAMPLES = 8

# Files often repeat a few spectra. Up to this share, they lower the RMSEP by a tenth at most.
_MOST_SEEN = 0.2


class Check(NamedTuple):
    """`value` must lie from `low` to `high`. `passed` is None where that cannot be tested."""

    name: str
    value: float
    low: float
    high: float
    passed: bool | None


@dataclass(frozen=True, eq=False)
class AnalyteValidation:
    """`rows` index the usable spectra that have a `reference` value. They are scans of `samples`
    different samples, and the model was made from `seen` of these spectra.

    `widening` is each prediction's factor on the analyte's interval.
    """

    analyte: Analyte
    rows: Ints
    reference: Floats
    predicted: Floats
    agreement: Agreement
    samples: int
    seen: int = 0
    widening: Floats | float = 1.0

    @property
    def residuals(self) -> Floats:
        return self.reference - self.predicted

    @property
    def coverage(self) -> float:
        """The share of reference values inside their prediction's 95% interval."""
        return float(np.mean(np.abs(self.residuals) <= self.widening * self.analyte.interval))

    @property
    def has_enough_samples(self) -> bool:
        return self.samples >= _FEWEST_SAMPLES

    @property
    def is_independent(self) -> bool:
        return self.seen <= _MOST_SEEN * len(self.rows)

    @property
    def by_sample(self) -> Agreement:
        """For the limits: more scans of one sample are not more evidence."""
        a = self.agreement
        inflation = math.sqrt((a.count - 2) / (self.samples - 2)) if self.samples > 2 else math.nan
        return replace(a, count=self.samples, slope_error=a.slope_error * inflation)

    @property
    def sep_limit(self) -> float:
        return self.by_sample.sep_limit(self.analyte.error, self.analyte.error_samples)

    @property
    def checks(self) -> list[Check]:
        a = self.by_sample

        def check(name: str, value: float, low: float, high: float) -> Check:
            known = not any(map(math.isnan, (value, low, high)))
            testable = known and self.has_enough_samples and self.is_independent
            return Check(name, value, low, high, low <= value <= high if testable else None)

        return [
            check("Bias", a.bias, -a.bias_limit, a.bias_limit),
            check("SEP", a.sep, -math.inf, self.sep_limit),
            check("Slope", a.slope, 1 - a.slope_limit, 1 + a.slope_limit),
            check("RPD", a.rpd, LOWEST_RPD, math.inf),
        ]

    @property
    def passed(self) -> bool:
        return all(check.passed for check in self.checks)

    @property
    def failed(self) -> list[str]:
        return [check.name for check in self.checks if check.passed is False]

    @property
    def conclusion(self) -> str:
        a = self.agreement
        if not self.is_independent:
            return (
                f"This is no validation: {self.seen} of the {len(self.rows)} spectra are the "
                "calibration's own, and flatter every figure. Test on others, such as with --rows."
            )
        if not self.has_enough_samples:
            return f"Too few samples to test: {_FEWEST_SAMPLES} are the least, 20 are usual."
        findings = {
            "Bias": f"it reads {figure(abs(a.bias))} {'low' if a.bias > 0 else 'high'} on average",
            "SEP": f"it scatters more than its own error of {figure(self.analyte.error)} allows",
            "Slope": f"it {'under' if a.slope > 1 else 'over'}states differences between samples",
            "RPD": "it tells these samples apart little better than their mean does",
        }
        if self.failed:
            reasons = "; ".join(findings[name] for name in self.failed)
            return f"The model fails on {', '.join(self.failed)}: {reasons}."
        return "The model passes every test." if self.passed else "Not every test could be made."

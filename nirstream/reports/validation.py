"""An analyte's validation in words and figures."""

import math

from nirstream.calibration.validation.checks import AnalyteValidation, Check
from nirstream.model.figures import padded_figure
from nirstream.reports.description import fixed

_OUTCOMES = {True: "passed", False: "FAILED", None: "not tested"}


def tested_on(test: AnalyteValidation) -> str:
    spectra = test.agreement.count
    if test.samples < spectra:
        return f"{spectra} spectra of {test.samples} samples"
    return f"{spectra} spectra"


def check_table(test: AnalyteValidation) -> list[list[str]]:
    a = test.agreement
    return [
        ["Figure", "Value", "Limit", "Test"],
        ["RMSEP", padded_figure(a.rmse), "", ""],
        *([c.name, padded_figure(c.value), _limit(c), _OUTCOMES[c.passed]] for c in test.checks),
        ["R2", fixed(a.r2, 4), "", ""],
        ["Rp", fixed(a.rp, 4), "", ""],
        ["MRPE %", padded_figure(a.mrpe), "", ""],
        ["In interval %", fixed(100 * test.coverage, 1), "", ""],
    ]


def validation_figures(test: AnalyteValidation) -> dict[str, object]:
    a = test.by_sample
    same = "bias sep r2 rp mrpe press rpd slope intercept bias_limit slope_limit"
    return {
        "count": test.agreement.count,
        "samples": test.samples,
        "seen": test.seen,
        "nsiv": len(test.analyte.channels),
        "rmsep": a.rmse,
        **{name: getattr(a, name) for name in same.split()},
        "sep_limit": test.sep_limit,
        "coverage": test.coverage,
        "tests": {check.name.lower(): check.passed for check in test.checks},
        "passed": test.passed,
    }


def _limit(check: Check) -> str:
    if check.low == -math.inf:
        return f"at most {padded_figure(check.high)}"
    if check.high == math.inf:
        return f"at least {check.low:g}"
    middle, reach = (check.low + check.high) / 2, (check.high - check.low) / 2
    return f"{middle:.0f} ± {padded_figure(reach)}" if math.isfinite(reach) else "-"

"""A model against reference values that it has not seen, with the usual tests at 95%."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from nirstream.errors import InputError
from nirstream.formats.table import Table
from nirstream.formats.tables.record import some
from nirstream.model.analyte import Analyte
from nirstream.model.arrays import Floats, Ints
from nirstream.model.model import Model, Scores
from nirstream.model.statistics import Agreement, compare
from nirstream.reports.description import fixed, number, title

# Below this, the predictions say little more than the mean does: R2 is under a half.
LOWEST_RPD = 1.4

# With fewer, the tests pass nearly any model.
FEWEST_SAMPLES = 8


class Check(NamedTuple):
    """`passed` is None where the pairs are too few to tell."""

    name: str
    value: float
    limit: str
    passed: bool | None

    @property
    def outcome(self) -> str:
        return {True: "passed", False: "FAILED", None: "not tested"}[self.passed]


@dataclass(frozen=True, eq=False)
class AnalyteValidation:
    """`rows` index the table's usable spectra that have a `reference` value. They are scans of
    `samples` different samples."""

    analyte: Analyte
    rows: Ints
    reference: Floats
    predicted: Floats
    agreement: Agreement
    samples: int

    @property
    def title(self) -> str:
        return title(self.analyte)

    @property
    def residuals(self) -> Floats:
        return self.reference - self.predicted

    @property
    def coverage(self) -> float:
        """The share of reference values inside their prediction's 95% interval."""
        return float(np.mean(np.abs(self.residuals) <= self.analyte.interval))

    @property
    def counts(self) -> str:
        spectra = self.agreement.count
        return f"{spectra} spectra" + f" of {self.samples} samples" * (self.samples < spectra)

    @property
    def _independent(self) -> Agreement:
        """For the limits: more scans of one sample are not more evidence."""
        a = self.agreement
        inflation = math.sqrt((a.count - 2) / (self.samples - 2)) if self.samples > 2 else math.nan
        return replace(a, count=self.samples, slope_error=a.slope_error * inflation)

    @property
    def sep_limit(self) -> float:
        return self._independent.sep_limit(self.analyte.error, self.analyte.error_samples)

    @property
    def checks(self) -> list[Check]:
        a = self._independent

        def check(name: str, value: float, limit: str, margin: float) -> Check:
            testable = a.count >= FEWEST_SAMPLES and not math.isnan(margin)
            return Check(name, value, limit, margin >= 0 if testable else None)

        slope_margin = a.slope_limit - abs(a.slope - 1)
        return [
            check("Bias", a.bias, f"0 ± {number(a.bias_limit)}", a.bias_limit - abs(a.bias)),
            check("SEP", a.sep, f"at most {number(self.sep_limit)}", self.sep_limit - a.sep),
            check("Slope", a.slope, f"1 ± {number(a.slope_limit)}", slope_margin),
            check("RPD", a.rpd, f"at least {LOWEST_RPD}", a.rpd - LOWEST_RPD),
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
        if self.samples < FEWEST_SAMPLES:
            return f"Too few samples to test: {FEWEST_SAMPLES} are the least, 20 are usual."
        findings = {
            "Bias": f"it reads {number(abs(a.bias))} {'low' if a.bias > 0 else 'high'} on average",
            "SEP": f"it scatters more than its own error of {number(self.analyte.error)} allows",
            "Slope": f"it {'under' if a.slope > 1 else 'over'}states differences between samples",
            "RPD": "it tells these samples apart little better than their mean does",
        }
        if self.failed:
            reasons = "; ".join(findings[name] for name in self.failed)
            return f"The model fails on {', '.join(self.failed)}: {reasons}."
        return "The model passes every test." if self.passed else "Not every test could be made."

    def table(self) -> list[list[str]]:
        a = self.agreement
        return [
            ["Figure", "Value", "Limit", "Test"],
            ["RMSEP", number(a.rmse), "", ""],
            *([c.name, number(c.value), c.limit, c.outcome] for c in self.checks),
            ["R2", fixed(a.r2, 4), "", ""],
            ["Rp", fixed(a.rp, 4), "", ""],
            ["MRPE %", number(a.mrpe), "", ""],
            ["In interval %", fixed(100 * self.coverage, 1), "", ""],
        ]

    def figures(self) -> dict[str, object]:
        a = self._independent
        same = "bias sep r2 rp mrpe press rpd slope intercept bias_limit slope_limit"
        return {
            "count": self.agreement.count,
            "samples": self.samples,
            "nsiv": len(self.analyte.channels),
            "rmsep": a.rmse,
            **{name: getattr(a, name) for name in same.split()},
            "sep_limit": self.sep_limit,
            "coverage": self.coverage,
            "tests": {check.name.lower(): check.passed for check in self.checks},
            "passed": self.passed,
        }


@dataclass(frozen=True, eq=False)
class Validation:
    model: Model
    table: Table
    scores: Scores
    analytes: tuple[AnalyteValidation, ...]
    notes: tuple[str, ...]


def reference_values(table: Table, names: Sequence[str]) -> dict[str, Floats]:
    """The values of each analyte that has any. At least one must."""
    columns = {name: table.numbers(name) for name in names if table.find(name)}
    columns = {name: values for name, values in columns.items() if not np.isnan(values).all()}
    if not columns:
        raise InputError(
            f"{table.source} has no reference values for {some(names)}. Its named columns are "
            f"{some(table.columns, 20) or 'none'}. A separate table goes after --reference"
        )
    return columns


def validate(model: Model, table: Table) -> Validation:
    """`table` lies on the model's axis. Outliers count: leaving them out would flatter."""
    columns = reference_values(table, model.names)
    scores = model.score(table.spectra, table.quantity)
    analytes, notes = [], []
    for analyte, values in zip(model.analytes, scores.values.T, strict=True):
        lab = columns.get(analyte.name, np.full(len(table), np.nan))
        if len(rows := np.flatnonzero(scores.usable & ~np.isnan(lab))):
            y, predicted = lab[rows], values[rows]
            samples = len({(table.samples or table.ids)[row] or row for row in rows.tolist()})
            analytes.append(
                AnalyteValidation(analyte, rows, y, predicted, compare(y, predicted), samples)
            )
        else:
            notes.append(f"{analyte.name} is not tested: no usable spectrum has a reference value")
    if not analytes:
        raise InputError(f"{table.source}: no usable spectrum has a reference value")
    flags = {
        "are flat or incomplete, and were left out": ~scores.usable,
        "are unlike the calibration's, and still count": scores.outlier,
    }
    for what, flagged in flags.items():
        if ids := [table.ids[row] for row in np.flatnonzero(flagged).tolist()]:
            notes.append(f"{len(ids)} of {len(table)} test spectra {what}: {some(ids)}")
    return Validation(model, table, scores, tuple(analytes), tuple(notes))

"""The figures of a fit: the chosen model beside EN and PLS, in calibration and on a test set."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from nirstream.calibration.inputs import CalibrationSet
from nirstream.calibration.methods.disturbances import SIZES
from nirstream.calibration.results import AnalyteFit, Calibration, Fitted
from nirstream.calibration.sensitivity import sensitivities
from nirstream.calibration.validation.checks import AnalyteValidation
from nirstream.model.analyte import Analyte
from nirstream.model.arrays import Floats
from nirstream.model.figures import padded_figure
from nirstream.model.statistics import Agreement, compare
from nirstream.reports.description import fixed, title


@dataclass(frozen=True, eq=False)
class MethodSummary:
    """`fitted_values` and `test_values` predict the analyte's calibration rows and test rows."""

    fitted: Fitted
    fitted_values: Floats
    r2: float
    cross_validation: Agreement
    test_values: Floats | None
    test: Agreement | None

    @property
    def label(self) -> str:
        return "auto" if self.fitted.method == "auto" else self.fitted.method.upper()

    @property
    def unseen(self) -> Agreement:
        """The agreement on the test set or, without one, in cross-validation."""
        return self.test or self.cross_validation

    def figures(self) -> dict[str, object]:
        fitted, test = self.fitted, self.test
        return {
            "method": fitted.method,
            "settings": fitted.settings,
            "nsiv": fitted.nsiv,
            "r2": self.r2,
            "mrpe": self.unseen.mrpe,
            "rp": self.unseen.rp,
            "rmsecv": fitted.rmsecv,
            "press": fitted.press,
            **({"rmsep": test.rmse, "bias": test.bias, "sep": test.sep} if test else {}),
        }


@dataclass(frozen=True, eq=False)
class AnalyteSummary:
    """The first of `methods` is the chosen one. `fault` says why it is no good.

    `moves` are how far each kind of disturbance moves its predictions.
    """

    analyte: Analyte
    fit: AnalyteFit
    methods: tuple[MethodSummary, ...]
    test: AnalyteValidation | None
    fault: str | None
    moves: Mapping[str, float]

    @property
    def title(self) -> str:
        return title(self.analyte)

    @property
    def counts(self) -> str:
        left_out = f", {len(self.fit.distrusted)} left out" if self.fit.distrusted else ""
        tested = f", tested on {self.test.agreement.count}" if self.test else ""
        return f"fitted on {self.fit.trusted.sum()} spectra{left_out}{tested}"

    @property
    def legend(self) -> str:
        if self.test:
            return "R2: calibration. RMSECV, PRESS: cross-validation. MRPE, Rp, RMSEP: test set."
        return "R2: calibration. MRPE, Rp, RMSECV, PRESS: cross-validation."

    @property
    def conclusion(self) -> str:
        if self.fault:
            return f"This model is no good: {self.fault}."
        interval = padded_figure(self.analyte.interval)
        expected = f"Expect 95% of predictions within ± {interval} of the reference value."
        if self.test and self.test.has_enough_samples and self.test.coverage < 0.85:
            return f"{expected} On the test set only {self.test.coverage:.0%} were."
        return expected

    @property
    def test_outcome(self) -> str:
        if self.test is None:
            return "It has not been tested on independent samples."
        if self.test.failed:
            return f"On the test set it is outside the limit for {', '.join(self.test.failed)}."
        return "It passes every test on the test set." if self.test.passed else self.test.conclusion

    def table(self) -> list[list[str]]:
        rows = [["Method", "NSIV", "R2", "MRPE %", "Rp", "RMSECV", "PRESS", "RMSEP"]]
        rows += [
            [
                f"{method.label} (saved)" if method is self.methods[0] else method.label,
                str(method.fitted.nsiv),
                fixed(method.r2, 4),
                padded_figure(method.unseen.mrpe),
                fixed(method.unseen.rp, 4),
                padded_figure(method.fitted.rmsecv),
                padded_figure(method.fitted.press),
                padded_figure(method.test.rmse if method.test else math.nan),
            ]
            for method in self.methods
        ]
        return rows if self.test else [row[:-1] for row in rows]

    def sensitivity_table(self) -> list[list[str]]:
        return [
            ["Fault", "Of a size of", "Moves it by", "In errors"],
            *(
                [kind, SIZES[kind], padded_figure(move), fixed(move / self.analyte.error, 2)]
                for kind, move in self.moves.items()
            ),
        ]

    def figures(self) -> dict[str, object]:
        chosen, *others = self.methods
        return chosen.figures() | {
            "count": int(self.fit.trusted.sum()),
            "interval": self.analyte.interval,
            "fault": self.fault,
            "sensitivity": dict(self.moves),
            "distrusted": [{"id": d.id, "reason": d.reason} for d in self.fit.distrusted],
            "comparisons": {other.fitted.method: other.figures() for other in others},
        }


@dataclass(frozen=True, eq=False)
class CalibrationSummary:
    data: CalibrationSet
    calibration: Calibration
    analytes: tuple[AnalyteSummary, ...]
    notes: tuple[str, ...]


def summarise(data: CalibrationSet, calibration: Calibration) -> CalibrationSummary:
    test, analytes = calibration.test, []
    model, spectra = calibration.model, data.absorbance_on(data.axis)
    scores = model.score(spectra, "absorbance")
    sound = scores.usable & ~scores.outlier
    all_moves = sensitivities(model, spectra[sound if sound.any() else scores.usable])
    for column, (analyte, fit) in enumerate(zip(model.analytes, calibration.analytes, strict=True)):
        moves = {kind: float(each[column]) for kind, each in all_moves.items()}
        own_test = test.of(fit.name) if test else None
        methods = tuple(
            _summarise_method(fitted, fit, data, test.data if test else None, own_test)
            for fitted in (fit.chosen, *fit.comparisons)
        )
        analytes.append(
            AnalyteSummary(analyte, fit, methods, own_test, calibration.faults[fit.name], moves)
        )
    notes = calibration.notes + (test.notes if test else ())
    return CalibrationSummary(data, calibration, tuple(analytes), notes)


def _summarise_method(
    fitted: Fitted,
    fit: AnalyteFit,
    data: CalibrationSet,
    test_data: CalibrationSet | None,
    test: AnalyteValidation | None,
) -> MethodSummary:
    values = fitted.model.predict(data.spectra)[fit.rows, 0]
    reference = fit.reference[fit.trusted]
    test_values = agreement = None
    if test and test_data:
        test_values = fitted.model.score(test_data.spectra[test.rows], test_data.quantity).values[
            :, 0
        ]
        agreement = compare(test.reference, test_values)
    return MethodSummary(
        fitted,
        values,
        compare(reference, np.compress(fit.trusted, values)).r2,
        compare(reference, np.compress(fit.trusted, fitted.held_out)),
        test_values,
        agreement,
    )

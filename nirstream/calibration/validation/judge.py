"""The one judge of whether a model is no good, however it was made.

A line does not vouch for an analyte that carries the mark, `Provenance.no_good`.
"""

from collections.abc import Mapping

from msgspec.structs import replace

from nirstream.calibration.validation.checks import AnalyteValidation
from nirstream.model.analyte import Analyte
from nirstream.model.model import Model

# The least share of the variance of unseen samples that a model must explain.
_LEAST_R2 = 0.5

# A test set's RMSEP may be this many times what chance makes of the stated error.
_FAR_ABOVE = 2.0


def find_fault(error: float, spread: float, test: AnalyteValidation | None = None) -> str | None:
    """Why an analyte is no good, or None.

    `error` is its RMSE on unseen samples, and `spread` the standard deviation of what it is to
    tell apart. `test` is an independent test of the error that it states.
    """
    explained = max(1 - (error / spread) ** 2, 0) if spread > 0 else 0
    if explained < _LEAST_R2:
        return (
            f"it explains only {explained:.0%} of the variance of unseen samples (an error of "
            f"{error:.3g}, against {spread:.3g} for always giving the mean). Check that the "
            "reference values belong to these spectra, and that they span a wide enough range"
        )
    if test and test.has_enough_samples and test.agreement.rmse > _FAR_ABOVE * test.sep_limit:
        return (
            f"its error on the test set, {test.agreement.rmse:.3g}, is far above the "
            f"{test.analyte.error:.3g} that it states"
        )
    return None


def range_spread(analyte: Analyte) -> float:
    """The usual standard deviation of values that span the calibrated range."""
    return (analyte.high - analyte.low) / 4


def marked(model: Model, faults: Mapping[str, str | None]) -> Model:
    """The model with the verdicts on these analytes. Any other keeps the one that it had."""
    origin = model.provenance
    no_good = tuple(name for name in model.names if faults.get(name, name in origin.no_good))
    notes = tuple(f"{name}: {fault}" for name, fault in faults.items() if fault)
    return replace(model, provenance=replace(origin, no_good=no_good, notes=origin.notes + notes))

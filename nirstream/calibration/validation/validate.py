"""Testing a model on a set of spectra with reference values."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from nirstream.calibration.inputs import CalibrationSet
from nirstream.calibration.validation.checks import AnalyteValidation
from nirstream.formats.tables.record import some
from nirstream.model.fingerprints import recognise, take_fingerprints
from nirstream.model.model import Model, Scores
from nirstream.model.record import require
from nirstream.model.statistics import compare


@dataclass(frozen=True, eq=False)
class Validation:
    """`analytes` are those that have a reference value in `data`."""

    model: Model
    data: CalibrationSet
    scores: Scores
    analytes: tuple[AnalyteValidation, ...]
    notes: tuple[str, ...]

    @property
    def is_independent(self) -> bool:
        return all(each.is_independent for each in self.analytes)

    def of(self, name: str) -> AnalyteValidation | None:
        return next((each for each in self.analytes if each.analyte.name == name), None)


def validate(
    model: Model, data: CalibrationSet, original: CalibrationSet | None = None
) -> Validation:
    """Outliers count: leaving them out would flatter.

    `original` is the calibration's data, for a model that has no fingerprints of them.
    """
    spectra = data.absorbance_on(model.positions)
    scores = model.score(spectra, "absorbance")
    fingerprints: Sequence[Sequence[float]] = model.provenance.fingerprints
    if original:
        fingerprints = take_fingerprints(original.absorbance_on(model.positions))
    seen = recognise(spectra, fingerprints) & scores.usable
    names = data.groups or data.ids
    analytes, notes = [], []
    for column, analyte in enumerate(model.analytes):
        lab = data.references.get(analyte.name, np.full(len(spectra), np.nan))
        rows = np.flatnonzero(scores.usable & ~np.isnan(lab))
        if not len(rows):
            notes.append(f"{analyte.name} is not tested: no usable spectrum has a reference value")
            continue
        predicted = scores.values[rows, column]
        analytes.append(
            AnalyteValidation(
                analyte,
                rows,
                lab[rows],
                predicted,
                compare(lab[rows], predicted),
                samples=len({names[row] or row for row in rows.tolist()}),
                seen=int(seen[rows].sum()),
                widening=scores.widening[rows, column],
            )
        )
    require(analytes, f"{data.source or 'the test set'}: no usable spectrum has a reference value")
    flags = {
        "are flat or incomplete, and were left out": ~scores.usable,
        "repeat the calibration's own, which flatters RMSEP": seen,
        "are unlike the calibration's, and still count": scores.outlier,
    }
    for what, flagged in flags.items():
        if ids := [data.ids[row] for row in np.flatnonzero(flagged).tolist()]:
            notes.append(f"{len(ids)} of {len(spectra)} test spectra {what}: {some(ids)}")
    if scores.outlier.any() and (advice := model.noise_advice(spectra[scores.usable])):
        notes.append(f"the test spectra are unlike the calibration's: {advice}")
    return Validation(model, data, scores, tuple(analytes), tuple(notes))

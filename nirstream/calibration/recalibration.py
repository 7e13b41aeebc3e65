"""From a model and its line's pairs to a candidate model, or the verdict that there is none."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace
from threadpoolctl import threadpool_limits

from nirstream.calibration.folds import number_samples
from nirstream.calibration.inputs import CalibrationSet
from nirstream.calibration.provenance import stamp
from nirstream.calibration.remedies import FEWEST_PAIRS, Pairs, Remedy, Repair, repair
from nirstream.calibration.screening import find_wild, fit_screening, usable
from nirstream.model.arrays import Floats
from nirstream.model.model import Model
from nirstream.model.record import require
from nirstream.model.screening import Screening

__all__ = ["FEWEST_PAIRS", "Recalibration", "Remedy", "Repair", "recalibrate"]

# When more of the line's spectra than this are outliers, the instrument or product has changed.
_UNFAMILIAR = 0.25


@dataclass(frozen=True)
class Recalibration:
    """`candidate` is None when nothing is needed or the pairs are too few: `verdict` says which."""

    candidate: Model | None
    repairs: tuple[Repair, ...]
    screening_renewed: bool
    verdict: str


def recalibrate(
    model: Model,
    spectra: Floats,
    lab: Mapping[str, Floats],
    *,
    recent: Floats | None = None,
    original: CalibrationSet | None = None,
    jobs: int = 1,
) -> Recalibration:
    """Compare the remedies for each analyte, and make a candidate of the best.

    spectra    (pairs, channels): each pair's mean absorbance on the model's axis
    lab        (pairs,) lab values by analyte, NaN where there is none
    recent     (n, channels): more absorbance spectra of the line as it is now, for screening
    original   the data that the model was fitted on, without which there is no refit
    """
    spectra = np.asarray(spectra, dtype=np.float64).reshape(-1, len(model.axis))
    values = {model.analyte(name).name: np.asarray(lab[name], dtype=np.float64) for name in lab}
    require(
        all(column.shape == (len(spectra),) for column in values.values()),
        "each analyte needs one lab value, or NaN, for each spectrum",
    )
    scores = model.score(spectra, "absorbance")
    samples = number_samples(spectra)
    line = spectra if recent is None else np.vstack([spectra, recent])
    seen = model.score(line, "absorbance")
    unfamiliar = bool(seen.outlier.sum() > _UNFAMILIAR * seen.usable.sum())
    repairs = []
    with threadpool_limits(1, "blas"):
        for analyte, predicted in zip(model.analytes, scores.values.T, strict=True):
            y = values.get(analyte.name, np.full(len(spectra), np.nan))
            rows = np.isfinite(y) & scores.usable
            pairs = Pairs(spectra[rows], y[rows], predicted[rows], samples[rows])
            repairs.append(repair(model, analyte, pairs, original, unfamiliar, jobs))

    unjudged = [each.analyte.name for each in repairs if each.remedy is None]
    if len(unjudged) == len(repairs):
        verdict = f"The pairs are too few: a recalibration needs {FEWEST_PAIRS} for an analyte."
        return Recalibration(None, tuple(repairs), False, verdict)
    changed = any(each.remedy not in (None, "none") for each in repairs)
    verdict = "The candidate corrects the predictions." if changed else "Nothing is needed."
    # New limits would pass an unchecked analyte's numbers as sound.
    renew = changed and not unjudged
    if renew:
        verdict += " Its screening is renewed."
    elif unjudged:
        verdict += f" The pairs are too few for {', '.join(unjudged)}, so screening stays as it is."
    if not changed:
        return Recalibration(None, tuple(repairs), False, verdict)
    notes = tuple(f"{each.analyte.name}: {each.verdict}" for each in repairs)
    provenance = stamp("recalibrated", original, notes, parent=model.id)
    candidate = replace(
        model,
        analytes=tuple(each.analyte for each in repairs),
        screening=_renewed(model, line[seen.usable]) if renew else model.screening,
        provenance=replace(provenance, samples=provenance.samples + int(scores.usable.sum())),
    ).with_no_good(model.provenance.no_good)
    return Recalibration(candidate, tuple(repairs), renew, verdict)


def _renewed(model: Model, spectra: Floats) -> Screening:
    axis = model.positions
    ranges = (model.screening or model.analytes[0].terms[0]).pretreatment.ranges
    spectra = spectra[usable(spectra, axis, ranges)]
    samples = number_samples(spectra)
    sound = ~find_wild(spectra, axis, samples, ranges)
    return fit_screening(spectra[sound], axis, samples[sound], ranges, model.screening)

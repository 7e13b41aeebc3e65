"""From a model and its line's pairs to a candidate model, or the verdict that there is none."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace
from threadpoolctl import threadpool_limits

from nirstream.calibration.inputs import CalibrationSet
from nirstream.calibration.provenance import stamp_repair
from nirstream.calibration.repair.remedies import FEWEST_PAIRS, Pairs, Repair, repair
from nirstream.calibration.repair.vouching import vouch
from nirstream.calibration.samples import number_samples
from nirstream.calibration.screening import fit_screening
from nirstream.calibration.validation.judge import marked
from nirstream.calibration.widening import recentred
from nirstream.model.arrays import Floats, Ints
from nirstream.model.model import Model
from nirstream.model.record import require

# When more of the pairs' scans than this are outliers or unsure, something has changed.
_UNFAMILIAR = 0.25

# Screening is renewed from about this many scans.
_SCANS = 400


@dataclass(frozen=True)
class Recalibration:
    """`candidate` is None unless a remedy is needed and beats the mean: `verdict` says why.

    `unlike` samples were left out, since their spectra are not like the line's present ones.
    """

    candidate: Model | None
    repairs: tuple[Repair, ...]
    screening_renewed: bool
    unlike: int
    verdict: str


def recalibrate(
    model: Model,
    samples: Sequence[Floats] | Floats,
    lab: Mapping[str, Floats],
    *,
    latest: Floats | None = None,
    averaged: bool = False,
    original: CalibrationSet | None = None,
    jobs: int = 1,
) -> Recalibration:
    """Compare the remedies for each analyte, and make a candidate of the best.

    samples    each one's absorbance (scans, channels) on the model's axis, oldest first
    lab        (samples,) lab values by analyte, NaN where there is none
    latest     (n, channels): the line's latest absorbance spectra, oldest first
    averaged   whether most samples have only the mean of their scans, which hides their noise
    original   the data that the model was fitted on, without which there is no refit
    """
    values = {model.analyte(name).name: np.asarray(lab[name], dtype=np.float64) for name in lab}
    require(
        all(column.shape == (len(samples),) for column in values.values()),
        "each analyte needs one lab value, or NaN, for each sample",
    )
    nothing = np.empty((0, len(model.axis)))
    with threadpool_limits(1, "blas"):
        given = [np.atleast_2d(scans) for scans in samples]
        vouched = vouch(model, given, nothing if latest is None else latest)
        kept = np.flatnonzero([len(scans) for scans in vouched.scans])
        sound = [vouched.scans[sample] for sample in kept]
        means = np.vstack([nothing, *(scans.mean(axis=0) for scans in sound)])
        scans, scanned = _some_scans([*sound, vouched.present if averaged else nothing])
        seen = model.score(scans, "absorbance")
        unfamiliar = (seen.unsure | seen.outlier[:, None]).sum(axis=0) > _UNFAMILIAR * len(scans)

        predictions, numbers = model.score(means, "absorbance").values, number_samples(means)
        repairs = []
        for analyte, predicted, changed in zip(
            model.analytes, predictions.T, unfamiliar.tolist(), strict=True
        ):
            y = values.get(analyte.name, np.full(len(samples), np.nan))[kept]
            rows = np.isfinite(y) & np.isfinite(predicted)
            pairs = Pairs(means[rows], y[rows], predicted[rows], numbers[rows])
            repairs.append(repair(model, analyte, pairs, original, changed, jobs))

        unlike, verdict = len(samples) - len(kept), _verdict(repairs)
        if not any(each.corrects for each in repairs):
            return Recalibration(None, tuple(repairs), False, unlike, verdict)
        candidate = _candidate(model, repairs, scans, scanned)
    notes = tuple(f"{each.analyte.name}: {each.verdict}" for each in repairs)
    candidate = replace(candidate, provenance=stamp_repair(model, original, means, notes))
    faults = {each.analyte.name: each.fault for each in repairs if each.corrects or each.fault}
    renewed = candidate.screening != model.screening
    return Recalibration(marked(candidate, faults), tuple(repairs), renewed, unlike, verdict)


def _candidate(model: Model, repairs: Sequence[Repair], scans: Floats, scanned: Ints) -> Model:
    """With the repairs, and taking these scans as usual wherever lab values have checked it."""
    axis, screening = model.positions, model.screening
    analytes = tuple(
        replace(each.analyte, leverage=recentred(each.analyte.leverage, scans, axis))
        if each.corrects
        else each.analyte
        for each in repairs
    )
    # New limits would pass an unchecked analyte's numbers as sound.
    if all(each.remedy for each in repairs):
        lenient = all(analyte.leverage.probes for analyte in analytes)
        screening = fit_screening(scans, axis, scanned, model.ranges, screening, lenient=lenient)
    return replace(model, analytes=analytes, screening=screening)


def _some_scans(samples: Sequence[Floats]) -> tuple[Floats, Ints]:
    """A few scans of each sample, and the number of each one's sample."""
    each = max(_SCANS // len(samples), 1)
    chosen = [scans[:: len(scans) // (each + 1) + 1] for scans in samples]
    return np.vstack(chosen), np.repeat(np.arange(len(chosen)), list(map(len, chosen)))


def _verdict(repairs: Sequence[Repair]) -> str:
    unjudged = [each.analyte.name for each in repairs if each.remedy is None]
    if len(unjudged) == len(repairs):
        return f"The pairs are too few: a recalibration needs {FEWEST_PAIRS} for an analyte."
    sentences = [
        f"This model is no good for {each.analyte.name}, even with the best remedy: {each.fault}."
        for each in repairs
        if each.fault
    ]
    if any(each.corrects for each in repairs):
        if sentences:
            sentences.append("The candidate carries that mark, so no line will vouch for it.")
        else:
            sentences.append("The candidate corrects the predictions.")
        if not unjudged:
            sentences.append("Its screening is renewed.")
    elif all(each.sound or each.remedy is None for each in repairs):
        sentences.append("Nothing is needed.")
    else:
        sentences.append("No remedy helps, so there is no candidate.")
    if unjudged:
        sentences.append(
            f"The pairs are too few for {', '.join(unjudged)}, so screening stays as it is."
        )
    return " ".join(sentences)

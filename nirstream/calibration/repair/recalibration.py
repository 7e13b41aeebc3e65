"""From a model and its line's pairs to a candidate model, or the verdict that there is none."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace
from threadpoolctl import threadpool_limits

from nirstream.calibration.inputs import CalibrationSet
from nirstream.calibration.provenance import stamp_repair
from nirstream.calibration.repair.growing import Growth
from nirstream.calibration.repair.refit import FEWEST_PAIRS
from nirstream.calibration.repair.remedies import Case, Pairs, Remedy, Repair, repair
from nirstream.calibration.repair.sorting import SortedPairs, sort_pairs
from nirstream.calibration.samples import number_samples
from nirstream.calibration.screening import find_wild, fit_screening, usable
from nirstream.calibration.validation.judge import marked
from nirstream.calibration.widening import recentred
from nirstream.model.arrays import Bools, Floats, Ints
from nirstream.model.model import Model
from nirstream.model.provenance import PairOrigin
from nirstream.model.record import require

# When more of the pairs' scans than this are outliers or unsure, something has changed.
_UNFAMILIAR = 0.25

# Screening is renewed from about this many scans.
_SCANS = 400

# A refit takes at most this many new pairs besides those that it is judged on.
_MOST_ADDED = 1000


@dataclass(frozen=True)
class Recalibration:
    """`candidate` is None unless a remedy is needed and beats the mean: `verdict` says why.

    `unlike` samples of the period were left out, since neither their spectra nor their lab values
    show them to be sound. The `pooled` lines' pairs counted as this line's own. `new` samples
    could join the calibration's data, and `added` did.
    """

    candidate: Model | None
    repairs: tuple[Repair, ...]
    screening_renewed: bool
    unlike: int
    pooled: tuple[str, ...]
    new: int
    added: int
    verdict: str


def recalibrate(
    model: Model,
    samples: Sequence[Floats] | Floats,
    lab: Mapping[str, Floats],
    *,
    origins: Sequence[PairOrigin] = (),
    latest: Floats | None = None,
    averaged: bool = False,
    alarmed: Collection[str] = (),
    original: CalibrationSet | None = None,
    remedy: Remedy | None = None,
    jobs: int = 1,
) -> Recalibration:
    """Compare the remedies for each analyte, and make a candidate of the best, or of this `remedy`.

    samples    each one's absorbance (scans, channels) on the model's axis, each line's oldest first
    lab        (samples,) lab values by analyte, NaN where there is none
    origins    where each came from; without them, all are recent ones of this line
    latest     (n, channels): the line's latest absorbance spectra, oldest first
    averaged   whether most samples have only the mean of their scans, which hides their noise
    alarmed    the analytes whose accuracy alarms are raised
    original   the data that the model was fitted on, without which there is no refit
    """
    require(original or remedy != "refit", "a refit needs the calibration's data: give --data")
    nothing, given = np.empty((0, len(model.axis))), [np.atleast_2d(scans) for scans in samples]
    origins = origins or [PairOrigin("", scans.mean(axis=0)) for scans in given]
    with threadpool_limits(1, "blas"):
        found = sort_pairs(model, given, lab, origins, nothing if latest is None else latest)
        growth = Growth(model, original, found.pairs) if original else None
        new = _latest(found.teaching & ~growth.known) if growth else np.zeros_like(found.judged)
        scans, scanned = _some_scans([*found.scans, found.present if averaged else nothing])
        seen = model.score(scans, "absorbance")
        unfamiliar = (seen.unsure | seen.outlier[:, None]).sum(axis=0) > _UNFAMILIAR * len(scans)
        background = growth.with_pairs(new, without=found.judged) if growth else None
        cases = []
        for column, analyte in enumerate(model.analytes):
            changed = bool(unfamiliar[column]) or analyte.name in alarmed
            grows = bool(np.isfinite(found.pairs.lab[new, column]).any())
            case = Case(model, analyte, background, changed, grows)
            cases.append((case, _pairs_of(found, column)))
        repairs = _repair_all(cases, remedy, jobs)
        candidate, learnt = None, np.zeros_like(new)
        if any(each.corrects for each in repairs):
            learnt = found.judged | (new & any(each.remedy == "refit" for each in repairs))
            grown = growth.with_pairs(learnt) if growth else None
            # A pair is to be known again by the mean that its line keeps, too.
            stored = np.array([origin.mean for origin in origins])
            means = np.vstack([found.pairs.spectra[learnt], stored[learnt]])
            notes = tuple(f"{each.analyte.name}: {each.verdict}" for each in repairs)
            stamped = replace(model, provenance=stamp_repair(model, original, grown, means, notes))
            faults = {r.analyte.name: r.fault for r in repairs if r.corrects or r.fault}
            candidate = marked(_candidate(stamped, repairs, scans, scanned, grown), faults)

    renewed = bool(candidate and candidate.screening != model.screening)
    lines = [each.other_line for each, used in zip(origins, found.judged, strict=True) if used]
    own = np.array([each.recent and not each.other_line for each in origins], dtype=np.bool_)
    return Recalibration(
        candidate,
        tuple(repairs),
        renewed,
        unlike=int((own & ~found.teaching).sum()),
        pooled=tuple(dict.fromkeys(filter(None, lines))),
        new=int(new.sum()),
        added=int((learnt & ~growth.known).sum()) if growth else 0,
        verdict=_verdict(repairs, remedy, renewed, bool(new.any())),
    )


def _repair_all(
    cases: Sequence[tuple[Case, Pairs]], asked: Remedy | None, jobs: int
) -> list[Repair]:
    """A correction that only some analytes need spares the sound ones, which keep their pairs."""
    repairs = [repair(*case, asked, jobs) for case in cases]
    if asked in (None, "refit") or not any(each.corrects and not each.sound for each in repairs):
        return repairs
    return [
        repair(*case, None, jobs) if each.sound else each
        for case, each in zip(cases, repairs, strict=True)
    ]


def _latest(chosen: Bools) -> Bools:
    return np.asarray(chosen & (np.cumsum(chosen[::-1])[::-1] <= _MOST_ADDED))


def _pairs_of(found: SortedPairs, column: int) -> Pairs:
    """The judged ones of the analyte in this column."""
    lab, predicted = found.pairs.lab[:, column], found.predicted[:, column]
    rows = found.judged & np.isfinite(lab) & np.isfinite(predicted)
    spectra = found.pairs.spectra[rows]
    return Pairs(spectra, lab[rows], predicted[rows], number_samples(spectra))


def _candidate(
    model: Model,
    repairs: Sequence[Repair],
    scans: Floats,
    scanned: Ints,
    grown: CalibrationSet | None,
) -> Model:
    """With the repairs, and taking these scans as usual wherever lab values have checked it."""
    axis, screening = model.positions, model.screening
    analytes = []
    for each in repairs:
        analyte = each.analyte
        tested = each.corrects and each.pairs >= FEWEST_PAIRS
        if tested:
            analyte = replace(analyte, leverage=recentred(analyte.leverage, scans, axis))
        if tested or each.sound:
            analyte = replace(analyte, unchecked=False)
        analytes.append(analyte)
    # New limits would pass an unchecked analyte's numbers as sound.
    if all(each.remedy and each.pairs >= FEWEST_PAIRS for each in repairs):
        if grown and all(each.remedy == "refit" for each in repairs):
            scans, scanned = _with_data(scans, scanned, grown, model)
        lenient = all(analyte.leverage.probes for analyte in analytes)
        screening = fit_screening(scans, axis, scanned, model.ranges, screening, lenient=lenient)
    return replace(model, analytes=tuple(analytes), screening=screening)


def _with_data(
    scans: Floats, scanned: Ints, data: CalibrationSet, model: Model
) -> tuple[Floats, Ints]:
    """A refit knows every season of its data, so screening must pass them all."""
    spectra = data.spectra[usable(data.spectra, model.positions, model.ranges)]
    samples = number_samples(spectra)
    sound = ~find_wild(spectra, model.positions, samples, model.ranges)
    return np.vstack([scans, spectra[sound]]), np.r_[scanned, samples[sound] + scanned.max() + 1]


def _some_scans(samples: Sequence[Floats]) -> tuple[Floats, Ints]:
    """A few scans of each sample, and the number of each one's sample."""
    each = max(_SCANS // len(samples), 1)
    chosen = [scans[:: len(scans) // (each + 1) + 1] for scans in samples]
    return np.vstack(chosen), np.repeat(np.arange(len(chosen)), list(map(len, chosen)))


def _verdict(repairs: Sequence[Repair], asked: Remedy | None, renewed: bool, new: bool) -> str:
    unjudged = [each.analyte.name for each in repairs if each.remedy is None]
    if len(unjudged) == len(repairs):
        if asked == "refit" and not new:
            return "No pair is new to the calibration, so there is nothing to refit on."
        return f"The pairs are too few: a recalibration needs {FEWEST_PAIRS} for an analyte."
    too_few = f"The pairs are too few for {', '.join(unjudged)}"
    sentences = [
        f"This model is no good for {each.analyte.name}, even with "
        f"{'that' if asked else 'the best'} remedy: {each.fault}."
        for each in repairs
        if each.fault
    ]
    if any(each.corrects for each in repairs):
        if sentences:
            sentences.append("The candidate carries that mark, so no line will vouch for it.")
        else:
            sentences.append("The candidate corrects the predictions.")
        if renewed:
            sentences.append("Its screening is renewed.")
        elif unjudged:
            sentences.append(f"{too_few}, so screening stays as it is.")
    elif asked:
        sentences.append("There is no candidate.")
    elif all(each.sound or each.remedy is None for each in repairs):
        sentences.append(
            f"{too_few}. The others need nothing." if unjudged else "Nothing is needed."
        )
    else:
        sentences.append("No remedy helps, so there is no candidate.")
    return " ".join(sentences)

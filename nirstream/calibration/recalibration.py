"""Repairing a model from a line's pairs: by a bias, by slope and bias, or by a refit.

Each remedy predicts every pair without having seen it. The simplest one wins unless another is
clearly better, because a few pairs flatter whichever has more freedom.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias

import numpy as np
from msgspec.structs import replace
from threadpoolctl import threadpool_limits

from nirstream.calibration.folds import number_samples
from nirstream.calibration.inputs import CalibrationSet
from nirstream.calibration.provenance import stamp
from nirstream.calibration.refit import refit
from nirstream.calibration.screening import find_wild, fit_screening, usable
from nirstream.calibration.uncertainty import estimate
from nirstream.model.analyte import Analyte
from nirstream.model.arrays import Floats, Ints
from nirstream.model.model import Model
from nirstream.model.record import require
from nirstream.model.screening import Screening
from nirstream.model.statistics import compare, error_limit

Remedy: TypeAlias = Literal["none", "bias", "slope and bias", "refit"]

FEWEST_PAIRS = 8

# A remedy's RMSE counts this many times over in the choice.
_HANDICAPS: dict[Remedy, float] = {"none": 0.95, "bias": 1.0, "slope and bias": 1.2, "refit": 1.0}
_SLOPES = (0.5, 2.0)

# Screening is renewed when more of the line's spectra than this are outliers.
_UNFAMILIAR = 0.25


@dataclass(frozen=True)
class Repair:
    """One analyte's outcome. `remedy` is None where the pairs were too few to judge.

    `errors` has each remedy's cross-validated RMSE on the pairs, with "none" for today's.
    `analyte` is as the candidate holds it, with the error to expect.
    """

    analyte: Analyte
    pairs: int
    remedy: Remedy | None
    errors: Mapping[Remedy, float]
    verdict: str

    @property
    def gain(self) -> float:
        """The share by which the RMSE is expected to fall."""
        if self.remedy in (None, "none"):
            return 0.0
        return max(1 - self.analyte.error / self.errors["none"], 0.0)


@dataclass(frozen=True)
class Recalibration:
    """`candidate` is None when nothing is needed or the pairs are too few: `verdict` says which."""

    candidate: Model | None
    repairs: tuple[Repair, ...]
    screening_renewed: bool
    verdict: str


class _Offer(NamedTuple):
    analyte: Analyte
    held_out: Floats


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
    repairs = []
    with threadpool_limits(1, "blas"):
        for analyte, predicted in zip(model.analytes, scores.values.T, strict=True):
            y = values.get(analyte.name, np.full(len(spectra), np.nan))
            rows = np.isfinite(y) & scores.usable
            pairs = _Pairs(spectra[rows], y[rows], predicted[rows], samples[rows])
            repairs.append(_repair(model, analyte, pairs, original, jobs))

    unjudged = [repair.analyte.name for repair in repairs if repair.remedy is None]
    if len(unjudged) == len(repairs):
        verdict = f"The pairs are too few: a recalibration needs {FEWEST_PAIRS} for an analyte."
        return Recalibration(None, tuple(repairs), False, verdict)
    line = spectra if recent is None else np.vstack([spectra, recent])
    seen = model.score(line, "absorbance")
    unfamiliar = seen.outlier[seen.usable].mean() > _UNFAMILIAR
    changed = any(repair.remedy not in (None, "none") for repair in repairs)
    # New limits would pass an unchecked analyte's numbers as sound.
    renew = not unjudged and bool(changed or unfamiliar)
    if changed:
        verdict = "The candidate corrects the predictions."
    elif renew:
        verdict = "The predictions need no change, but the spectra are unlike the calibration's."
    else:
        verdict = "Nothing is needed."
    if renew:
        verdict += " Its screening is renewed."
    elif unjudged:
        verdict += f" The pairs are too few for {', '.join(unjudged)}, so screening stays as it is."
    if not (changed or renew):
        return Recalibration(None, tuple(repairs), False, verdict)
    notes = tuple(f"{repair.analyte.name}: {repair.verdict}" for repair in repairs)
    provenance = stamp("recalibrated", original, notes, parent=model.id)
    candidate = replace(
        model,
        analytes=tuple(repair.analyte for repair in repairs),
        screening=_renewed(model, line[seen.usable]) if renew else model.screening,
        provenance=replace(provenance, samples=provenance.samples + int(scores.usable.sum())),
    )
    return Recalibration(candidate, tuple(repairs), renew, verdict)


class _Pairs(NamedTuple):
    spectra: Floats
    lab: Floats
    predicted: Floats
    samples: Ints


def _repair(
    model: Model, analyte: Analyte, pairs: _Pairs, original: CalibrationSet | None, jobs: int
) -> Repair:
    count = len(np.unique(pairs.samples))
    if count < FEWEST_PAIRS:
        verdict = f"{count} of the {FEWEST_PAIRS} pairs needed; left as it is"
        return Repair(analyte, count, None, {}, verdict)
    offers = _corrections(analyte, pairs)
    now = compare(pairs.lab, pairs.predicted)
    # Half an error of bias is what the drift alarm is tuned to let pass.
    sound = now.rmse <= error_limit(analyte.error, analyte.error_samples, count, 0.95) and (
        abs(now.bias) <= max(now.bias_limit, analyte.error / 2)
    )
    if original and not sound:
        fitted = refit(model, analyte, original, pairs.spectra, pairs.lab, pairs.samples, jobs)
        offers["refit"] = _Offer(*fitted)

    remedies = list(offers)
    residuals = np.array([pairs.lab - offer.held_out for offer in offers.values()])
    errors = dict(zip(remedies, np.sqrt(np.square(residuals).mean(axis=1)).tolist(), strict=True))
    costs = np.square(residuals * [[_HANDICAPS[remedy]] for remedy in remedies])
    remedy = remedies[int(costs.sum(axis=1).argmin())]
    if sound or remedy == "none":
        standing = "within" if sound else "no remedy helps, though it is beyond"
        verdict = f"RMSE {now.rmse:.3g}: {standing} what the model's {analyte.error:.3g} allows"
        return Repair(analyte, count, "none", errors, verdict)

    # The stated error must not be flattered by the choice, so each pair is left out of that too.
    others = pairs.samples[:, None] != pairs.samples
    honest = residuals[(costs @ others).argmin(axis=0), np.arange(len(pairs.lab))]
    uncertainty = estimate(honest, pairs.samples)
    repaired = offers[remedy].analyte
    if uncertainty.error > analyte.error:  # A few pairs cannot show that it is better than ever.
        repaired = replace(repaired, **uncertainty._asdict())
    verdict = f"{remedy} from {count} pairs: RMSE {now.rmse:.3g} now, {repaired.error:.3g} expected"
    return Repair(repaired, count, remedy, errors, verdict)


def _corrections(analyte: Analyte, pairs: _Pairs) -> dict[Remedy, _Offer]:
    """No change, a bias, and slope and bias where the slope is plausible."""
    lab, predicted = pairs.lab, pairs.predicted
    biased, sloped = np.empty(len(lab)), np.empty(len(lab))
    for sample in np.unique(pairs.samples):
        out = pairs.samples == sample
        rest = compare(lab[~out], predicted[~out])
        biased[out] = predicted[out] + rest.bias
        sloped[out] = rest.slope * predicted[out] + rest.intercept
    whole = compare(lab, predicted)
    offers: dict[Remedy, _Offer] = {
        "none": _Offer(analyte, predicted),
        "bias": _Offer(analyte.corrected(1.0, whole.bias), biased),
    }
    if _SLOPES[0] <= whole.slope <= _SLOPES[1] and np.isfinite(sloped).all():
        offers["slope and bias"] = _Offer(analyte.corrected(whole.slope, whole.intercept), sloped)
    return offers


def _renewed(model: Model, spectra: Floats) -> Screening:
    axis = model.positions
    ranges = (model.screening or model.analytes[0].terms[0]).pretreatment.ranges
    spectra = spectra[usable(spectra, axis, ranges)]
    samples = number_samples(spectra)
    sound = ~find_wild(spectra, axis, samples, ranges)
    return fit_screening(spectra[sound], axis, samples[sound], ranges, model.screening)

"""Repairing an analyte from a line's pairs: by a bias, by slope and bias, or by a refit.

Each remedy predicts every pair without having seen it. A few pairs flatter whichever remedy
leans on them most, so that one must be clearly better to win.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias

import numpy as np
from msgspec.structs import replace

from nirstream.calibration.inputs import CalibrationSet
from nirstream.calibration.methods.outliers import WRONG
from nirstream.calibration.repair.refit import FEWEST_PAIRS, refit, rests_on
from nirstream.calibration.samples import count_samples
from nirstream.calibration.uncertainty import estimate, stated
from nirstream.calibration.validation.judge import find_fault, range_spread
from nirstream.model.analyte import SLOPES, Analyte
from nirstream.model.arrays import Floats, Ints
from nirstream.model.figures import figure
from nirstream.model.model import Model
from nirstream.model.statistics import compare, error_limit

Remedy: TypeAlias = Literal["none", "bias", "slope and bias", "refit"]

# Factors on each remedy's RMSE in the choice. A refit also rests on the original data.
_HANDICAPS: dict[Remedy, float] = {"none": 0.9, "bias": 1.0, "slope and bias": 1.2, "refit": 0.9}

_FAR_WORSE = 2.0


@dataclass(frozen=True)
class Repair:
    """One analyte's outcome. `remedy` is None where the pairs were too few to judge.

    `errors` has each remedy's cross-validated RMSE on the pairs, with "none" for today's.
    `analyte` is as the candidate holds it, with the error to expect. It is `sound` if it needs no
    remedy. Where even the best is no good, `fault` says why.
    """

    analyte: Analyte
    pairs: int
    remedy: Remedy | None
    errors: Mapping[Remedy, float]
    verdict: str
    sound: bool = False
    fault: str | None = None

    @property
    def corrects(self) -> bool:
        return self.remedy not in (None, "none")

    @property
    def gain(self) -> float:
        """The share by which the RMSE is expected to fall."""
        if not (self.corrects and self.errors):
            return 0.0
        return max(1 - self.analyte.error / self.errors["none"], 0.0)


class _Offer(NamedTuple):
    analyte: Analyte
    held_out: Floats


class Pairs(NamedTuple):
    """One analyte's mean absorbance spectra, lab values, predictions and sample numbers."""

    spectra: Floats
    lab: Floats
    predicted: Floats
    samples: Ints


class Case(NamedTuple):
    """One of the `model`'s analytes, and the `data` for a refit: all but the pairs to judge on.

    Something has `changed` if the pairs' spectra are unfamiliar, or an accuracy alarm is raised.
    `grows` says that there are samples of this analyte which the model's data lack.
    """

    model: Model
    analyte: Analyte
    data: CalibrationSet | None
    changed: bool
    grows: bool


def repair(case: Case, pairs: Pairs, asked: Remedy | None, jobs: int) -> Repair:
    """The remedy that is `asked` for, or else the best.

    Where something has changed, a few pairs cannot show that it left no bias: then there is always
    a correction.
    """
    model, analyte = case.model, case.analyte
    pairs, aside = _without_wild(pairs, analyte.error)
    count = count_samples(pairs.samples)
    if count < FEWEST_PAIRS:
        if case.data and case.grows and asked == "refit":
            if not rests_on(model, analyte, case.data):
                verdict = (
                    f"a refit could undo its repair or transfer, and so needs {FEWEST_PAIRS} pairs"
                )
                return Repair(analyte, count, None, {}, verdict + aside)
            grown, _ = refit(
                model, analyte, case.data, pairs.spectra, pairs.lab, pairs.samples, jobs
            )
            verdict = f"refit; {count} pairs are too few to test it, so its stated error stays"
            return Repair(grown, count, "refit", {}, verdict + aside, fault=_old_fault(case))
        verdict = f"{count} of the {FEWEST_PAIRS} pairs needed; left as it is"
        return Repair(analyte, count, None, {}, verdict + aside)
    offers = _corrections(analyte, pairs)
    now, changed = compare(pairs.lab, pairs.predicted), case.changed
    # Half an error of bias is what the drift alarm is tuned to let pass.
    sound = (
        not changed
        and now.rmse <= error_limit(analyte.error, analyte.error_samples, count, 0.95)
        and (abs(now.bias) <= max(now.bias_limit, analyte.error / 2))
    )
    if case.data and (asked == "refit" or not (sound or asked)):
        fitted = refit(model, analyte, case.data, pairs.spectra, pairs.lab, pairs.samples, jobs)
        offers["refit"] = _Offer(*fitted)

    errors = {name: compare(pairs.lab, offer.held_out).rmse for name, offer in offers.items()}
    if asked and (asked == "none" or asked not in offers):
        why = "as asked" if asked == "none" else f"since a slope of {figure(now.slope)} is absurd"
        verdict = f"RMSE {figure(now.rmse)}; left as it is, {why}"
        return Repair(analyte, count, "none", errors, verdict + aside, sound)
    remedies = [asked] if asked else [name for name in offers if not (changed and name == "none")]
    residuals = np.array([pairs.lab - offers[name].held_out for name in remedies])
    costs = np.square(residuals * [[_HANDICAPS[name]] for name in remedies])
    remedy = remedies[int(costs.sum(axis=1).argmin())]
    rmse = f"RMSE {figure(now.rmse)}"
    if (sound and not asked) or remedy == "none":
        standing = "within" if sound else "no remedy helps, though it is beyond"
        verdict = f"{rmse}: {standing} what the model's {figure(analyte.error)} allows"
        fault = None if sound else find_fault(now.rmse, _spread(model, analyte, now.rmse, pairs))
        return Repair(analyte, count, "none", errors, verdict + aside, sound, fault)

    # The stated error must not be flattered by the choice, so each pair is left out of that too.
    others = pairs.samples[:, None] != pairs.samples
    honest = residuals[(costs @ others).argmin(axis=0), np.arange(len(pairs.lab))]
    # A few pairs cannot show that the model is better than it ever was.
    error = max(estimate(honest, pairs.samples).error, analyte.error)
    spread = _spread(model, analyte, error, pairs)
    fault = find_fault(error, spread)
    if error >= spread:
        verdict = f"{rmse} now, and {figure(error)} with {remedy}; left as it is"
        return Repair(analyte, count, "none", errors, verdict + aside, fault=fault)
    repaired = replace(offers[remedy].analyte, **stated(error, count)._asdict())
    verdict = f"{remedy} from {count} pairs: {rmse} now, {figure(repaired.error)} expected"
    best = min(errors, key=errors.__getitem__)
    if errors[remedy] > _FAR_WORSE * errors[best]:
        verdict += f". That is far worse than {best}, with {figure(errors[best])}"
    elif repaired.error > _FAR_WORSE * errors[remedy]:
        verdict += ", as before. If the line does better, `line adopt-sigma` can lower that"
    return Repair(repaired, count, remedy, errors, verdict + aside, sound, fault)


def _old_fault(case: Case) -> str | None:
    """Only a test on pairs can lift a mark."""
    marked = case.analyte.name in case.model.provenance.no_good
    return "it was so before, and too few pairs have tested the refit" if marked else None


def _spread(model: Model, before: Analyte, error: float, pairs: Pairs) -> float:
    """What an analyte that now has this error is judged against.

    A steady line's samples hardly differ, so a model that was good may rest on its calibrated
    range. Not so one that has got worse, and errs by more than the pairs themselves differ.
    """
    spread = float(pairs.lab.std())
    as_before = error_limit(before.error, before.error_samples, count_samples(pairs.samples), 0.99)
    if before.name in model.provenance.no_good or error > max(as_before, spread):
        return spread
    return max(spread, range_spread(before))


def _without_wild(pairs: Pairs, error: float) -> tuple[Pairs, str]:
    """Without the worst pair if it is far from the others, and what to say of that."""
    if len(pairs.lab) < FEWEST_PAIRS:
        return pairs, ""
    residuals = pairs.lab - pairs.predicted
    worst = np.abs(residuals - np.median(residuals)).argmax()
    others = np.delete(residuals, worst)
    if abs(residuals[worst] - others.mean()) <= WRONG * max(error, others.std(ddof=1)):
        return pairs, ""
    aside = f" (without the lab value {pairs.lab[worst]:g}, which is far from the others)"
    return Pairs._make(np.delete(column, worst, axis=0) for column in pairs), aside


def _corrections(analyte: Analyte, pairs: Pairs) -> dict[Remedy, _Offer]:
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
    if SLOPES[0] <= whole.slope <= SLOPES[1] and np.isfinite(sloped).all():
        offers["slope and bias"] = _Offer(analyte.corrected(whole.slope, whole.intercept), sloped)
    return offers

"""From spectra and reference values to a finished model."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace
from threadpoolctl import threadpool_limits

from nirstream.calibration import methods
from nirstream.calibration.candidates import USUAL_FILTERS, VARIED_FILTERS, pretreatments
from nirstream.calibration.distilling import channel_limit, distil, straightened
from nirstream.calibration.folds import FEWEST_SAMPLES, assign_folds, number_samples
from nirstream.calibration.inputs import CalibrationSet, FitOptions, Method
from nirstream.calibration.outliers import review
from nirstream.calibration.provenance import stamp
from nirstream.calibration.results import AnalyteFit, Calibration, Distrusted, Fitted, PathTrace
from nirstream.calibration.screening import find_wild, fit_screening, usable
from nirstream.calibration.search import Problem, Solution
from nirstream.calibration.uncertainty import estimate
from nirstream.model.analyte import Analyte, check_new_name
from nirstream.model.arrays import Bools, Floats, Ints
from nirstream.model.model import Model
from nirstream.model.quantity import to_absorbance
from nirstream.model.record import floats, require

__all__ = [
    "AnalyteFit",
    "Calibration",
    "CalibrationSet",
    "Distrusted",
    "FitOptions",
    "Fitted",
    "PathTrace",
    "calibrate",
]

# A model that explains less of the variance than this on unseen samples is no good.
_LEAST_R2 = 0.5


@dataclass
class _Progress:
    """Counts jobs. How many an analyte needs is not known beforehand, so each has a fixed share."""

    report: Callable[[int, int], None] | None
    analytes: int
    share: int
    finished: int = 0
    jobs: int = 0

    def tick(self) -> None:
        self.jobs = min(self.jobs + 1, self.share - 1)
        self._tell()

    def finish_analyte(self) -> None:
        self.finished, self.jobs = self.finished + 1, 0
        self._tell()

    def _tell(self) -> None:
        if self.report:
            self.report(self.finished * self.share + self.jobs, self.analytes * self.share)


def calibrate(
    data: CalibrationSet,
    options: FitOptions | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> Calibration:
    """Fit every analyte of `data`. `progress` is told the steps done and the steps in all."""
    options = options or FitOptions()
    spectra = to_absorbance(np.asarray(data.spectra, dtype=np.float64), data.quantity)
    varied = pretreatments(data.axis, options, VARIED_FILTERS)
    ranges = varied[0].ranges
    fine = usable(spectra, data.axis, ranges)
    samples = number_samples(spectra, data.ids, data.groups)
    known = {name: fine & ~np.isnan(values) for name, values in data.references.items()}
    for name, rows in known.items():
        check_new_name(name)
        _check_values(name, data.references[name][rows], samples[rows])

    counter = _Progress(progress, len(known), len(varied) * (4 if options.compare else 3))
    fits = []
    # The matrices are small: jobs use the cores better, and results do not depend on their number.
    with threadpool_limits(1, "blas"):
        wild = np.zeros_like(fine)
        wild[fine] = find_wild(spectra[fine], data.axis, samples[fine], ranges)
        for name, rows in known.items():
            y = np.asarray(data.references[name][rows], dtype=np.float64)
            folds = assign_folds(samples[rows], y, options.seed)
            problem = Problem(
                spectra[rows], data.axis, y, samples[rows], folds, options.jobs, counter.tick
            )
            fits.append(
                _fit_analyte(data, options, name, np.flatnonzero(rows), problem, wild[rows])
            )
            counter.finish_analyte()
        sound = fine & ~wild
        screening = fit_screening(spectra[sound], data.axis, samples[sound], ranges)

    notes = [f"{fit.name}: {fit.chosen.settings}" for fit in fits]
    notes += [f"{fit.name}: {fit.verdict}" for fit in fits if fit.verdict]
    model = replace(
        fits[0].chosen.model,
        analytes=tuple(fit.chosen.model.analytes[0] for fit in fits),
        screening=screening,
        provenance=stamp(options.method, data, tuple(notes)),
    ).with_no_good(fit.name for fit in fits if fit.verdict)
    unusable = tuple(
        Distrusted(row, data.ids[row], "its spectrum is flat or not finite")
        for row in np.flatnonzero(~fine).tolist()
    )
    return Calibration(model, tuple(fits), unusable)


def _check_values(name: str, values: Floats, samples: Ints) -> None:
    count = len(np.unique(samples))
    require(
        count >= FEWEST_SAMPLES,
        f"{name} has {count} samples with a reference value and a usable spectrum, and a fit needs "
        f"{FEWEST_SAMPLES}; rows that share a group, an id or a spectrum count as one sample",
    )
    require(np.ptp(values) > 0, f"every reference value of {name} is {values[0]:g}")


def _fit_analyte(
    data: CalibrationSet, options: FitOptions, name: str, rows: Ints, given: Problem, wild: Bools
) -> AnalyteFit:
    usual = pretreatments(data.axis, options, USUAL_FILTERS)
    varied = pretreatments(data.axis, options, VARIED_FILTERS)
    problem, consensus, distances = review(given.without(wild), varied)
    kept = problem.y[problem.trusted]
    require(np.ptp(kept) > 0, f"nearly every reference value of {name} is {kept[0]:g}")

    solutions: dict[Method, Solution] = {}
    for method in dict.fromkeys([options.method, *(options.beside if options.compare else ())]):
        if method == "auto":
            most = channel_limit(len(varied[0].channels(data.axis)), options.max_channels)
            solutions[method] = distil(problem, *straightened(problem, varied, consensus), most)
        else:
            limit = options.max_channels if method == options.method else None
            solutions[method] = methods.solve(problem, method, usual, limit)
    chosen, *comparisons = (
        _finish(data, name, given.y, problem, method, solution)
        for method, solution in solutions.items()
    )

    paths: tuple[PathTrace, ...] = ()
    if options.paths:
        shown = solutions.get("aen") or solutions.get("en")
        pretreatment = shown.terms[0].pretreatment if shown else usual[0]
        paths = methods.trace(problem, pretreatment, options.max_channels)
    distrusted = []
    for index in np.flatnonzero(~problem.trusted):
        reason = (
            "its spectrum is far from all the others"
            if wild[index]
            else f"its reference value of {given.y[index]:g} is {distances[index]:.0f} standard "
            f"deviations from the prediction of {chosen.held_out[index]:.4g}"
        )
        distrusted.append(Distrusted(int(rows[index]), data.ids[rows[index]], reason))
    return AnalyteFit(
        name=name,
        rows=rows,
        reference=given.y,
        trusted=problem.trusted,
        distrusted=tuple(distrusted),
        chosen=chosen,
        comparisons=tuple(comparisons),
        paths=paths,
        verdict=_verdict(chosen.rmsecv, float(np.nanstd(problem.y))),
    )


def _finish(
    data: CalibrationSet, name: str, y: Floats, problem: Problem, method: Method, solution: Solution
) -> Fitted:
    trusted = problem.trusted
    analyte = Analyte(
        name=name,
        unit=data.units.get(name, ""),
        low=float(y[trusted].min()),
        high=float(y[trusted].max()),
        intercept=solution.intercept,
        terms=solution.terms,
        curve=solution.curve,
        **estimate(y - solution.held_out, problem.samples, trusted)._asdict(),
    )
    model = Model(
        axis=floats(data.axis),
        axis_unit=data.axis_unit,
        quantity=data.quantity,
        analytes=(analyte,),
    )
    rmsecv = problem.rmse(solution.held_out)
    press = rmsecv**2 * int(trusted.sum())
    return Fitted(method, solution.settings, model, solution.held_out, press, rmsecv)


def _verdict(rmsecv: float, spread: float) -> str | None:
    explained = max(1 - (rmsecv / spread) ** 2, 0)
    if explained >= _LEAST_R2:
        return None
    return (
        f"it explains only {explained:.0%} of the variance of unseen samples (RMSECV {rmsecv:.3g}, "
        f"against {spread:.3g} for always giving the mean). Check that the reference values belong "
        "to these spectra, and that they span a wide enough range"
    )

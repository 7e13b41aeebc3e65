"""From spectra and reference values to a finished model."""

import dataclasses
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace
from threadpoolctl import threadpool_limits

from nirstream.calibration.folds import assign_folds, batch_folds
from nirstream.calibration.inputs import CalibrationSet, FitOptions
from nirstream.calibration.methods import winners
from nirstream.calibration.methods.auto import fit_auto
from nirstream.calibration.methods.candidates import USUAL_FILTERS, VARIED_FILTERS, pretreatments
from nirstream.calibration.methods.consensus import Consensus, fit_consensus
from nirstream.calibration.methods.outliers import review
from nirstream.calibration.methods.search import Problem, Solution
from nirstream.calibration.provenance import stamp_fit
from nirstream.calibration.results import AnalyteFit, Calibration, Distrusted, Fitted, PathTrace
from nirstream.calibration.samples import (
    FEWEST_SAMPLES,
    count_samples,
    join_replicates,
    number_samples,
)
from nirstream.calibration.screening import find_wild, fit_screening, usable
from nirstream.calibration.uncertainty import cross_validated, usual_share
from nirstream.calibration.validation.judge import find_fault, marked
from nirstream.calibration.validation.validate import validate
from nirstream.calibration.widening import fit_leverage
from nirstream.formats.tables.record import some
from nirstream.model.analyte import Analyte, check_new_name
from nirstream.model.arrays import Bools, Floats, Ints
from nirstream.model.model import Model
from nirstream.model.pretreatment import Pretreatment, Ranges
from nirstream.model.provenance import Method
from nirstream.model.record import floats, require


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
    test: CalibrationSet | None = None,
) -> Calibration:
    """Fit every analyte of `data`. `progress` is told the steps done and the steps in all.

    `test` changes no number of the model, only the verdict on it.
    """
    options = options or FitOptions()
    spectra = data.absorbance_on(data.axis)
    varied = pretreatments(data.axis, options, VARIED_FILTERS)
    ranges = varied[0].ranges
    fine = usable(spectra, data.axis, ranges)
    named = number_samples(spectra, data.ids, data.groups)
    samples = _with_replicates(named, data, spectra, fine, ranges)
    known = {name: fine & ~np.isnan(values) for name, values in data.references.items()}
    for name, rows in known.items():
        check_new_name(name)
        _check_values(name, data.references[name][rows], samples[rows])

    counter = _Progress(progress, len(known), len(varied) * (6 if options.compare else 5))
    fits, across_batches = [], []
    # The matrices are small: jobs use the cores better, and results do not depend on their number.
    with threadpool_limits(1, "blas"):
        wild = np.zeros_like(fine)
        wild[fine] = find_wild(spectra[fine], data.axis, samples[fine], ranges)
        for name, rows in known.items():
            y = np.asarray(data.references[name][rows], dtype=np.float64)
            folds = batch_folds(samples[rows], data.batches.numbers[rows]) if data.batches else None
            if folds is None:
                folds = assign_folds(samples[rows], y, options.seed)
            else:
                across_batches.append(name)
            problem = Problem(
                spectra[rows], data.axis, y, samples[rows], folds, options.jobs, counter.tick
            )
            fits.append(
                _fit_analyte(data, options, name, np.flatnonzero(rows), problem, wild[rows])
            )
            counter.finish_analyte()
        sound = fine & ~wild
        screening = fit_screening(spectra[sound], data.axis, samples[sound], ranges, lenient=True)

    settings = tuple(f"{fit.name}: {fit.chosen.settings}" for fit in fits)
    model = replace(
        fits[0].chosen.model,
        analytes=tuple(fit.chosen.model.analytes[0] for fit in fits),
        screening=screening,
        provenance=stamp_fit(fits[0].chosen.model, options, data, settings),
    )
    tested = validate(model, test) if test else None
    faults = {
        fit.name: find_fault(
            fit.chosen.rmsecv,
            float(fit.reference[fit.trusted].std()),
            tested.of(fit.name) if tested else None,
        )
        for fit in fits
    }
    notes = _notes(data, fine, named, samples, across_batches)
    return Calibration(marked(model, faults), tuple(fits), faults, tested, notes)


def solve(
    problem: Problem, options: FitOptions, method: Method, consensus: Consensus | None = None
) -> Solution:
    """By the options' own method, or by one to set beside it. `consensus` is the plain one."""
    if method != "auto":
        limit = options.max_channels if method == options.method else None
        usual = pretreatments(problem.axis, options, USUAL_FILTERS)
        return winners.solve(problem, method, usual, limit)
    varied = pretreatments(problem.axis, options, VARIED_FILTERS)
    plain = consensus or fit_consensus(problem, varied)
    return fit_auto(problem, varied, plain, options.max_channels, linear=options.linear)


def _with_replicates(
    named: Ints, data: CalibrationSet, spectra: Floats, fine: Bools, ranges: Ranges
) -> Ints:
    """Each row's sample, once the `fine` spectra have been searched for replicates."""
    treated = Pretreatment(ranges=ranges, scatter="snv").apply(spectra[fine], data.axis)
    values, samples = np.column_stack(list(data.references.values())), named.copy()
    samples[fine] = join_replicates(named[fine], treated, values[fine])
    return samples


def _notes(
    data: CalibrationSet, fine: Bools, named: Ints, samples: Ints, across_batches: list[str]
) -> tuple[str, ...]:
    notes = []
    if ids := [data.ids[row] for row in np.flatnonzero(~fine)]:
        notes.append(f"{len(ids)} spectra are flat or incomplete, and were left out: {some(ids)}")
    before, found = count_samples(named[fine]), count_samples(samples[fine])
    if found < before:
        notes.append(f"the data show replicates that ids do not: {before} samples count as {found}")
    if data.batches and across_batches:
        notes.append(
            f"{some(across_batches)}: cross-validated across the column {data.batches.column}, "
            "so that the error holds for what comes later"
        )
    return tuple(notes)


def _check_values(name: str, values: Floats, samples: Ints) -> None:
    count = count_samples(samples)
    require(
        count >= FEWEST_SAMPLES,
        f"{name} has {count} samples with a reference value and a usable spectrum, and a fit needs "
        f"{FEWEST_SAMPLES}; replicates, and rows that share a group or an id, count as one sample",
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

    methods = dict.fromkeys([options.method, *(options.beside if options.compare else ())])
    solutions = {method: solve(problem, options, method, consensus) for method in methods}
    chosen, *comparisons = (
        _finish(data, name, given.y, problem, method, solution)
        for method, solution in solutions.items()
    )
    chosen = _with_leverage(chosen, problem)

    paths: tuple[PathTrace, ...] = ()
    if options.paths:
        shown = solutions.get("aen") or solutions.get("en")
        pretreatment = shown.terms[0].pretreatment if shown else usual[0]
        paths = winners.trace(problem, pretreatment, options.max_channels)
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
        head=solution.head,
        **cross_validated(
            y - solution.held_out, problem.samples, problem.folds, trusted, solution.tuned
        )._asdict(),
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


def _with_leverage(fitted: Fitted, problem: Problem) -> Fitted:
    (analyte,), trusted = fitted.model.analytes, problem.trusted
    spectra, folds = problem.spectra[trusted], problem.folds[trusted]
    leverage, widenings = fit_leverage(analyte, spectra, problem.axis, folds)
    interval = analyte.interval * usual_share(problem.squares(fitted.held_out), widenings)
    model = replace(
        fitted.model, analytes=(replace(analyte, leverage=leverage, interval=interval),)
    )
    return dataclasses.replace(fitted, model=model)

"""From spectra and reference values to a finished model."""

from collections.abc import Callable
from itertools import count

import numpy as np

from nirstream.calibration import methods
from nirstream.calibration.folds import assign_folds, number_samples
from nirstream.calibration.inputs import CalibrationSet, FitOptions, Method
from nirstream.calibration.provenance import stamp
from nirstream.calibration.results import AnalyteFit, Calibration, Distrusted, Fitted, PathTrace
from nirstream.calibration.screening import fit_screening, usable
from nirstream.calibration.search import Problem, pretreatments
from nirstream.calibration.uncertainty import estimate
from nirstream.model.analyte import Analyte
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


def calibrate(
    data: CalibrationSet,
    options: FitOptions | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> Calibration:
    """Fit every analyte of `data`. `progress` is told the steps done and the steps in all."""
    options = options or FitOptions()
    spectra = to_absorbance(np.asarray(data.spectra, dtype=np.float64), data.quantity)
    treatments = pretreatments(data.axis, options)
    fine = usable(spectra, data.axis, treatments[0].ranges)
    samples = number_samples(spectra, data.ids, data.groups)
    others: tuple[Method, ...] = ("en", "pls") if options.compare else ()
    names = list(dict.fromkeys([options.method, *others]))
    steps, done = len(names) * len(treatments) * len(data.references), count(1)
    fits = []
    for name, values in data.references.items():
        rows = np.flatnonzero(fine & ~np.isnan(values))
        y = values[rows]
        require(len(set(samples[rows])) >= 10, f"{name} needs at least 10 samples")
        require(np.ptp(y) > 0, f"{name} has the same reference value in every row")
        folds = assign_folds(samples[rows], y, 5, options.seed)
        problem = Problem(
            spectra[rows],
            data.axis,
            y,
            samples[rows],
            folds,
            treatments,
            options.jobs,
            lambda: progress(next(done), steps) if progress else None,
        )
        fitted = []
        for method in names:
            s = methods.solve(problem, method, options.max_channels)
            e = y - s.held_out
            analyte = Analyte(
                name=name,
                unit=data.units.get(name, ""),
                low=float(y.min()),
                high=float(y.max()),
                intercept=s.intercept,
                terms=s.terms,
                curve=s.curve,
                **estimate(e, samples[rows])._asdict(),
            )
            model = Model(
                axis=floats(data.axis),
                axis_unit=data.axis_unit,
                quantity=data.quantity,
                analytes=(analyte,),
            )
            fitted.append(
                Fitted(
                    method,
                    s.settings,
                    model,
                    s.held_out,
                    float(e @ e),
                    float(np.sqrt(np.mean(e**2))),
                )
            )
        shown = fitted[0].model.analytes[0].terms[0].pretreatment
        paths = (
            (methods.trace(problem, "en", shown), methods.trace(problem, "aen", shown))
            if options.paths
            else ()
        )
        verdict = (
            "it predicts little better than the mean" if fitted[0].rmsecv > y.std() / 1.4 else None
        )
        fits.append(
            AnalyteFit(
                name,
                rows,
                y,
                np.ones(len(y), bool),
                (),
                fitted[0],
                tuple(fitted[1:]),
                paths,
                verdict,
            )
        )
    model = Model(
        axis=floats(data.axis),
        axis_unit=data.axis_unit,
        quantity=data.quantity,
        analytes=tuple(fit.chosen.model.analytes[0] for fit in fits),
        screening=fit_screening(spectra[fine], data.axis, samples[fine], treatments[0].ranges),
        provenance=stamp(options.method, data),
    )
    unusable = tuple(
        Distrusted(int(row), data.ids[row], "the spectrum is flat or not finite")
        for row in np.flatnonzero(~fine)
    )
    return Calibration(model, tuple(fits), unusable)

"""Fitting an analyte again, on its original data together with a line's pairs."""

import dataclasses

import numpy as np
from msgspec.structs import replace

from nirstream.calibration.fit import solve
from nirstream.calibration.folds import assign_folds
from nirstream.calibration.inputs import CalibrationSet
from nirstream.calibration.kept import fit_options
from nirstream.calibration.methods.outliers import WRONG
from nirstream.calibration.methods.search import Problem
from nirstream.calibration.samples import FEWEST_SAMPLES, count_samples, number_samples
from nirstream.calibration.widening import fit_leverage
from nirstream.model.analyte import Analyte
from nirstream.model.arrays import Floats, Ints
from nirstream.model.fingerprints import recognise
from nirstream.model.model import Model
from nirstream.model.record import require
from nirstream.model.statistics import compare

FEWEST_PAIRS = 8

# Pairs, unless they are fewer than that, are repeated until they are this many to each other row.
_WEIGHT = 0.5

# Fewer pairs than this are no reason to give a linear analyte a curve or a head.
_PAIRS_TO_BEND = 20


def refit(
    model: Model,
    analyte: Analyte,
    original: CalibrationSet,
    spectra: Floats,
    lab: Floats,
    samples: Ints,
    jobs: int,
) -> tuple[Analyte, Floats]:
    """The analyte refitted as it first was, and its held-out predictions of the pairs.

    One model must then suit the instrument as it was and as it is, so it avoids what changed.
    """
    old_spectra, old_y, old_samples = _sound_rows(model, analyte, original)
    repeats = round(_WEIGHT * len(old_y) / len(lab)) if len(lab) >= FEWEST_PAIRS else 1
    copies = np.tile(np.arange(len(lab)), max(1, repeats))
    folds = assign_folds(samples, lab, seed=0) if len(lab) else samples
    old_folds = assign_folds(old_samples, old_y, seed=0)
    problem = Problem(
        np.vstack([spectra[copies], old_spectra]),
        model.positions,
        np.r_[lab[copies], old_y],
        np.r_[samples[copies], old_samples + samples.max(initial=0) + 1],
        np.r_[folds[copies] % (old_folds.max() + 1), old_folds],
        jobs,
    )
    options = fit_options(model)
    if len(lab) < _PAIRS_TO_BEND and not (analyte.curve or analyte.head):
        options = dataclasses.replace(options, linear=True)
    solution = solve(problem, options, options.method)
    refitted = replace(
        analyte,
        low=min(analyte.low, float(problem.y.min())),
        high=max(analyte.high, float(problem.y.max())),
        intercept=solution.intercept,
        terms=solution.terms,
        curve=solution.curve,
        head=solution.head,
    )
    leverage, _ = fit_leverage(refitted, problem.spectra, problem.axis, problem.folds)
    return replace(refitted, leverage=leverage), solution.held_out[: len(lab)]


def rests_on(model: Model, analyte: Analyte, data: CalibrationSet) -> bool:
    """Whether it was fitted on most of these data, and has had no bias or slope put on it since.

    Only then is a refit on them the same calibration with more samples, which needs no test.
    """
    spectra, y, _ = _sound_rows(model, analyte, data)
    if recognise(spectra, model.provenance.fingerprints).mean() < 1 / 2:
        return False
    agreement = compare(y, _predicted(model, analyte, spectra))
    systematic = np.hypot(agreement.bias, (1 - 1 / agreement.slope) * y.std())
    return not model.provenance.parent or bool(systematic <= analyte.error / 2)


def _predicted(model: Model, analyte: Analyte, spectra: Floats) -> Floats:
    return model.score(spectra, "absorbance").values[:, model.names.index(analyte.name)]


def _sound_rows(
    model: Model, analyte: Analyte, original: CalibrationSet
) -> tuple[Floats, Floats, Ints]:
    """Spectra, values and samples of the original rows, without those that the fit distrusted."""
    y, spectra = original.references[analyte.name], original.spectra
    residuals = y - _predicted(model, analyte, spectra)
    rows = np.flatnonzero(np.isfinite(residuals))
    samples = number_samples(spectra, original.ids, original.groups)
    require(
        count_samples(samples[rows]) >= FEWEST_SAMPLES,
        f"the original data have under {FEWEST_SAMPLES} usable samples of {analyte.name}",
    )
    # An earlier repair has moved the model away from these rows, all alike.
    sizes = np.abs(residuals[rows] - np.median(residuals[rows]))
    rows = rows[sizes <= WRONG * max(analyte.error, 1.4826 * np.median(sizes))]
    return spectra[rows], y[rows], samples[rows]

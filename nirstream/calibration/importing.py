"""Making a model of a linear calibration from other software, so that it can be monitored."""

from typing import Any

import numpy as np
from msgspec.structs import replace
from numpy.typing import ArrayLike

from nirstream.calibration.folds import assign_folds
from nirstream.calibration.inputs import CalibrationSet
from nirstream.calibration.provenance import stamp
from nirstream.calibration.samples import FEWEST_SAMPLES, count_samples, number_samples
from nirstream.calibration.screening import fit_screening, usable
from nirstream.calibration.uncertainty import estimate, stated
from nirstream.calibration.validation.judge import find_fault, marked, range_spread
from nirstream.calibration.validation.validate import validate
from nirstream.calibration.widening import fit_leverage
from nirstream.errors import InputError
from nirstream.model.analyte import Analyte, check_new_name
from nirstream.model.arrays import Floats
from nirstream.model.axis import check_axis
from nirstream.model.model import Model
from nirstream.model.pretreatment import Pretreatment
from nirstream.model.quantity import Quantity
from nirstream.model.record import floats, require
from nirstream.model.term import Term


def import_linear(
    name: str,
    axis: ArrayLike,
    coefficients: ArrayLike,
    intercept: float,
    *,
    pretreatment: Pretreatment | None = None,
    validation: CalibrationSet | None = None,
    error: float | None = None,
    error_samples: int = 20,
    value_range: tuple[float, float] | None = None,
    unit: str = "",
    axis_unit: str = "",
    quantity: Quantity = "absorbance",
) -> Model:
    """The model that predicts intercept + coefficients . pretreated absorbance.

    There is one coefficient for each channel of the axis, or of the pretreatment's ranges.
    `validation` holds spectra that the calibration has not seen, with reference values under
    `name`. It gives the screening, the widening of the interval, and the error and range unless
    those are stated. Without it, state `error` (the RMSEP, from `error_samples` samples) and
    `value_range`.
    """
    check_new_name(name)
    positions = np.asarray(axis, dtype=np.float64)
    check_axis(positions)
    require(np.isfinite(intercept), "the intercept must be finite")
    term = _term(pretreatment or Pretreatment(), positions, coefficients)
    draft = Analyte(
        name=name, unit=unit, intercept=float(intercept), terms=(term,),
        low=0, high=1, error=1, error_samples=2, interval=1,
    )  # fmt: skip
    model = Model(axis=floats(positions), axis_unit=axis_unit, quantity=quantity, analytes=(draft,))

    uncertainty, screening, ends = None, None, value_range
    if validation:
        spectra = validation.absorbance_on(positions)
        samples = number_samples(spectra, validation.ids, validation.groups)
        fine = usable(spectra, positions, term.pretreatment.ranges)
        require(name in validation.references, f"the validation set has no values of {name}")
        known = fine & ~np.isnan(validation.references[name])
        require(
            count_samples(samples[known]) >= FEWEST_SAMPLES,
            f"validation needs at least {FEWEST_SAMPLES} usable samples with a value of {name}",
        )
        lab = validation.references[name][known]
        residuals = lab - model.score(spectra[known], "absorbance").values[:, 0]
        uncertainty = estimate(residuals, samples[known])
        require(
            error is not None or uncertainty.error < lab.std(),
            f"on {validation.source or 'the validation set'} the calibration predicts worse than "
            "the mean. Check the intercept, the pretreatment and the quantity. To import it all "
            "the same, state its error",
        )
        ends = ends or (lab.min(), lab.max())
        screening = fit_screening(
            spectra[fine], positions, samples[fine], model.ranges, lenient=True
        )
    if error is not None:
        require(
            0 < error < np.inf and error_samples >= 2,
            "the error must be above 0, and come from at least 2 samples",
        )
        uncertainty = stated(float(error), int(error_samples))
    if uncertainty is None or ends is None:
        raise InputError("give the calibration's error and range, or spectra to validate it on")

    low, high = floats(ends)
    require(-np.inf < low < high < np.inf, f"the range of {name} must run from low to high")
    analyte = replace(draft, low=low, high=high, **uncertainty._asdict())
    if validation:
        folds = assign_folds(samples[fine], np.zeros(fine.sum()), seed=0)
        leverage, _ = fit_leverage(analyte, spectra[fine], positions, folds)
        analyte = replace(analyte, leverage=leverage)
    provenance = stamp(model, "imported", validation)
    model = replace(model, analytes=(analyte,), screening=screening, provenance=provenance)
    spread = range_spread(analyte) if value_range else 0.0
    if not validation:
        return marked(model, {name: find_fault(analyte.error, spread)})
    (test,) = validate(model, validation).analytes
    # The samples may span only a part of a range that was stated.
    spread = max(spread, float(test.reference.std()))
    return marked(model, {name: find_fault(test.agreement.rmse, spread, test)})


def model_from_pls(pls: Any, name: str, axis: ArrayLike, **details: Any) -> Model:
    """A model from scikit-learn's fitted PLSRegression, or another linear regressor, of one target.

    `details` are those of `import_linear`. `pretreatment` is what was done to the spectra before
    they reached `pls`; its own centring and scaling are taken care of.
    """
    require(hasattr(pls, "coef_"), "expected a fitted linear model, such as PLSRegression")
    coefficients = np.atleast_2d(pls.coef_)
    require(len(coefficients) == 1, f"expected one target, but the model has {len(coefficients)}")
    # PLSRegression's own intercept_ belongs to centred spectra.
    intercept = np.ravel(pls.predict(np.zeros_like(coefficients)))[0]
    return import_linear(name, axis, coefficients[0], float(intercept), **details)


def _term(pretreatment: Pretreatment, axis: Floats, coefficients: ArrayLike) -> Term:
    values, kept = np.asarray(coefficients, dtype=np.float64), pretreatment.channels(axis)
    require(np.isfinite(values).all(), "the coefficients must be finite")
    if values.shape == axis.shape:
        require(not np.delete(values, kept).any(), "coefficients outside the ranges must be 0")
        values = values[kept]
    require(
        values.shape == kept.shape,
        f"expected {len(kept)} coefficients, one for each channel, but got {values.size}",
    )
    require(values.any(), "every coefficient is 0")
    used = np.flatnonzero(values)
    return Term(
        pretreatment=pretreatment,
        channels=tuple(kept[used].tolist()),
        coefficients=floats(values[used]),
    )

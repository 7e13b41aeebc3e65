"""Taking a changed instrument's spectra as usual, with no limit made any wider."""

import numpy as np
from msgspec.structs import replace

from nirstream.model.arrays import Floats
from nirstream.model.leverage import Leverage
from nirstream.model.model import Model
from nirstream.model.record import floats
from nirstream.model.screening import Screening
from nirstream.model.term import Projection

# On real sets, other lamps, films and instruments stay above 0.96, and a bare belt below 0.9.
_LEAST_CORRELATION = 0.95


def recentre(model: Model, typical: Floats) -> Model:
    """The model to which this absorbance spectrum (channels,) is a usual one. No number changes."""
    axis = model.positions
    analytes = tuple(
        replace(analyte, leverage=_leverage(analyte.leverage, typical, axis))
        for analyte in model.analytes
    )
    screening = model.screening and _screening(model.screening, typical, axis)
    return replace(model, analytes=analytes, screening=screening)


def resembles_product(model: Model, spectrum: Floats) -> bool:
    """Whether this absorbance spectrum (channels,) has much the shape of the calibration's mean."""
    if not (screening := model.screening):
        return False
    treated = screening.pretreatment.apply(spectrum[None], model.positions)[0]
    with np.errstate(all="ignore"):
        return bool(np.corrcoef(treated, screening.centre)[0, 1] >= _LEAST_CORRELATION)


def _screening(screening: Screening, typical: Floats, axis: Floats) -> Screening:
    """As much of the change as a usual sample shows is put down to the product on the belt."""
    change, loadings = screening.centred(typical[None], axis)[0], np.array(screening.loadings)
    scores = loadings @ change
    t2, usual_t2 = float(np.square(scores) @ np.reciprocal(screening.variances)), len(scores)
    products_share = np.sqrt(usual_t2 / max(t2, usual_t2)) if t2 < screening.t2_limit else 0.0
    offset = typical - np.add(screening.envelope_low, screening.envelope_high) / 2
    return replace(
        screening,
        centre=floats(screening.centre + change - products_share * scores @ loadings),
        level=float(typical.mean()),
        envelope_low=floats(screening.envelope_low + offset),
        envelope_high=floats(screening.envelope_high + offset),
    )


def _leverage(leverage: Leverage, typical: Floats, axis: Floats) -> Leverage:
    def zeroed(projection: Projection) -> Projection:
        total = sum(term.contributions(typical[None], axis).sum() for term in projection.terms)
        return replace(projection, intercept=-float(total))

    return replace(
        leverage,
        probes=tuple(map(zeroed, leverage.probes)),
        gauges=tuple(map(zeroed, leverage.gauges)),
    )

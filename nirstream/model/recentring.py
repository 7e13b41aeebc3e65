"""Taking a changed instrument's spectra as usual, with no limit made any wider."""

import numpy as np
from msgspec.structs import replace

from nirstream.model.arrays import Floats
from nirstream.model.leverage import Leverage
from nirstream.model.model import Model
from nirstream.model.record import floats
from nirstream.model.screening import Screening
from nirstream.model.term import Projection

# On ten real sets, another lamp or a film left it above 0.92. A plain slope or curve, such as a
# bare belt's, stayed below 0.6 on all but soil.
_LEAST_CORRELATION = 0.9

# Fewer channels than this have little shape besides their slope.
_ENOUGH_TO_DETREND = 10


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
    """Whether this absorbance (channels,) has much the shape of the nearest that screening passes.

    A slope does not count, since that is what another lamp adds.
    """
    if not (screening := model.screening):
        return False
    change, scores, t2 = _placed(screening, spectrum, model.positions)
    nearest = (
        np.sqrt(screening.t2_limit / max(t2, screening.t2_limit)) * scores @ screening.loadings
    )
    shapes = np.add(screening.centre, [change, nearest])
    if len(change) >= _ENOUGH_TO_DETREND:
        ramp = np.linspace(-1, 1, len(change))
        shapes -= np.outer(shapes @ ramp / (ramp @ ramp), ramp)
    with np.errstate(all="ignore"):
        return bool(np.corrcoef(shapes)[0, 1] >= _LEAST_CORRELATION)


def _placed(screening: Screening, spectrum: Floats, axis: Floats) -> tuple[Floats, Floats, float]:
    """Its difference from the centre, its scores and its T2."""
    change = screening.centred(spectrum[None], axis)[0]
    scores = np.array(screening.loadings) @ change
    return change, scores, float(np.square(scores) @ np.reciprocal(screening.variances))


def _screening(screening: Screening, typical: Floats, axis: Floats) -> Screening:
    """As much of the change as a usual sample shows is put down to the product on the belt."""
    change, scores, t2 = _placed(screening, typical, axis)
    usual_t2 = len(scores)
    products_share = np.sqrt(usual_t2 / max(t2, usual_t2)) if t2 < screening.t2_limit else 0.0
    offset = typical - np.add(screening.envelope_low, screening.envelope_high) / 2
    return replace(
        screening,
        centre=floats(screening.centre + change - products_share * scores @ screening.loadings),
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

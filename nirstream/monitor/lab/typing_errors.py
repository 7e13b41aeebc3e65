"""Which lab values to hold, until a person has looked at them."""

import math
from collections.abc import Sequence

from nirstream.model.analyte import Analyte
from nirstream.monitor.lab.records import Pair

# A suspect is this share of the calibrated range beyond it, and this far from the prediction.
_IMPLAUSIBLE = 0.5
_FAR_SIGMAS = 5.0

# The most that there can be of anything, by the beginning of its unit.
_WHOLE = {"%": 100, "g/100": 100, "g/kg": 1e3, "mg/g": 1e3, "mg/kg": 1e6, "ppm": 1e6}
_NEVER_NEGATIVE = (*_WHOLE, "g/l", "mg/l", "mg/ml", "mol/", "mmol/")


def typing_errors(pairs: Sequence[Pair], analyte: Analyte) -> list[bool]:
    """Two suspects in a row on one side are no typing error, unless they cannot be true or only
    have their decimal point astray: otherwise a model gone wrong would never be found out."""
    certain = [is_certain_error(pair.lab, pair.prediction, analyte) for pair in pairs]
    sides = [  # 1 or -1 for a suspect, else 0
        math.copysign(1, pair.residual)
        if not sure and _is_odd(pair.lab, pair.prediction, analyte)
        else 0
        for pair, sure in zip(pairs, certain, strict=True)
    ]
    return [
        not pair.confirmed
        and (certain[i] or (sides[i] != 0 and sides[max(i - 1, 0) : i + 2].count(sides[i]) == 1))
        for i, pair in enumerate(pairs)
    ]


def is_certain_error(lab: float, prediction: float, analyte: Analyte) -> bool:
    """Whether it cannot be true, or has its decimal point astray."""
    if analyte.low <= lab <= analyte.high:
        return False
    least, most = _possible(analyte)
    slipped = _is_odd(lab, prediction, analyte) and _has_slipped(lab, prediction, analyte)
    return slipped or not least <= lab <= most


def _is_odd(lab: float, prediction: float, analyte: Analyte) -> bool:
    if abs(lab - prediction) <= _FAR_SIGMAS * analyte.error:
        return False
    margin = _IMPLAUSIBLE * (analyte.high - analyte.low)
    return not analyte.low - margin <= lab <= analyte.high + margin


def _has_slipped(lab: float, prediction: float, analyte: Analyte) -> bool:
    """Whether moving the decimal point brings a value from far off the range to the prediction."""
    if abs(lab) > 3 * max(abs(analyte.low), abs(analyte.high)):
        factors = (0.1, 0.01, 0.001)
    elif 0 < lab < analyte.low / 3:
        factors = (10, 100, 1000)
    else:
        return False
    return any(abs(lab * factor - prediction) <= _FAR_SIGMAS * analyte.error for factor in factors)


def _possible(analyte: Analyte) -> tuple[float, float]:
    """By the unit, unless the calibration itself reaches beyond, as an assay in % of label may."""
    unit = analyte.unit.casefold().replace(" ", "")
    whole = next((most for start, most in _WHOLE.items() if unit.startswith(start)), math.inf)
    return (
        0 if unit.startswith(_NEVER_NEGATIVE) and analyte.low >= 0 else -math.inf,
        whole if analyte.high + _FAR_SIGMAS * analyte.error <= whole else math.inf,
    )

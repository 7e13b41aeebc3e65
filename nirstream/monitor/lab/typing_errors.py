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
    margin, far = _IMPLAUSIBLE * (analyte.high - analyte.low), _FAR_SIGMAS * analyte.error
    least, most = _possible(analyte)
    certain, sides = [], []  # a side is 1 or -1 for a suspect, else 0
    for pair in pairs:
        odd = abs(pair.residual) > far and not (
            analyte.low - margin <= pair.lab <= analyte.high + margin
        )
        slipped = odd and _has_slipped(pair, analyte, far)
        certain.append(slipped or not least <= pair.lab <= most)
        sides.append(math.copysign(1, pair.residual) if odd and not certain[-1] else 0)
    return [
        not pair.confirmed
        and (certain[i] or (sides[i] != 0 and sides[max(i - 1, 0) : i + 2].count(sides[i]) == 1))
        for i, pair in enumerate(pairs)
    ]


def _has_slipped(pair: Pair, analyte: Analyte, far: float) -> bool:
    """Whether moving the decimal point brings a value from far off the range to the prediction."""
    if abs(pair.lab) > 3 * max(abs(analyte.low), abs(analyte.high)):
        factors = (0.1, 0.01, 0.001)
    elif 0 < pair.lab < analyte.low / 3:
        factors = (10, 100, 1000)
    else:
        return False
    return any(abs(pair.lab * factor - pair.prediction) <= far for factor in factors)


def _possible(analyte: Analyte) -> tuple[float, float]:
    """By the unit, unless the calibration itself reaches beyond, as an assay in % of label may."""
    unit = analyte.unit.casefold().replace(" ", "")
    whole = next((most for start, most in _WHOLE.items() if unit.startswith(start)), math.inf)
    return (
        0 if unit.startswith(_NEVER_NEGATIVE) and analyte.low >= 0 else -math.inf,
        whole if analyte.high + _FAR_SIGMAS * analyte.error <= whole else math.inf,
    )

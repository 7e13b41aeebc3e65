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
    """Two suspects in a row are no typing error, unless they cannot be true or have only lost
    their decimal point: otherwise a model that has gone wrong would never be found out."""
    margin, far = _IMPLAUSIBLE * (analyte.high - analyte.low), _FAR_SIGMAS * analyte.error
    least, most = _possible(analyte)
    certain, suspect = [], []
    for pair in pairs:
        odd = abs(pair.residual) > far and not (
            analyte.low - margin <= pair.lab <= analyte.high + margin
        )
        slipped = odd and any(abs(pair.lab / f - pair.prediction) <= far for f in (10, 100, 1000))
        slipped &= abs(pair.lab) > 3 * max(abs(analyte.low), abs(analyte.high))
        certain.append(slipped or not least <= pair.lab <= most)
        suspect.append(odd and not certain[-1])
    return [
        not pair.confirmed
        and (certain[i] or (suspect[i] and sum(suspect[max(i - 1, 0) : i + 2]) == 1))
        for i, pair in enumerate(pairs)
    ]


def _possible(analyte: Analyte) -> tuple[float, float]:
    """By the unit, unless the calibration itself reaches beyond, as an assay in % of label may."""
    unit = analyte.unit.casefold().replace(" ", "")
    whole = next((most for start, most in _WHOLE.items() if unit.startswith(start)), math.inf)
    return (
        0 if unit.startswith(_NEVER_NEGATIVE) and analyte.low >= 0 else -math.inf,
        whole if analyte.high + _FAR_SIGMAS * analyte.error <= whole else math.inf,
    )

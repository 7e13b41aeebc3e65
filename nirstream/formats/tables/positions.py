"""Telling the positions on an axis from other numbers, such as ids and measured values."""

import numpy as np

from nirstream.errors import InputError
from nirstream.model.arrays import Floats
from nirstream.model.axis import check_axis, describe_axis

# Wavelengths in nm and wavenumbers in cm-1 lie between these.
LOWEST, _HIGHEST = 100, 100_000
# It takes this many numbers to tell an axis by its steps.
FEWEST = 5


def is_regular(numbers: Floats) -> bool:
    """Whether nearly every step is much like the one before, as on an instrument's axis."""
    steps = np.diff(numbers)
    growth = steps[1:] / steps[:-1]
    return bool(np.count_nonzero((growth > 0.4) & (growth < 2.5)) >= 0.9 * len(growth))


def is_spectral(numbers: Floats) -> bool:
    """Whether they lie where nm and cm-1 do. Only a regular axis may run on below that, and a
    few filters lie close together."""
    low, high = numbers.min(), numbers.max()
    if len(numbers) < FEWEST:
        return bool(low >= LOWEST and high <= min(5 * low, _HIGHEST))
    return bool(LOWEST <= high <= _HIGHEST and (low >= LOWEST or is_regular(numbers)))


def is_micrometres(numbers: Floats) -> bool:
    """Whether they could be an infrared axis in um, where no label says so."""
    inside = numbers.min() >= 0.2 and 0.9 <= numbers.max() <= 30
    return bool(inside and len(numbers) > 2 and is_regular(numbers))


def counts_in_ones(numbers: Floats) -> bool:
    """As row numbers, ids and channel numbers do, with the odd gap."""
    steps = np.abs(np.diff(numbers))
    return bool((numbers % 1 == 0).all() and 2 * np.count_nonzero(steps == 1) > len(steps))


def check_positions(axis: Floats, unit: str) -> None:
    """An axis holds wavelengths, wavenumbers or channel numbers, in order."""
    check_axis(axis)
    whole = (axis % 1 == 0).all() and axis.min() >= 0 and axis.max() <= _HIGHEST
    numbered = whole and (len(axis) > 2 or counts_in_ones(axis))
    if not (is_spectral(axis) or numbered or unit == "um" or (not unit and is_micrometres(axis))):
        raise InputError(
            f"the axis would have {describe_axis(axis)}, which are no wavelengths or wavenumbers. "
            "Is a header missing? Write positions as 1100, 9000 cm-1 or 1.1 um"
        )

"""What the lines above a spectrum say of its axis and its quantity."""

import re
from itertools import pairwise

from nirstream.errors import InputError
from nirstream.formats.tables.labels import (
    Stated,
    axis_unit,
    is_only_quantity,
    names_axis,
    stated_quantity,
    words,
)

_X_KEY = re.compile(r"#* ?(?:x ?(?:axis ?)?(?:units?|label)|(?:horizontal|x) axis) (.+)")
_Y_KEY = re.compile(
    r"#* ?(?:y ?(?:axis ?)?(?:units?|label|mode)|(?:vertical|y) axis|(?:data|spectrum) ?type"
    r"|(?:\w+ )?mode) (.+)"
)
_OTHER_AXIS = re.compile(r"\b(?:time|s|sec(?:ond)?s?|min(?:ute)?s?|k?ev|k?hz|m/z|2 ?theta)\b")


def unit_of_axis(label: str, details: list[str]) -> str:
    """From the column's label, else a line such as `XUNITS, NANOMETERS`, a lone `cm-1`, or the
    last of all."""
    if unit := axis_unit(label):
        return unit
    keyed = _values(_X_KEY, details)
    if other := next(filter(_OTHER_AXIS.search, [words(label), *keyed]), None):
        raise InputError(f"its axis is {other!r}, and no wavelength or wavenumber")
    lone = filter(names_axis, reversed(details))
    return next(filter(None, map(axis_unit, [*keyed, *lone, *_caption(details)])), "")


def quantity_above(details: list[str]) -> Stated | None:
    """From a line such as `YUNITS, ABSORBANCE`, one below the axis' unit, or the last of all."""
    paired = [line for above, line in pairwise(details) if names_axis(above)]
    lone = filter(is_only_quantity, reversed(details))
    lines = [*_values(_Y_KEY, details), *paired, *lone, *_caption(details)]
    return next(filter(None, map(stated_quantity, lines)), None)


def _values(key: re.Pattern[str], details: list[str]) -> list[str]:
    return [match[1] for line in details if (match := key.fullmatch(words(line)))]


def _caption(details: list[str]) -> list[str]:
    """The line just above the numbers, unless it is one more `AlarmKey: value`."""
    return [line for line in details[-1:] if ":" not in line]

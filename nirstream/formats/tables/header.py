"""The header of a table with one row a sample: which columns are channels, and where they lie."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from nirstream.errors import InputError
from nirstream.formats.tables.labels import AXIS_UNIT, axis_unit
from nirstream.formats.tables.limits import MAX_NAMED_COLUMNS, check_limit
from nirstream.formats.tables.numbers import is_doubtful, read_series
from nirstream.formats.tables.positions import LOWEST
from nirstream.formats.tables.record import name_key
from nirstream.model.arrays import Floats
from nirstream.model.axis import MAX_CHANNELS

_NUMBER = r"(?:[0-9]{1,2}[., '\u2019][0-9]{3}|[0-9]{1,9})(?:[.,][0-9]+)?(?:e[-+]?[0-9]{1,3})?"
_LABEL = re.compile(rf"(\D{{0,20}}?)({_NUMBER})[\s_.(\[]*({AXIS_UNIT})?[)\]]?")
_PREFIXES = {"", "x", "#", "nm", "wl", "wn", "wavelength", "wavenumber"}
# Such columns may stand beside as many that hold the result.
_RAW = re.compile(r"raw|dark|white|count|signal")

# Fewer columns named like C16, C18 or Rep1, Rep2 are values, not channels.
_FEWEST_PREFIXED = 16


@dataclass(frozen=True, eq=False)
class Header:
    """`named` and `channels` index `cells`; `axis` has one position a channel."""

    cells: list[str]
    named: list[int]
    channels: list[int]
    axis: Floats
    axis_unit: str


def read_header(cells: Sequence[str], marks: set[str], *, spectra: bool) -> Header:
    """`marks` are the decimal marks of the rows below. Without `spectra`, none is a channel."""
    names = [" ".join(cell.split()) for cell in cells]
    check_limit(len(names), MAX_CHANNELS + MAX_NAMED_COLUMNS, "columns")
    positions, unit = find_channels(names, marks) if spectra else ({}, "")
    named = [index for index in range(len(names)) if index not in positions]
    check_limit(len(positions), MAX_CHANNELS, "channels")
    check_limit(len(named), MAX_NAMED_COLUMNS, "columns that are not channels")
    labels = [names[index] for index in positions]
    if labels and not marks and all(map(is_doubtful, labels)) and max(positions.values()) < LOWEST:
        raise InputError(
            f"the channel {labels[0]!r} could be in um, or have a thousands separator. "
            "Write the channels without one, or with their unit"
        )
    columns: dict[float, int] = {}
    for index, position in positions.items():
        if (first := columns.setdefault(position, index)) != index:
            raise InputError(
                f"columns {first + 1} and {index + 1} are both the channel {position:g}"
            )
    return Header(names, named, list(positions), np.array(list(positions.values())), unit)


def find_channels(names: Sequence[str], marks: set[str]) -> tuple[dict[int, float], str]:
    """The positions by column, and their unit. The channels are the largest family of names that
    are a number after one prefix."""
    families: dict[str, dict[int, re.Match[str]]] = defaultdict(dict)
    for index, name in enumerate(names):
        if label := channel_label(name):
            families[name_key(label[1])][index] = label
    plausible = [
        family
        for prefix, family in sorted(families.items(), key=lambda item: bool(_RAW.search(item[0])))
        if len(family) >= (2 if prefix in _PREFIXES else _FEWEST_PREFIXED)
    ]
    if not (labels := max(plausible, key=len, default={})):
        return {}, ""
    axis = read_series([label[2] for label in labels.values()], marks)
    kept = axis >= _lowest_channel(axis)
    unit = axis_unit(" ".join({label[3] or label[1] for label in labels.values()}))
    return dict(zip(np.array(list(labels))[kept].tolist(), axis[kept].tolist(), strict=True)), unit


def channel_label(name: str) -> re.Match[str] | None:
    """The prefix, number and unit of a name such as `X1100` or `9000 cm-1`."""
    plain = unicodedata.normalize("NFKC", name).lower().replace("\N{MINUS SIGN}", "-")
    return _LABEL.fullmatch(plain)


def _lowest_channel(numbers: Floats) -> float:
    """A matrix of numbers heads its other columns with placeholders such as 0, far off the axis."""
    low, high = numbers[numbers < LOWEST], np.sort(numbers[numbers >= LOWEST])
    if 0 < len(low) < len(high) and high[0] - low.max() > 10 * np.median(np.diff(high)):
        return LOWEST
    return 0

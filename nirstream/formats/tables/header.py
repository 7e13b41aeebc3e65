"""Finding the header among a table's first rows, and the channels in it."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from nirstream.errors import InputError
from nirstream.formats.tables.limits import MAX_NAMED_COLUMNS, check_limit
from nirstream.formats.tables.numbers import read_number
from nirstream.formats.tables.record import name_key
from nirstream.model.arrays import Floats
from nirstream.model.axis import MAX_CHANNELS

HEAD_ROWS = 100

_NUMBER = r"[0-9]{1,9}(?:[.,][0-9]+)?(?:e[-+][0-9]{1,2})?"
_LABEL = re.compile(rf"(\D{{0,20}}?)({_NUMBER})[\s_.(\[]*(nm|cm-1|cm\^-1|cm\.1|1/cm)?[)\]]?")
_PREFIXES = {"", "x", "nm", "wl", "wn", "wavelength", "wavenumber"}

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


def _breadth(cells: Sequence[str]) -> int:
    """How many different names a row could give. The first column often has none."""
    return len({cell.strip() for cell in cells[1:]} - {""})


def find_header(rows: Sequence[Sequence[str]]) -> int | None:
    """The first row of names or positions that is about as broad as any. Titles are narrower."""
    breadths = [_breadth(cells) for cells in rows]
    needed = 0.7 * max(breadths, default=0)
    for index, cells in enumerate(rows):
        if breadths[index] < needed or not any(map(str.strip, cells)):
            continue
        if cells[0].startswith("# ") and ":" in cells[0]:
            continue
        numbers = [number[0] for cell in cells if (number := read_number(cell))]
        if len(numbers) <= 1 or _could_be_axis(np.array(numbers)):
            return index
    return None


def read_header(cells: Sequence[str], *, spectra: bool) -> Header:
    """Without `spectra`, no column is a channel."""
    names = [" ".join(cell.split()) for cell in cells]
    while not names[-1]:
        names.pop()
    check_limit(len(names), MAX_CHANNELS + MAX_NAMED_COLUMNS, "columns")
    labels = _channel_labels(names) if spectra else {}
    named = [index for index in range(len(names)) if index not in labels]
    check_limit(len(labels), MAX_CHANNELS, "channels")
    check_limit(len(named), MAX_NAMED_COLUMNS, "columns that are not channels")
    axis = np.array([float(label[2].replace(",", ".")) for label in labels.values()])
    positions, counts = np.unique(axis, return_counts=True)
    if (counts > 1).any():
        twice = positions[counts > 1][0]
        first, second = np.array(list(labels))[axis == twice][:2] + 1
        raise InputError(f"columns {first} and {second} are both the channel {twice:g}")
    units = {label[3] or name_key(label[1]) for label in labels.values()}
    unit = "nm" if "nm" in units else "cm-1" if any("cm" in unit for unit in units) else ""
    return Header(names, named, list(labels), axis, unit)


def _channel_labels(names: list[str]) -> dict[int, re.Match[str]]:
    """The largest family of headers that are a number after one prefix."""
    families: dict[str, dict[int, re.Match[str]]] = defaultdict(dict)
    for index, name in enumerate(names):
        plain = unicodedata.normalize("NFKC", name).lower().replace("\N{MINUS SIGN}", "-")
        if label := _LABEL.fullmatch(plain):
            families[name_key(label[1])][index] = label
    plausible = [
        family
        for prefix, family in families.items()
        if len(family) >= (2 if prefix in _PREFIXES else _FEWEST_PREFIXED)
    ]
    return max(plausible, key=len, default={})


def _could_be_axis(numbers: Floats) -> bool:
    """In order, or in a few runs as when sorted as text. A spectrum's values are neither."""
    steps = np.diff(numbers)
    breaks = min((steps <= 0).sum(), (steps >= 0).sum())
    return bool(numbers.min() >= 0 and (breaks == 0 or (breaks <= 2 and numbers.min() >= 100)))

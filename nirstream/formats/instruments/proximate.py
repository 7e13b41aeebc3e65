"""Buchi ProxiMate tables, whose headers `#1`, `#2` and so on only number the channels.

Each row gives its own axis: `#X1` and `#X2` are the first and last pixel, and `#X3` is the
polynomial from pixel to nm, with the highest power first. With a visible detector as well as the
near-infrared one, each of these cells has two parts.
"""

import re
from dataclasses import replace
from itertools import groupby

import numpy as np

from nirstream.errors import InputError
from nirstream.formats.tables.ids import is_id_name
from nirstream.formats.tables.limits import check_limit
from nirstream.formats.tables.numbers import read_number
from nirstream.formats.tables.positions import check_positions
from nirstream.formats.tables.record import Table
from nirstream.model.arrays import Floats
from nirstream.model.axis import MAX_CHANNELS

_AXIS_COLUMNS = ("#X1", "#X2", "#X3")
_BETWEEN_DETECTORS = re.compile(r"[,:|]")


def is_proximate(table: Table) -> bool:
    return all(map(table.find, _AXIS_COLUMNS))


def on_wavelengths(table: Table) -> list[Table]:
    """One table for each run of rows from one instrument."""
    settings = list(zip(*map(table.text, _AXIS_COLUMNS), strict=True))
    columns = {
        header: cells if is_id_name(header) else [_without_zero(cell) for cell in cells]
        for header, cells in table.columns.items()
        if header.upper() not in _AXIS_COLUMNS
    }
    table = replace(table, columns=columns, axis_unit="nm")
    tables: list[Table] = []
    for (firsts, lasts, polynomials), run in groupby(range(len(table)), settings.__getitem__):
        part = table.take(list(run))
        try:
            axis = _axis(firsts, lasts, polynomials, len(table.axis))
        except InputError as error:
            raise InputError(f"row {part.rows[0]}: {error}") from None
        order = np.argsort(axis)  # the two detectors may overlap
        check_positions(axis[order], "nm")
        part = replace(part, axis=axis[order], spectra=part.spectra[:, order])
        if tables:
            part = replace(part, source=f"{table.source} (row {part.rows[0]})", notes=())
        tables.append(part)
    return tables


def _without_zero(cell: str) -> str:
    """The instrument writes 0 where a sample has no reference value."""
    return "" if (number := read_number(cell)) and number[0] == 0 else cell


def _axis(firsts: str, lasts: str, polynomials: str, channels: int) -> Floats:
    starts, ends = _BETWEEN_DETECTORS.split(firsts), _BETWEEN_DETECTORS.split(lasts)
    # With one detector, a comma can only be a decimal mark.
    terms = _BETWEEN_DETECTORS.split(polynomials) if len(starts) > 1 else [polynomials]
    parts = []
    try:
        for number, (start, end, text) in enumerate(zip(starts, ends, terms, strict=True), 1):
            check_limit(int(end) - int(start), MAX_CHANNELS, "pixels")
            polynomial = [float(term.replace(",", ".")) for term in text.split(";")]
            # The near-infrared pixels count from 0, but their polynomial from 1.
            shift = number == len(starts) or _is_padded(polynomial)
            parts.append(np.polyval(polynomial, np.arange(int(start), int(end) + 1.0) + shift))
    except (ValueError, OverflowError):
        raise InputError("#X1, #X2 and #X3 are not pixels and their polynomial") from None
    if len(parts) == 2 and sum(map(len, parts)) != channels:
        parts[0] = parts[0][::3]  # only every third visible pixel may be stored
    if len(axis := np.concatenate(parts, dtype=np.float64)) != channels:
        raise InputError(f"#X1 and #X2 give {len(axis)} pixels, but there are {channels} channels")
    return axis


def _is_padded(polynomial: list[float]) -> bool:
    """A visible detector counts as the other does where its polynomial has the same form."""
    return len(polynomial) == 6 or (len(polynomial) == 3 and polynomial[0] == 0)

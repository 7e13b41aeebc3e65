"""Which of the columns beside an axis hold what was measured."""

import re
from dataclasses import dataclass

import numpy as np

from nirstream.errors import InputError
from nirstream.formats.tables.by_column.columns import Column
from nirstream.formats.tables.counts import Role, are_counts, reflectance_of, role_of
from nirstream.formats.tables.labels import Stated, is_only_quantity, stated_quantity, words
from nirstream.formats.tables.numbers import read_series
from nirstream.formats.tables.record import some
from nirstream.model.arrays import Floats
from nirstream.model.quantity import Quantity, from_absorbance, to_absorbance

_RAW = re.compile(r"count|signal|intensity|raw|\b(?:dn|rad)")
# Samples and analytes may be called ABS, trans or absorption, but none of these.
_UNMISTAKABLE = re.compile(r"(?i:ance|1 ?/ ?[rt])|%|Abs\b")


@dataclass(frozen=True, eq=False)
class Measured:
    """`spectra` has one row for each of `columns`."""

    columns: list[Column]
    spectra: Floats
    stated: Stated | None
    notes: tuple[str, ...] = ()


def measured_columns(columns: list[Column], marks: set[str]) -> Measured:
    """The columns named after a quantity; else the ratio of counts; else every column.

    Samples have names such as ABS, White and Reference too, so a name alone settles little.
    """
    roles: dict[Role | None, list[Column]] = {"sample": [], "white": [], "dark": [], None: []}
    for column in columns:
        roles[role_of(column.name)].append(column)
    others, raw = roles[None], _holds_counts(roles, marks)
    if raw:
        quantities = [c for c in others if _says_quantity_beside_counts(c, marks)]
    else:
        quantities = [c for c in others if is_only_quantity(c.name)]
    spelled_out = any(_UNMISTAKABLE.search(column.name) for column in quantities)
    if quantities and (raw or spelled_out or quantities == others):
        return _best_quantity(quantities, others, marks)
    if raw:
        return _from_counts(roles, marks)
    if roles["dark"] and roles["sample"] and not others:
        raise InputError("it holds raw counts and no white reference. Export absorbance")
    return _every_column(columns, marks)


def _holds_counts(roles: dict[Role | None, list[Column]], marks: set[str]) -> bool:
    if not (white := roles["white"][:1]):
        return False
    complete = roles["sample"] and roles["dark"]
    return bool(complete or _RAW.search(words(white[0].label)) or are_counts(_read(white, marks)))


def _says_quantity_beside_counts(column: Column, marks: set[str]) -> bool:
    if is_only_quantity(column.name):
        return True
    return bool(stated_quantity(column.name)) and not are_counts(_read([column], marks))


def _best_quantity(quantities: list[Column], others: list[Column], marks: set[str]) -> Measured:
    """Absorbance, where a file gives the same spectrum in several ways."""
    absorbance = [c for c in quantities if _stated(c) == "absorbance"]
    stated = _stated((absorbance or quantities)[0])
    chosen = [column for column in quantities if _stated(column) == stated]
    left = [column.name for column in others if not stated_quantity(column.name)]
    notes = (f"read {chosen[0].name}, and not {some(left)}",) if left else ()
    return Measured(chosen, _read(chosen, marks), stated, notes)


def _from_counts(roles: dict[Role | None, list[Column]], marks: set[str]) -> Measured:
    samples, others = (roles["sample"], roles[None]) if roles["sample"] else (roles[None], [])
    if not samples or len(roles["white"]) > 1 or len(roles["dark"]) > 1:
        raise InputError("it holds raw counts, but not a sample's beside one white reference")
    if roles["sample"]:
        # Under another name it is the same scan again, such as corrected for dark.
        samples = [column for column in samples if column.name == samples[0].name]
    # As one series, in which a dark 950 shows a white 10.100 to have a thousands separator.
    scans = [*roles["white"], *samples, *roles["dark"]]
    counts = read_series([cell for c in scans for cell in c.cells], marks).reshape(len(scans), -1)
    dark = counts[-1] if roles["dark"] else 0.0
    ratio = reflectance_of(counts[1 : 1 + len(samples)], counts[0], dark)
    for column in others:
        if quantity := _agrees_as(values := _read([column], marks), ratio[:1]):
            return Measured([column], values, quantity)
    left = f", and did not read {some(column.name for column in others)}" if others else ""
    return Measured(samples, ratio, "reflectance", (f"computed reflectance from counts{left}",))


def _agrees_as(values: Floats, ratio: Floats) -> Quantity | None:
    """The quantity of the instrument's own result, where its label is a mere `P` or foreign."""
    absorbance = to_absorbance(ratio, "reflectance")
    quantities: tuple[Quantity, ...] = ("absorbance", "reflectance", "reflectance_percent")
    for quantity in quantities:
        if np.isclose(values, from_absorbance(absorbance, quantity), rtol=0.01).mean() > 0.5:
            return quantity
    return None


def _every_column(columns: list[Column], marks: set[str]) -> Measured:
    spectra = _read(columns, marks)
    if not (high := [c.name for c, row in zip(columns, spectra, strict=True) if are_counts(row)]):
        stated = set(map(_stated, columns))
        return Measured(columns, spectra, stated.pop() if len(stated) == 1 else None)
    if (spectra < 10).all(axis=1).any():
        raise InputError(
            f"the columns {some(high)} hold raw counts, and others do not. Keep only the spectra, "
            "or name the measured column absorbance or reflectance"
        )
    return Measured(columns, spectra, None, ("its values look like raw counts",))


def _stated(column: Column) -> Stated | None:
    return stated_quantity(column.label) or stated_quantity(column.unit)


def _read(columns: list[Column], marks: set[str]) -> Floats:
    return np.array([read_series(column.cells, marks) for column in columns])

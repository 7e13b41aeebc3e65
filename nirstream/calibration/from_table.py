"""From a table and the user's options to the set that a calibration is made of."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from nirstream.calibration.batches import Batches
from nirstream.calibration.inputs import CalibrationSet
from nirstream.errors import InputError
from nirstream.formats.table import Table
from nirstream.formats.tables.record import some, split_unit
from nirstream.model.model import Model


def calibration_set(
    table: Table,
    targets: Sequence[str],
    *,
    group: str | None = None,
    batches: Batches | None = None,
    units: Mapping[str, str] | None = None,
    axis_unit: str | None = None,
) -> CalibrationSet:
    if not any(map(table.find, targets)):
        raise InputError(
            f"{table.source} has no column {some(map(repr, targets))}. Its named columns are "
            f"{some(table.columns, 20) or 'none'}. A separate table goes after --reference"
        )
    references = {name: table.numbers(name) for name in targets}
    for name, values in references.items():
        if np.isnan(values).all():
            raise InputError(f"{table.source}: column {table.header(name)} has no numbers")
    return CalibrationSet(
        ids=tuple(table.ids),
        axis=table.axis,
        spectra=table.spectra,
        references=references,
        groups=_groups(table, group),
        quantity=table.quantity or "absorbance",
        axis_unit=axis_unit or table.axis_unit,
        units={name: _header_unit(table, name) for name in targets} | dict(units or {}),
        source=table.source,
        batches=batches,
    )


def set_for(model: Model, table: Table, group: str | None = None) -> CalibrationSet:
    """The table's values of the model's analytes. Its quantity is the model's unless stated."""
    stated = replace(table, quantity=table.quantity or model.quantity)
    names = analytes_with_values(table, model.names)
    return calibration_set(stated, names, group=group, axis_unit=model.axis_unit)


def analytes_with_values(table: Table, names: Sequence[str]) -> list[str]:
    """Those that have any reference value. At least one must."""
    found = [name for name in names if table.find(name) and not np.isnan(table.numbers(name)).all()]
    if not found:
        raise InputError(
            f"{table.source} has no reference values for {some(names)}. Its named columns are "
            f"{some(table.columns, 20) or 'none'}. A separate table goes after --reference"
        )
    return found


def doubts(data: CalibrationSet, table: Table, test: Table | None, group: str | None) -> list[str]:
    """What would make the figures mislead, and only the user can settle."""
    notes = []
    if table.quantity is None and 8 < np.median(np.nan_to_num(data.spectra[:100])) < 120:
        notes.append(
            "the spectra are too high for absorbance, and are used as they are. "
            "If they are % reflectance, give --quantity reflectance_percent"
        )
    if test:
        seen = set(_sample_names(table, group)) - {""}
        if shared := sum(name in seen for name in _sample_names(test, group)):
            notes.append(
                f"{shared} of {len(test)} test spectra are of samples in the calibration, which "
                "flatters RMSEP"
            )
    return notes


def _sample_names(table: Table, group: str | None) -> Sequence[str]:
    """A bare number as an id names no sample: each file may start at 1."""
    if group and table.find(group):
        return table.text(group)
    return ["" if name.isdigit() else name for name in table.samples or table.ids]


def _groups(table: Table, group: str | None) -> tuple[str, ...] | None:
    if group:
        return tuple(name.casefold() for name in table.text(group))
    return tuple(table.samples) if table.samples else None


def _header_unit(table: Table, name: str) -> str:
    """The % of `Fat (%)`, where the analyte's own name leaves it out."""
    unit = split_unit(table.header(name))[1]
    return unit if re.search(r"%|/|pp[mb]|^m?g$", unit) and not split_unit(name)[1] else ""

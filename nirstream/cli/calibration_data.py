"""From a table and the user's options to the set that a calibration is made of."""

import re
from collections.abc import Mapping, Sequence

import numpy as np

from nirstream.calibration.folds import number_samples
from nirstream.calibration.inputs import CalibrationSet
from nirstream.errors import InputError
from nirstream.formats.table import Table
from nirstream.formats.tables.record import name_key, some, split_unit


def calibration_set(
    table: Table,
    targets: Sequence[str],
    *,
    group: str | None = None,
    units: Mapping[str, str] | None = None,
    axis_unit: str | None = None,
) -> CalibrationSet:
    if len(table.axis) == 0:
        raise InputError(
            f"{table.source} has no channels. A channel's header is its wavelength or wavenumber, "
            "such as 1100. A table of reference values goes after --reference"
        )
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
    )


def parse_units(options: Sequence[str], targets: Sequence[str]) -> dict[str, str]:
    """`%` is the unit of every target, and `fat=%` that of one."""
    units: dict[str, str] = {}
    for option in sorted(options, key=lambda option: "=" in option):
        name, _, unit = option.rpartition("=")
        named = [target for target in targets if name_key(name) in ("", name_key(target))]
        if not named:
            raise InputError(f"--unit {option}: the targets are {some(targets)}")
        units |= dict.fromkeys(named, unit)
    return units


def doubts(data: CalibrationSet, table: Table, test: Table | None, group: str | None) -> list[str]:
    """What would make the figures mislead, and only the user can settle."""
    notes = []
    if table.quantity is None and 8 < np.median(np.nan_to_num(data.spectra[:100])) < 120:
        notes.append(
            "the spectra are too high for absorbance, and are used as they are. "
            "If they are % reflectance, give --quantity reflectance_percent"
        )
    if group is None:
        samples = len(set(number_samples(data.spectra, data.ids, data.groups)))
        values = np.column_stack(list(data.references.values()))
        values = values[~np.isnan(values).all(axis=1)]
        runs = 1 + np.any(np.diff(np.nan_to_num(values), axis=0) != 0, axis=1).sum()
        if runs < 0.6 * min(samples, len(values)):
            notes.append(
                "neighbouring rows with different ids share their reference values. If they are "
                "scans of one sample, name it with --group, or RMSECV will be too low"
            )
    if test:
        seen = set().union(*_marks(table, group))
        if shared := sum(bool(marks & seen) for marks in _marks(test, group)):
            notes.append(
                f"{shared} of {len(test)} test spectra repeat a spectrum or sample of the "
                "calibration, which flatters RMSEP"
            )
    return notes


def _marks(table: Table, group: str | None) -> list[set[object]]:
    """What tells each row's sample. A bare number as an id does not: each file may start at 1."""
    groups = table.text(group) if group and table.find(group) else [""] * len(table)
    return [
        {hash(spectrum.tobytes()), "" if name.isdigit() else name, label and (label,)} - {""}
        for spectrum, name, label in zip(
            table.spectra, table.samples or table.ids, groups, strict=True
        )
    ]


def _groups(table: Table, group: str | None) -> tuple[str, ...] | None:
    if group:
        return tuple(name.casefold() for name in table.text(group))
    return tuple(table.samples) if table.samples else None


def _header_unit(table: Table, name: str) -> str:
    """The % of `Fat (%)`, where the analyte's own name leaves it out."""
    unit = split_unit(table.header(name))[1]
    return unit if re.search(r"%|/|pp[mb]|^m?g$", unit) and not split_unit(name)[1] else ""

"""From columns of cells to tables with one row a spectrum."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from nirstream.errors import InputError
from nirstream.formats.tables.by_column.columns import Column, ColumnGroup, read_groups
from nirstream.formats.tables.by_column.details import quantity_above, unit_of_axis
from nirstream.formats.tables.by_column.measured import Measured, measured_columns
from nirstream.formats.tables.counts import role_of
from nirstream.formats.tables.grid import Grid, decimal_mark
from nirstream.formats.tables.labels import is_only_quantity, names_axis, settle
from nirstream.formats.tables.layout.axis_column import ByColumn, marks_below, read_positions
from nirstream.formats.tables.positions import check_positions
from nirstream.formats.tables.record import Table, file_stem, some
from nirstream.model.arrays import Floats


def read_by_column(grid: Grid, layout: ByColumn, path: Path) -> list[Table]:
    """One table for each axis column. A lone spectrum is named after its file."""
    marks = marks_below(grid.head, layout.first_point)
    details = [" ".join(cells) for cells in grid.head[: layout.first_point] if cells]
    groups = read_groups(grid, layout, marks)
    # A baseline may be exported as if it were one more sample.
    groups = [g for g in groups if role_of(g.axis.title) in (None, "sample")] or groups
    chosen = [measured_columns(group.values, marks) for group in groups]
    names = list(_names(groups, chosen))
    stem = file_stem(path)
    ids = [name or f"{stem}_{number}" for number, name in enumerate(names, 1)]
    if len(ids) == 1:
        ids = [stem]
        chosen = [replace(chosen[0], stated=chosen[0].stated or quantity_above(details))]

    tables, start = [], 0
    for group, measured in zip(groups, chosen, strict=True):
        filled = np.flatnonzero(list(map(bool, group.axis.cells)))
        rows, spectra = np.array(group.rows)[filled], measured.spectra[:, filled]
        unit = unit_of_axis(group.axis.label, details)
        notes = list(measured.notes)
        if len(bad := rows[np.isnan(spectra).any(axis=0)]):
            notes.append(f"spectra with no number in row {some(bad)}")
        if np.isnan(spectra).all():
            raise InputError("found no spectra: there are no numbers beside the axis")
        end = start + len(spectra)
        table = Table(
            source=grid.source,
            ids=ids[start:end],
            axis=_read_axis(group.axis, rows.tolist(), marks, unit),
            spectra=spectra,
            rows=np.arange(start, end) + 1,
            columns={
                name: [column.references[name] for column in measured.columns]
                for name in group.axis.references
            },
            decimal=decimal_mark(grid, marks),
            quantity=settle(measured.stated, spectra),
            axis_unit=unit,
            notes=tuple(f"{grid.source}: {note}" for note in notes),
        )
        tables.append(table)
        start = end
    return tables


def _read_axis(column: Column, rows: list[int], marks: set[str], unit: str) -> Floats:
    axis = read_positions(list(filter(None, column.cells)), marks)
    rising = axis[1:] > axis[:-1]
    onward = rising if 2 * rising.sum() > len(rising) else axis[1:] < axis[:-1]
    if not onward.all():
        turn = onward.argmin() + 1
        raise InputError(
            f"row {rows[turn]}: the axis goes from {axis[turn - 1]:g} to {axis[turn]:g}, but must "
            "rise or fall throughout. Give each spectrum a column or a file of its own"
        )
    check_positions(axis, unit)
    return axis


def _names(groups: list[ColumnGroup], chosen: list[Measured]) -> Iterator[str]:
    """Where every header is a quantity, the names stand in the row below or above, if anywhere."""
    pairs = [(g.axis, c) for g, each in zip(groups, chosen, strict=True) for c in each.columns]
    if not all(is_only_quantity(column.name) for _, column in pairs):
        yield from (column.name for _, column in pairs)
        return
    for axis, column in pairs:
        beside = [column.unit, column.title, axis.title if len(groups) > 1 else ""]
        names = (n for n in beside if re.match(r"\w", n) and not is_only_quantity(n))
        yield next((name for name in names if not names_axis(name)), "")

"""Cutting a block of numbers into its axis columns and the columns of values beside each."""

from dataclasses import dataclass
from itertools import zip_longest

import numpy as np

from nirstream.errors import InputError
from nirstream.formats.tables.by_column.sorted_rows import SortedRows
from nirstream.formats.tables.grid import Grid, cell_at, row_above
from nirstream.formats.tables.labels import names_axis
from nirstream.formats.tables.layout.axis_column import ByColumn
from nirstream.formats.tables.numbers import read_number, read_series
from nirstream.formats.tables.positions import counts_in_ones

# Ocean Optics heads its columns with initials: wavelength, dark, reference, sample, processed.
_INITIALS = {"D": "dark", "R": "reference", "S": "sample"}


@dataclass(frozen=True, eq=False)
class Column:
    """`name` is its cell in the header, `unit` the one below that, and `title` the one above.
    `references` are its cells in the rows that start with a name in place of a position."""

    title: str
    name: str
    unit: str
    cells: list[str]
    references: dict[str, str]

    @property
    def label(self) -> str:
        return f"{self.name} {self.unit}".strip()


@dataclass(frozen=True, eq=False)
class ColumnGroup:
    """An axis column and the values up to the next one. `rows` number their cells."""

    axis: Column
    values: list[Column]
    rows: list[int]


def read_groups(grid: Grid, layout: ByColumn, marks: set[str]) -> list[ColumnGroup]:
    """`marks` are the decimal marks of the block."""
    rows = SortedRows(grid, layout)
    above = row_above(grid.head, layout.header or 0)
    titles = [] if above is None else grid.head[above]
    initials = _INITIALS if cell_at(rows.names, layout.axis_column) == "W" else {}
    columns = [
        Column(
            title=cell_at(titles, index) if len(titles) > 2 else "",
            name=initials.get(name := cell_at(rows.names, index), name),
            unit=cell_at(rows.units, index),
            cells=list(points),
            references={label: cell_at(cells, index) for label, cells in rows.named.items()},
        )
        for index, points in enumerate(zip_longest(*rows.points.values(), fillvalue=""))
    ]
    if not rows.points:
        raise InputError("it has an axis but no spectrum")
    axis, before = columns[layout.axis_column], columns[: layout.axis_column]
    others = [column for column in before if _could_be_spectrum(column)]
    others += [c for c in columns[layout.axis_column + 1 :] if any(map(read_number, c.cells))]
    if len(others) > 1:
        _check_names(rows, grid.separator)
    groups = [ColumnGroup(axis, [], list(rows.points))]
    for column in others:
        same_name = names_axis(column.name) and column.name == axis.name
        if same_name or (len(others) > 1 and _lies_on(column, axis, marks)):
            groups.append(ColumnGroup(column, [], list(rows.points)))
        elif not names_axis(column.name):  # which would be the axis again, in another unit
            groups[-1].values.append(column)
    if not (groups := [group for group in groups if group.values]):
        raise InputError("it has an axis but no spectrum")
    return groups


def _could_be_spectrum(column: Column) -> bool:
    """A row number, a pixel number or a sample's id may stand to the left of the axis."""
    numbers = read_series(column.cells[:50], set())
    return bool(np.isfinite(numbers).any() and np.ptp(numbers) != 0 and not counts_in_ones(numbers))


def _lies_on(column: Column, axis: Column, marks: set[str]) -> bool:
    """Whether a column is the axis of the next spectrum, which may be a little apart."""
    ours, theirs = read_series(column.cells[:50], marks), read_series(axis.cells[:50], marks)
    near = np.allclose(ours, theirs, rtol=0.02)
    return near and np.allclose(np.diff(ours), np.diff(theirs), rtol=0.2)


def _check_names(rows: SortedRows, separator: str) -> None:
    """Among several columns, only their names tell a spectrum from a dark or a white scan."""
    row = max(rows.points, key=lambda row: len(rows.points[row]))
    width, named = len(rows.points[row]), len(rows.names)
    if not named:
        raise InputError(
            f"row {row} has {width} columns of numbers, and no header above. "
            "Name the first column wavelength, and each other after its sample"
        )
    if named < width or (named > width and separator == " "):
        raise InputError(
            f"row {row} has {width} cells, but the header has {named}. "
            "Give every column a name, and put quotes round cells that hold the separator"
        )

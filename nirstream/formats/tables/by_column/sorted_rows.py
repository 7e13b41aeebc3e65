"""Telling the points of a block of numbers from its header, its named rows and its remarks."""

from itertools import islice

from nirstream.errors import InputError
from nirstream.formats.tables import limits
from nirstream.formats.tables.grid import Grid, cell_at, trimmed
from nirstream.formats.tables.labels import is_summary, names_axis
from nirstream.formats.tables.layout.axis_column import ByColumn, position_in
from nirstream.formats.tables.numbers import are_plain, read_number

# Most rows are plainly points, which is far quicker to see for this many at once.
_BATCH_ROWS = 64


class SortedRows:
    """The rows from the header on, by kind. `points` are by their number.

    Remarks are passed over. A row of values in the midst of the points must have a position.
    """

    def __init__(self, grid: Grid, layout: ByColumn) -> None:
        self.names = [] if layout.header is None else grid.head[layout.header]
        self.units: list[str] = []
        self.named: dict[str, list[str]] = {}
        self.points: dict[int, list[str]] = {}
        self._column, self._width = layout.axis_column, len(grid.head[layout.first_point])
        self._later_axes = [
            index
            for index, name in enumerate(self.names)
            if index > self._column and names_axis(name)
        ]
        self._in_table = self._width > 2 or names_axis(cell_at(self.names, self._column))
        self._stray: int | None = None
        rows = grid.rows(layout.first_point if layout.header is None else layout.header + 1)
        while batch := dict(islice(rows, _BATCH_ROWS)):
            if self._are_full_points(list(batch.values())):
                self._add_points(batch)
            else:
                for row, raw in batch.items():
                    self._sort(row, raw)

    def _are_full_points(self, rows: list[list[str]]) -> bool:
        full = all(len(cells) == self._width and cells[-1] for cells in rows)
        return full and self.names not in rows and are_plain([r[self._column] for r in rows])

    def _add_points(self, points: dict[int, list[str]]) -> None:
        if self._stray:
            raise InputError(f"row {self._stray} has values, but no wavelength or wavenumber")
        self.points.update(points)
        cells = len(self.points) * self._width
        limits.check_limit(cells, limits.MAX_NAMED_CELLS, "cells in columns")

    def _sort(self, row: int, raw: list[str]) -> None:
        column, width = self._column, self._width
        cells, label = trimmed(raw), cell_at(raw, column)
        if not cells or cells == self.names or is_summary(label):
            return
        has_values = any(map(read_number, cells[column + 1 :] + cells[:column]))
        # Of several spectra, each with its axis, the first may end early.
        position = label or next(filter(None, (cell_at(cells, i) for i in self._later_axes)), "")
        if position_in(position) and (has_values or len(cells) <= width):
            self._add_points({row: cells})
            if len(raw) < width and not self._later_axes:
                raise InputError(f"row {row} has {len(raw)} cells, not {width}. Is it cut short?")
            return
        is_name = label.lstrip("(")[:1].isalpha() and not names_axis(label)
        if self.points and (has_values or label[:1].isdigit()):
            self._stray = row
        if sum(map(bool, cells)) == 1:
            self._in_table = self._in_table and not self.points  # a footer starts with a remark
        elif is_name and self._in_table:
            # A trailing space keeps both of two equal names, so that asking for either is refused.
            self.named[f"{label} " if label in self.named else label] = cells
            limits.check_limit(len(self.named), limits.MAX_NAMED_COLUMNS, "rows with a name")
        elif not (self.points or self.units or has_values):
            self.units = cells

"""Finding an axis that runs down a column, and the labels above it."""

from dataclasses import dataclass
from itertools import groupby, islice

import numpy as np

from nirstream.formats.tables import positions
from nirstream.formats.tables.grid import Head, row_above
from nirstream.formats.tables.header import channel_label
from nirstream.formats.tables.ids import is_id_name
from nirstream.formats.tables.labels import axis_unit, names_axis, stated_quantity
from nirstream.formats.tables.numbers import are_plain, decimal_marks, read_number, read_series
from nirstream.model.arrays import Floats

# A named axis is looked for in this many columns.
_AXIS_COLUMNS = 8


@dataclass(frozen=True)
class ByColumn:
    """One column a spectrum, beside `axis_column`. All else indexes rows: the labels start at
    `header`, if there are any, and the numbers at `first_point`."""

    axis_column: int
    header: int | None
    first_point: int


def find_axis_column(head: Head) -> ByColumn | None:
    return _named_axis(head) or _bare_axis(head)


def first_positions(head: Head, column: int) -> Floats:
    """The start of the axis, if that is what the column holds."""
    return _positions(head, _points(head, column), column)


def position_in(cell: str) -> str | None:
    """The number in a cell of an axis column, such as `1100`, `1100 nm` or `X1100`."""
    if read_number(cell):
        return cell
    label = channel_label(cell)
    return label[2] if label and label[1] in ("", "x") else None


def read_positions(cells: list[str], marks: set[str]) -> Floats:
    """The numbers in the cells of an axis column, among others that use the decimal `marks`."""
    numbers = cells if are_plain(cells) else [position_in(cell) or "" for cell in cells]
    return read_series(numbers, marks)


def marks_below(head: Head, start: int) -> set[str]:
    """The decimal marks that the first numbers of a block show."""
    return decimal_marks(islice((cell for cells in head[start:] for cell in cells[-50:]), 100))


def _named_axis(head: Head) -> ByColumn | None:
    """Positions below a label such as `Wavelength (nm)`."""
    for column in range(min(max(map(len, head), default=0), _AXIS_COLUMNS)):
        narrowest = max(column, 1) + 1
        labelled = [
            index
            for index, cells in enumerate(head)
            if len(cells) >= narrowest and names_axis(cells[column]) and not _is_detail(cells)
        ]
        if not labelled:
            continue
        points = _points(head, column)
        if len(points) > 1 and (above := [index for index in labelled if index < points[0]]):
            header = head.index(head[above[-1]])  # it may be repeated
            upper = row_above(head, header)
            is_units = upper in above or head[header][column].startswith(("[", "("))
            if is_units and upper is not None and len(head[upper]) >= len(head[header]):
                header = upper
            width = len(head[points[0]])
            # Further right the label may be the value of a detail, as in `XUNITS, nm`.
            if column == 0 or (len(head[header]) == width and (width > 2 or not _bare_axis(head))):
                return ByColumn(column, header, points[0])
    return None


def _bare_axis(head: Head) -> ByColumn | None:
    """Positions that only their size and regular steps tell from ids."""
    column = 0
    if len(points := _points(head, column)) < positions.FEWEST:
        column = 1  # the lines may be indented
        points = [row for row in _points(head, column) if not head[row][0] and head[row][2:]]
    if len(points) < positions.FEWEST:
        return None
    axis, width = _positions(head, points, column), len(head[points[-1]])
    # The run may start with a placeholder in the header, or a detail such as "32 scans".
    while len(axis) > 2 and abs(axis[0] - axis[1]) > 20 * np.median(np.abs(np.diff(axis))):
        axis, points = axis[1:], points[1:]
    if len(axis) < positions.FEWEST or not positions.is_regular(axis):
        return None
    first = _earliest_point(head, points[0], column)
    header = _labels_above(head, first, width)
    corner = "" if header is None else head[header][column]
    if corner and not read_number(corner) and not _may_label_axis(head, first, corner, axis):
        return None
    if axis.min() < positions.LOWEST and (positions.counts_in_ones(axis) or axis.min() <= 0):
        return None
    return ByColumn(column, header, first)


def _points(head: Head, column: int) -> list[int]:
    """A run of rows with a number in `column` and more beside it: the first that lies where an
    axis does, else the longest."""

    def is_point(index: int) -> bool:
        cells = head[index]
        return len(cells) > max(column, 1) and position_in(cells[column]) is not None

    longest: list[int] = []
    for found, rows in groupby((index for index, cells in enumerate(head) if cells), is_point):
        run = list(islice(rows, 50)) if found else []
        if (
            len(run) >= positions.FEWEST
            and _positions(head, run[-3:], column).min() >= positions.LOWEST
        ):
            return run
        longest = max(longest, run, key=len)
    return longest


def _positions(head: Head, rows: list[int], column: int) -> Floats:
    return read_positions([head[row][column] for row in rows], marks_below(head, rows[0]))


def _may_label_axis(head: Head, first: int, label: str, axis: Floats) -> bool:
    """Whether an unknown label stands above an axis, and not above ids or times."""
    if axis_unit(label) or label.lower() in ("x", "x1", "w"):
        return True
    if is_id_name(label) or len(head[first]) > 2:
        return False
    # Above two columns it may be just the last of the details.
    above = [" ".join(cells) for cells in head[:first] if cells]
    stated = any(map(axis_unit, above)) or stated_quantity(above[-1])
    return bool(stated or (axis.min() >= positions.LOWEST and not positions.counts_in_ones(axis)))


def _earliest_point(head: Head, first: int, column: int) -> int:
    """A remark may part the first few points from the rest."""
    for index in range(first - 1, -1, -1):
        if len(head[index]) == len(head[first]) and position_in(head[index][column]):
            earlier, later = _positions(head, [index, first], column)
            if abs(earlier - later) < 0.1 * later:
                first = index
    return first


def _labels_above(head: Head, first: int, width: int) -> int | None:
    """The top of the rows just above the numbers that are as wide, and are no details."""
    header = None
    for index in range(first - 1, -1, -1):
        if not (cells := head[index]):
            continue
        if len(cells) != width or _is_detail(cells):
            break
        if width == 2:  # any detail is as wide, so only a name counts
            return None if cells[1][:1].isdigit() or read_number(cells[1]) else index
        header = index
    return header


def _is_detail(cells: list[str]) -> bool:
    """Such as `Scans:, 8`."""
    return any(cell.endswith(":") for cell in cells)

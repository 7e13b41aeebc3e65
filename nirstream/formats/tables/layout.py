"""Finding the block of numbers among a grid's first rows, and which way its axis runs."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby, islice

import numpy as np

from nirstream.errors import InputError
from nirstream.formats.tables import positions
from nirstream.formats.tables.grid import cell_at, row_above
from nirstream.formats.tables.header import channel_label, find_channels
from nirstream.formats.tables.ids import is_id_name
from nirstream.formats.tables.labels import axis_unit, names_axis, stated_quantity
from nirstream.formats.tables.numbers import decimal_marks, read_number, read_series
from nirstream.model.arrays import Floats

Head = Sequence[list[str]]

# It takes this many numbers down a column to tell an axis that has no name.
_FEWEST_POINTS = 5
# A named axis is looked for in this many columns.
_AXIS_COLUMNS = 8


@dataclass(frozen=True)
class ByRow:
    """One row a sample. `header` names the columns, and the first `start` rows hold no data."""

    header: list[str]
    start: int


@dataclass(frozen=True)
class ByColumn:
    """One column a spectrum, beside `axis_column`. All else indexes rows: the labels start at
    `header`, if there are any, and the numbers at `first_point`."""

    axis_column: int
    header: int | None
    first_point: int


def find_layout(head: Head, *, spectra: bool) -> ByRow | ByColumn:
    """Without `spectra` there is no axis to look for, and the table has one row a sample."""
    if not any(head):
        raise InputError("the file is empty")
    header = _find_header(head)
    down = (_named_axis(head) or _bare_axis(head)) if spectra else None
    if down and not (header is not None and _runs_across(head, header, down)):
        return down
    if header is None:
        raise InputError(
            "there is no header. The first row must name the columns, "
            "with each channel's wavelength or wavenumber, in order"
        )
    return _join_header_rows(head, header) if spectra else ByRow(head[header], header + 1)


def position_in(cell: str) -> str | None:
    """The number in a cell of an axis column, such as `1100`, `1100 nm` or `X1100`."""
    if read_number(cell):
        return cell
    label = channel_label(cell)
    return label[2] if label and label[1] in ("", "x") else None


def marks_below(head: Head, start: int) -> set[str]:
    """The decimal marks that the first numbers of a block show."""
    return decimal_marks(islice((cell for cells in head[start:] for cell in cells[-100:]), 300))


def _find_header(head: Head) -> int | None:
    """The first row of names or positions that is about as broad as any. Titles are narrower."""
    # The first column often has no name.
    breadths = [len(set(cells[1:]) - {""}) for cells in head]
    needed = 0.7 * max(breadths)
    for index, cells in enumerate(head):
        if breadths[index] < needed or not cells or (cells[0][:2] == "# " and ":" in cells[0]):
            continue
        numbers = [cell for cell in cells if read_number(cell)]
        if len(numbers) <= 1 or _in_order(read_series(numbers, set())):
            return index
    return None


def _in_order(numbers: Floats) -> bool:
    """Or in a few runs, as when sorted as text. A spectrum's values are neither."""
    if np.median(numbers) >= positions.LOWEST:
        numbers = numbers[np.argmax(numbers >= positions.LOWEST) :]  # past any placeholders
    steps = np.diff(numbers)
    breaks = min((steps <= 0).sum(), (steps >= 0).sum())
    return bool(numbers.min() >= 0 and breaks <= (2 if numbers.min() >= positions.LOWEST else 0))


def _join_header_rows(head: Head, index: int) -> ByRow:
    """The positions and the other columns' names may stand in two rows, one above the other."""
    below = head[index + 1] if index + 1 < len(head) else []
    label = cell_at(below, 0)
    no_sample = not label or names_axis(label) or is_id_name(label)
    if no_sample and _spectral_row(below) and not _spectral_row(head[index]):
        index += 1
    header, start = head[index], index + 1
    channels = find_channels(header, set())[0]
    unnamed = [i for i in range(len(header)) if i not in channels and not header[i]]
    if not channels or not unnamed:
        return ByRow(header, start)
    for row in (index + 1, index - 1):
        cells = head[row] if 0 <= row < len(head) else []
        names = {i: cell_at(cells, i) for i in unnamed}
        empty_below = row < index or not any(cell_at(cells, i) for i in channels)
        if len(cells) > 1 and empty_below and all(n[:1].isalpha() for n in names.values()):
            return ByRow([names.get(i, cell) for i, cell in enumerate(header)], max(start, row + 1))
    return ByRow(header, start)


def _spectral_row(cells: list[str]) -> bool:
    axis = np.array(list(find_channels(cells, set())[0].values()))
    if len(axis) < _FEWEST_POINTS or axis.min() < positions.LOWEST:
        return False
    return positions.is_spectral(axis) and positions.is_regular(axis)


def _points(head: Head, column: int) -> list[int]:
    """The first long run of rows with a position in `column` and more beside it."""

    def is_point(index: int) -> bool:
        cells = head[index]
        return len(cells) > max(column, 1) and position_in(cells[column]) is not None

    longest: list[int] = []
    for found, rows in groupby((index for index, cells in enumerate(head) if cells), is_point):
        if found and len(run := list(islice(rows, 50))) >= _FEWEST_POINTS:
            return run
        if found:
            longest = max(longest, run, key=len)
    return longest


def _positions(head: Head, rows: list[int], column: int) -> Floats:
    cells = [position_in(head[row][column]) or "" for row in rows]
    return read_series(cells, marks_below(head, rows[0]))


def _named_axis(head: Head) -> ByColumn | None:
    """Positions below a label such as `Wavelength (nm)`."""
    for column in range(_AXIS_COLUMNS):
        labelled = [
            index
            for index, cells in enumerate(head)
            if len(cells) > max(column, 1) and names_axis(cells[column])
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
    if len(points := _points(head, column)) < _FEWEST_POINTS:
        column = 1  # the lines may be indented
        points = [row for row in _points(head, column) if not head[row][0] and head[row][2:]]
    if len(points) < _FEWEST_POINTS:
        return None
    axis, width = _positions(head, points, column), len(head[points[-1]])
    # The run may start with a placeholder in the header, or a detail such as "32 scans".
    while len(axis) > 2 and abs(axis[0] - axis[1]) > 20 * np.median(np.abs(np.diff(axis))):
        axis, points = axis[1:], points[1:]
    if len(axis) < _FEWEST_POINTS or not positions.is_regular(axis):
        return None
    first = _earliest_point(head, points[0], column)
    header = _labels_above(head, first, width)
    corner = "" if header is None else head[header][column]
    if corner and not read_number(corner) and not _may_label_axis(head, first, corner, axis):
        return None
    if axis.min() < positions.LOWEST and (positions.counts_in_ones(axis) or axis.min() <= 0):
        return None
    return ByColumn(column, header, first)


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
    """The top of the rows just above the numbers that are as wide, and are no `Key:, value`."""
    header = None
    for index in range(first - 1, -1, -1):
        if not (cells := head[index]):
            continue
        if len(cells) != width or any(cell.endswith(":") for cell in cells):
            break
        if width == 2:  # any detail is as wide, so only a name counts
            return None if cells[1][:1].isdigit() or read_number(cells[1]) else index
        header = index
    return header


def _runs_across(head: Head, header: int, down: ByColumn) -> bool:
    """Where numbers run along the header too, whether those are the axis."""
    cells = head[header]
    if down.header is not None and names_axis(head[down.header][down.axis_column]):
        top = bottom = down.header
    else:
        bottom = row_above(head, down.first_point) or 0
        top = bottom if down.header is None else down.header
    if not top <= header <= min(bottom, down.first_point - 1) or len(head[down.first_point]) == 2:
        return False  # it is one of the details above, or a row of the numbers
    channels = find_channels(cells, marks_below(head, down.first_point))[0]
    if not channels:
        return False
    across, corner = np.array(list(channels.values())), cell_at(cells, down.axis_column)
    along = _positions(head, _points(head, down.axis_column), down.axis_column)
    spectral = across.min() >= positions.LOWEST
    named = corner and not read_number(corner) and down.axis_column not in channels
    if (spectral and along.max() < positions.LOWEST) or (named and not names_axis(corner)):
        return True
    if named and not spectral:
        return False
    if not named and positions.counts_in_ones(along) != positions.counts_in_ones(across):
        return positions.counts_in_ones(along)
    raise InputError(
        f"the axis could run along row {header + 1} or down the first column. If that column "
        "holds ids, name it id; if not, name it wavelength and start each sample's name with a "
        "letter"
    )

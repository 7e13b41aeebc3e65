"""Finding the header of a table with one row a sample."""

from dataclasses import dataclass

import numpy as np

from nirstream.formats.tables import positions
from nirstream.formats.tables.grid import Head, cell_at
from nirstream.formats.tables.header import find_channels
from nirstream.formats.tables.ids import is_id_name
from nirstream.formats.tables.labels import names_axis
from nirstream.formats.tables.numbers import read_number, read_series
from nirstream.model.arrays import Floats


@dataclass(frozen=True)
class ByRow:
    """One row a sample. `header` names the columns, and the first `start` rows hold no data."""

    header: list[str]
    start: int


def find_header(head: Head) -> int | None:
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


def join_header_rows(head: Head, index: int) -> ByRow:
    """The positions and the other columns' names may stand in two rows, one above the other."""
    below = head[index + 1] if index + 1 < len(head) else []
    label = cell_at(below, 0)
    no_sample = not label or names_axis(label) or is_id_name(label)
    if no_sample and _is_axis(below) and not _is_axis(head[index]):
        index += 1
    header, start = head[index], index + 1
    channels = find_channels(header, set())[0]
    others = [column for column in range(len(header)) if column not in channels]
    if not channels or not others or any(header[column] for column in others):
        return ByRow(header, start)
    for row in (index + 1, index - 1):
        cells = head[row] if 0 <= row < len(head) else []
        names = {column: cell_at(cells, column) for column in others}
        is_spectrum = row > index and any(cell_at(cells, column) for column in channels)
        if len(cells) > 1 and not is_spectrum and all(n[:1].isalpha() for n in names.values()):
            return ByRow([names.get(i, cell) for i, cell in enumerate(header)], max(start, row + 1))
    return ByRow(header, start)


def _in_order(numbers: Floats) -> bool:
    """Or in a few runs, as when sorted as text. A spectrum's values are neither."""
    if np.median(numbers) >= positions.LOWEST:
        numbers = numbers[np.argmax(numbers >= positions.LOWEST) :]  # past any placeholders
    steps = np.diff(numbers)
    breaks = min((steps <= 0).sum(), (steps >= 0).sum())
    return bool(numbers.min() >= 0 and breaks <= (2 if numbers.min() >= positions.LOWEST else 0))


def _is_axis(cells: list[str]) -> bool:
    axis = np.array(list(find_channels(cells, set())[0].values()))
    enough = len(axis) >= positions.FEWEST and axis.min() >= positions.LOWEST
    return bool(enough and positions.is_spectral(axis) and positions.is_regular(axis))

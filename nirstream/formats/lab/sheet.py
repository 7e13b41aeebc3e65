"""Finding an export's header, and what the rows round it say about its columns."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import takewhile
from pathlib import Path

from nirstream.errors import InputError
from nirstream.formats.files import open_grid
from nirstream.formats.lab import vocabulary as words
from nirstream.formats.lab.analyte_labels import AnalyteNames
from nirstream.formats.lab.vocabulary import named, word_key
from nirstream.formats.lab.zones import split_header_zone
from nirstream.formats.tables.by_row import read_by_row
from nirstream.formats.tables.grid import Head, cell_at, row_above
from nirstream.formats.tables.layout.direction import find_layout
from nirstream.formats.tables.layout.header_row import ByRow
from nirstream.formats.tables.numbers import read_number
from nirstream.formats.tables.record import Table, some
from nirstream.monitor.lab.units import is_basis, is_known_unit

_SAMPLE_COLUMNS = [*words.ID, words.SAMPLED, words.WHEN, words.START, words.SAMPLING_START]
_DETAIL = re.compile(r"[#\s]*([^:=\t]+)[:=\s]+?([^:=\t].*)")


def read_sheet(path: Path, sheet: str | None, names: AnalyteNames) -> Table:
    """The rows below the header. A unit or zone that stands apart joins it: `Fat [g/kg]`."""
    with open_grid(path, sheet) as grid:
        head = [[" ".join(cell.split()) for cell in cells] for cells in grid.head]
        index = _header_row(head, names)
        values = _value_columns(head[index], names)
        below = list(takewhile(lambda cells: _describes(cells, values), head[index + 1 :]))
        legends = [cells for cells in below if words.LEGEND.fullmatch(word_key(cell_at(cells, 0)))]
        remarks = _remarks_above(head, index, values) + [c for c in below if c not in legends]
        layout = ByRow(_with_remarks(head[index], remarks, values), index + 1 + len(below))
        table = read_by_row(grid, layout, spectra=False)
    table = _without_headers(table, head[index : layout.start])
    table = _without_legends(table, [cells[0] for cells in legends])
    return _with_samples_repeated(table)


def _with_remarks(cells: list[str], remarks: Head, values: list[int]) -> list[str]:
    header = list(cells)
    for row in remarks:
        for column, cell in enumerate(row[: len(header)]):
            if not header[column]:
                header[column] = cell
            elif cell and (column in values or split_header_zone(cell)[1]):
                header[column] += f" {cell}" if cell[0] in "([" else f" [{cell}]"
    return header


def _header_row(head: Head, names: AnalyteNames) -> int:
    """The first that names values and, perhaps with the row below, samples."""
    for index, (cells, below) in enumerate(zip(head, [*head[1:], []], strict=False)):
        if not _value_columns(cells, names):
            continue
        lower = [cell for column, cell in enumerate(below) if not cell_at(cells, column)]
        if _sample_columns(cells) or (_sample_columns(lower) and not _value_columns(below, names)):
            return index
    layout = find_layout(head, spectra=False)
    assert isinstance(layout, ByRow)
    return layout.start - 1


def _value_columns(cells: Sequence[str], names: AnalyteNames) -> list[int]:
    results = {header for tier in words.VALUE for header in named(tier, cells)}
    return [i for i, cell in enumerate(cells) if cell in results or names.label(cell)]


def _sample_columns(cells: Sequence[str]) -> list[str]:
    plain = [split_header_zone(cell)[0] for cell in cells if not cell.endswith(":")]
    return [header for pattern in _SAMPLE_COLUMNS for header in named(pattern, plain)]


def _remarks_above(head: Head, index: int, values: list[int]) -> Head:
    """What a row of units, or a line `Unit: g/kg` or `Time zone: UTC`, says of each column."""
    header, remarks = head[index], []
    for cells in head[:index]:
        filled = [cell for cell in cells if cell]
        if len(filled) > 2 or not (detail := _DETAIL.fullmatch("\t".join(filled))):
            continue
        key, text = word_key(detail[1]), detail[2].strip()
        if words.ZONE.fullmatch(key):
            remarks.append([text if _sample_columns([cell]) else "" for cell in header])
        elif words.UNIT.fullmatch(key) and is_known_unit(text):
            remarks.append([text if i in values else "" for i in range(len(header))])
    if (above := row_above(head, index)) is not None:
        remarks.append([c if is_known_unit(c) or is_basis(c) else "" for c in head[above]])
    return remarks


def _describes(cells: list[str], values: list[int]) -> bool:
    """Whether a row just below the header is blank or holds units, methods or limits."""
    first = word_key(cell_at(cells, 0))
    if words.LEGEND.fullmatch(first) or words.UNIT.fullmatch(first):
        return True
    if any(map(read_number, cells)):
        return False
    others = [cell for i, cell in enumerate(cells) if i not in values]
    anonymous = not first and not any(re.search(r"\d", split_header_zone(c)[0]) for c in others)
    return anonymous or any(is_known_unit(cell_at(cells, i)) for i in values)


def _without_headers(table: Table, header_rows: Head) -> Table:
    """Pages, and exports pasted together, repeat the header. It must not change."""
    known = [list(filter(None, cells)) for cells in header_rows if any(cells)]
    first = next(iter(table.columns.values()), [])
    repeats: set[int] = set()
    for top in (index for index, cell in enumerate(first) if cell in known[0]):
        if sum(cells[top] in known[0] for cells in table.columns.values()) < 2:
            continue
        for index, expected in zip(range(top, len(table)), known, strict=False):
            if [cells[index] for cells in table.columns.values() if cells[index]] != expected:
                raise InputError(
                    f"{table.source}, row {table.rows[top]} is a second header, with other "
                    "columns or units than the first. Import each part on its own"
                )
            repeats.add(index)
    return table.take([i for i in range(len(table)) if i not in repeats]) if repeats else table


def _without_legends(table: Table, skipped: list[str]) -> Table:
    """A spreadsheet's user adds rows such as `Max` and `SD` below the samples too."""
    first = next(iter(table.columns.values()), [])
    end = len(first)
    while end > 1 and words.LEGEND.fullmatch(word_key(first[end - 1])):
        end -= 1
    if not (labels := [*skipped, *first[end:]]):
        return table
    note = f"{table.source}: skipped the rows {some(labels)}, which are no samples"
    return replace(table.take(list(range(end))), notes=(*table.notes, note))


def _with_samples_repeated(table: Table) -> Table:
    """A report with merged cells describes each sample once, beside the first of its tests.

    A file that ever repeats a description is no such report, and a gap in it is a mistake.
    """
    headers = list(table.columns)
    tests = [header for tier in words.TEST for header in named(tier, headers)]
    left = headers[: min(map(headers.index, tests), default=0)]
    if not _sample_columns(left):
        return table
    samples = list(zip(*(table.columns[header] for header in left), strict=True))
    test = list(zip(*(table.columns[header] for header in tests), strict=True))
    top = 0
    for index in range(1, len(samples)):
        if samples[index] == samples[top]:
            return table
        if any(samples[index]):
            top = index
        elif any(test[index]) and test[index] != test[top]:
            samples[index] = samples[top]
    filled = dict(zip(left, zip(*samples, strict=True), strict=True))
    return replace(table, columns={**table.columns, **filled})

"""Finding an export's header, and what the rows round it say about its columns."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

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
from nirstream.monitor.lab.units import is_known_unit

_SAMPLE_COLUMNS = [*words.ID, words.SAMPLED, words.WHEN, words.START, words.SAMPLING_START]
_DETAIL = re.compile(r"[#\s]*([^:=\t]+)[:=\s]+?([^:=\t].*)")


def read_sheet(path: Path, sheet: str | None, names: AnalyteNames) -> Table:
    """The rows below the header. A unit or zone that stands apart joins it: `Fat [g/kg]`."""
    with open_grid(path, sheet) as grid:
        table = read_by_row(grid, _layout(grid.head, names), spectra=False)
    return _with_samples_repeated(_without_legends(table))


def _layout(head: Head, names: AnalyteNames) -> ByRow:
    index = _header_row(head, names)
    header, start = list(head[index]), index + 1
    values = _value_columns(header, names)
    above = row_above(head, index)
    remarks = [] if above is None else [[c if is_known_unit(c) else "" for c in head[above]]]
    remarks = _details(head[:index], header, values) or remarks
    while start < len(head) and _describes_columns(cells := head[start], values):
        if cells and not words.LEGEND.fullmatch(word_key(cells[0])):
            remarks.append(cells)
        start += 1
    for cells in remarks:
        for column, cell in enumerate(cells[: len(header)]):
            if not header[column]:
                header[column] = cell
            elif cell and (column in values or split_header_zone(cell)[1]):
                header[column] += f" {cell}" if cell[0] in "([" else f" [{cell}]"
    return ByRow(header, start)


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


def _details(rows: Head, header: list[str], values: list[int]) -> list[list[str]]:
    """Lines such as `Unit: g/kg` and `Time zone: UTC`, as rows of remarks on the columns."""
    remarks = []
    for cells in rows:
        filled = [cell for cell in cells if cell]
        if len(filled) > 2 or not (detail := _DETAIL.fullmatch("\t".join(filled))):
            continue
        key, text = word_key(detail[1]), detail[2].strip()
        if words.ZONE.fullmatch(key):
            remarks.append([text if _sample_columns([cell]) else "" for cell in header])
        elif words.UNIT.fullmatch(key) and is_known_unit(text):
            remarks.append([text if i in values else "" for i in range(len(header))])
    return remarks


def _describes_columns(cells: list[str], values: list[int]) -> bool:
    """Whether a row just below the header is blank or holds units, methods or limits."""
    first = word_key(cell_at(cells, 0))
    if words.LEGEND.fullmatch(first) or words.UNIT.fullmatch(first):
        return True
    if any(map(read_number, cells)):
        return False
    others = [cell for i, cell in enumerate(cells) if i not in values]
    anonymous = not first and not any(re.search(r"\d", split_header_zone(c)[0]) for c in others)
    return anonymous or any(is_known_unit(cell_at(cells, i)) for i in values)


def _without_legends(table: Table) -> Table:
    """A spreadsheet's user adds rows such as `Max` and `SD` below the samples."""
    first = next(iter(table.columns.values()), [])
    labels = {c for c in set(first) if c[-1:].isalpha() or c.endswith((".", ":"))}
    legends = set(named(words.LEGEND, labels))
    end = len(first)
    while end > 1 and first[end - 1] in legends:
        end -= 1
    if end == len(first):
        return table
    note = f"{table.source}: skipped the summary in row {some(table.rows[end:])}"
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

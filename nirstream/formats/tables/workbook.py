"""A sheet of an Excel workbook, as a grid."""

import io
import re
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from datetime import date, datetime
from decimal import Decimal
from itertools import islice
from typing import Any

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from nirstream.errors import InputError
from nirstream.formats.tables.grid import Shortcut, first_rows, trimmed
from nirstream.formats.tables.header import find_channels
from nirstream.formats.tables.layout.axis_column import ByColumn
from nirstream.formats.tables.layout.direction import find_layout
from nirstream.formats.tables.limits import MAX_BYTES, MAX_SHEET_CELLS, check_limit
from nirstream.formats.tables.percent import column_number, percent_cells
from nirstream.formats.tables.record import name_key, some

# The place of a cell that holds something. One that is only formatted has no element inside.
_FILLED = rb"""["'][^>]*+(?<!/)>\s*+<[^/]"""
_COLUMN = re.compile(rb"""\sr=["']([A-Za-z]++)\d++""" + _FILLED)
_ROW = re.compile(rb"""\sr=["'][A-Za-z]++(\d{1,12})""" + _FILLED)


class SheetGrid:
    """`percent` has the columns, by row, of the cells that are shown as percentages."""

    def __init__(self, sheet: CalamineSheet, source: str, percent: Mapping[int, list[int]]) -> None:
        if sheet.start is None:
            raise InputError(f"the sheet {sheet.name} is empty")
        self.source, self.separator = source, ""
        self._sheet, self._percent = sheet, percent
        self._left = sheet.start[1]  # empty rows above the table are given, but no empty columns
        first = first_rows(sheet.iter_rows(), 30_000)
        self._timed = {i for row in first for i, cell in enumerate(row) if type(cell) is datetime}
        self.head = [trimmed(self._texts(index, cells)) for index, cells in enumerate(first)]

    def rows(
        self, start: int = 0, shortcut: Shortcut | None = None
    ) -> Iterator[tuple[int, list[str]]]:
        for index, cells in islice(enumerate(self._sheet.iter_rows()), start, None):
            yield index + 1, self._texts(index, cells)

    def _texts(self, index: int, cells: list[Any]) -> list[str]:
        """Floats keep every digit, and dates come out as ISO 8601."""
        texts = [repr(c).removesuffix(".0") if type(c) is float else str(c).strip() for c in cells]
        for column in self._timed:
            if type(cells[column]) is date:  # midnight is stored as a bare date
                texts[column] += " 00:00"
        for column in (column - self._left for column in self._percent.get(index, ())):
            if 0 <= column < len(cells) and type(cells[column]) in (float, int):
                texts[column] = f"{Decimal(texts[column]).scaleb(2):f}%"  # 0.07 gives exactly 7
        return texts


def open_sheet(content: bytes, source: str, *, spectra: bool, sheet: str | None) -> SheetGrid:
    """The named sheet, else the first that has spectra (or, without `spectra`, has none)."""
    try:
        if content.startswith(b"PK"):
            _check_size(content)
        with CalamineWorkbook.from_filelike(io.BytesIO(content)) as book:
            sheets = [s for s in book.sheets_metadata if s.typ == SheetTypeEnum.WorkSheet]
            if sheet is None:
                names = [s.name for s in sheets if s.visible == SheetVisibleEnum.Visible]
            elif not (names := [s.name for s in sheets if name_key(s.name) == name_key(sheet)]):
                raise InputError(f"no sheet {sheet!r}, only {some(s.name for s in sheets)}")
            if not names:
                raise InputError("the workbook has no visible sheet")
            name = names[0] if len(names) == 1 else _choose(book, names, spectra)
            cells = book.get_sheet_by_name(name, load_merged_cells=False)
    except (CalamineError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise InputError(f"not a readable workbook: {error}") from None
    source = source if len(sheets) == 1 else f"{source} (sheet {name})"
    return SheetGrid(cells, source, percent_cells(content, name))


def _choose(book: CalamineWorkbook, names: list[str], spectra: bool) -> str:
    with_spectra, without = [], []
    for name in names:
        try:
            grid = SheetGrid(book.get_sheet_by_name(name, load_merged_cells=False), name, {})
            layout = find_layout(grid.head, spectra=True)
        except InputError:
            continue
        if isinstance(layout, ByColumn) or find_channels(layout.header, set())[0]:
            with_spectra.append(name)
        elif len(layout.header) > 1:
            without.append(name)
    if spectra and len(with_spectra) > 1:
        raise InputError(f"the sheets {some(with_spectra)} each hold spectra. Name one: --sheet")
    return (with_spectra + without + names if spectra else without + with_spectra + names)[0]


def _check_size(content: bytes) -> None:
    """A sheet is held as a full rectangle, so one far cell in a tiny file could take gigabytes."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        if "xl/workbook.xml" not in archive.namelist():
            raise InputError("a zip archive, but not an xlsx workbook. Unpack it, or save as xlsx")
        members = archive.infolist()
        check_limit(sum(member.file_size for member in members), MAX_BYTES, "bytes, unpacked")
        for member in members:
            width = height = 0
            with archive.open(member) as stream:
                tail = b""
                while chunk := stream.read(2**22):
                    chunk, tail = tail + chunk, chunk[-200:]
                    columns = set(_COLUMN.findall(chunk))
                    width = max([width, *(column_number(name.decode()) for name in columns)])
                    height = max([height, *map(int, set(_ROW.findall(chunk)))])
                    check_limit(width * height, MAX_SHEET_CELLS, "cells in a sheet. Save it as CSV")

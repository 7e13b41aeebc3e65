"""Excel workbooks."""

import io
import re
import zipfile
import zlib
from collections.abc import Iterator, Mapping, Sequence
from datetime import date, datetime
from decimal import Decimal
from itertools import chain, islice
from typing import Any

from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from nirstream.errors import InputError
from nirstream.formats.tables.builder import TableBuilder
from nirstream.formats.tables.header import HEAD_ROWS
from nirstream.formats.tables.layout import start_table
from nirstream.formats.tables.limits import MAX_BYTES, MAX_SHEET_CELLS, check_limit
from nirstream.formats.tables.percent import percent_cells
from nirstream.formats.tables.record import Table, name_key, some

_COLUMN = re.compile(rb"""\sr=["']([A-Za-z]+)""")
_ROW = re.compile(rb"""\sr=["'][A-Za-z]*(\d{1,12})""")


def read_workbook(content: bytes, source: str, *, spectra: bool, sheet: str | None) -> Table:
    """The named sheet, else the first that has channels (or, without `spectra`, has none)."""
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
            builder, rows = _start(book, name, spectra, percent_cells(content, name))
            for row, cells in rows:
                builder.add(row, cells)
    except (CalamineError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise InputError(f"not a readable workbook: {error}") from None
    return builder.finish(source if len(sheets) == 1 else f"{source} (sheet {name})")


def _choose(book: CalamineWorkbook, names: list[str], spectra: bool) -> str:
    with_channels, without = [], []
    for name in names:
        try:
            header = _start(book, name, spectra=True, percent={})[0].header
        except InputError:
            continue
        if header.channels:
            with_channels.append(name)
        elif len(header.cells) > 1:
            without.append(name)
    if spectra and len(with_channels) > 1:
        raise InputError(f"the sheets {some(with_channels)} each hold spectra. Name one: --sheet")
    return (with_channels + without + names if spectra else without + with_channels + names)[0]


def _start(
    book: CalamineWorkbook, name: str, spectra: bool, percent: Mapping[int, list[int]]
) -> tuple[TableBuilder, Iterator[tuple[int, list[str]]]]:
    sheet = book.get_sheet_by_name(name, load_merged_cells=False)
    if sheet.start is None:
        raise InputError(f"the sheet {name} is empty")
    left = sheet.start[1]  # empty rows above the table are given, but no empty columns before it
    raw = (
        _as_shown(cells, [column - left for column in percent.get(row, ())])
        for row, cells in enumerate(sheet.iter_rows())
    )
    first = list(islice(raw, HEAD_ROWS))
    timed = {i for cells in first for i, cell in enumerate(cells) if type(cell) is datetime}
    rows = (_texts(cells, timed) for cells in chain(first, raw))
    head = list(islice(rows, HEAD_ROWS))
    builder, below = start_table(head, spectra=spectra)
    return builder, enumerate(chain(head[below:], rows), below + 1)


def _as_shown(cells: list[Any], percent: list[int]) -> list[Any]:
    for column in percent:
        if 0 <= column < len(cells) and type(cells[column]) in (float, int):
            cells[column] = f"{Decimal(repr(cells[column])).scaleb(2):f}%"  # 0.07 gives exactly 7
    return cells


def _texts(cells: Sequence[object], timed: set[int]) -> list[str]:
    """Floats keep every digit, and dates come out as ISO 8601."""
    texts = [repr(cell).removesuffix(".0") if type(cell) is float else str(cell) for cell in cells]
    for column in timed:
        if type(cells[column]) is date:  # midnight is stored as a bare date
            texts[column] += " 00:00"
    return texts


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
                    chunk, tail = tail + chunk, chunk[-32:]
                    width = max([width, *map(_column_number, set(_COLUMN.findall(chunk)))])
                    height = max([height, *map(int, set(_ROW.findall(chunk)))])
                    check_limit(width * height, MAX_SHEET_CELLS, "cells in a sheet. Save it as CSV")


def _column_number(letters: bytes) -> int:
    return sum(26**place * (letter - 64) for place, letter in enumerate(letters[:8].upper()[::-1]))

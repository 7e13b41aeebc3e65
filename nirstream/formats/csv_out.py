"""The one CSV writer: numbers keep every digit, and text stays text in a spreadsheet."""

import re
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import TextIO

import msgspec
import numpy as np

from nirstream.formats.tables.record import Table, name_key
from nirstream.model.arrays import Floats

Cell = str | float | int | bool | None

_FORMULA = re.compile(r"\s*[=+\-@\uff1d\uff0b\uff0d\uff20]|[\t\r]")
_NUMBER = re.compile(r"[-+]?\d+(\.\d*)?([eE][-+]?\d+)?", re.ASCII)
# A spreadsheet that splits on semicolons or tabs must not find a new cell inside the text.
_NEEDS_QUOTES = re.compile(r'[",;\t\r\n]')
# A terminal would act on these, and many a reader stops at NUL. Each is written as its escape.
_CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]")


def write_csv(stream: TextIO, header: Sequence[str], rows: Iterable[Sequence[Cell]]) -> None:
    """None and NaN are empty cells. Text that would run as a formula gets a leading apostrophe."""
    stream.write(_line(header) + "\n")
    remaining = iter(rows)
    # By column within a batch, so that a column of floats is formatted in one call.
    while batch := list(islice(remaining, 1000)):
        columns = map(_column, zip(*batch, strict=True))
        stream.write("\n".join(map(",".join, zip(*columns, strict=True))) + "\n")


def write_spectra_csv(
    stream: TextIO,
    header: Sequence[str],
    axis: Floats,
    rows: Iterable[tuple[Sequence[Cell], Floats]],
) -> None:
    """Each row followed by its spectrum, under `header` and the axis."""
    stream.write(",".join([_line(header), *(_cell(x).removesuffix(".0") for x in axis)]) + "\n")
    for row, spectrum in rows:
        stream.write(
            f"{_line(row)},{_floats(spectrum.tolist())}\n" if len(axis) else _line(row) + "\n"
        )


def write_table_csv(stream: TextIO, table: Table) -> None:
    """One row a spectrum: the id, the other columns, then the channels."""
    headers = [header for header, cells in table.columns.items() if cells != table.ids]
    names = [f"{header}_2" if name_key(header) == "id" else header for header in headers]
    rows = zip(table.ids, *map(table.plain, headers), strict=True)
    write_spectra_csv(stream, ["id", *names], table.axis, zip(rows, table.spectra, strict=True))


def _line(cells: Sequence[Cell]) -> str:
    return ",".join(map(_cell, cells))


def _column(cells: Sequence[Cell]) -> Iterable[str]:
    kinds = set(map(type, cells))
    if kinds <= {float, type(None)}:
        return _floats(cells).split(",")
    if kinds == {str}:
        return map({text: _cell(text) for text in set(cells)}.__getitem__, cells)
    return map(_cell, cells)


def _floats(values: Sequence[Cell]) -> str:
    """JSON's numbers are the shortest that read back exactly, and far quicker than repr."""
    return msgspec.json.encode(values)[1:-1].decode().replace("null", "")


def _cell(cell: Cell) -> str:
    if isinstance(cell, float):
        return _floats([float(cell)])
    if cell is None:
        return ""
    if isinstance(cell, bool | np.bool_):
        return "true" if cell else "false"
    text = _CONTROL.sub(lambda match: f"\\x{ord(match[0]):02x}", str(cell))
    if _FORMULA.match(text) and not _NUMBER.fullmatch(text):
        text = "'" + text
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text

"""Which way a table runs, and which column names its rows."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import PurePath

import numpy as np

from nirstream.errors import InputError
from nirstream.formats.tables.builder import TableBuilder
from nirstream.formats.tables.header import find_header, read_header
from nirstream.formats.tables.numbers import read_number
from nirstream.formats.tables.record import Table, name_key, split_unit
from nirstream.model.axis import check_axis

_ID = re.compile(r"id|(sample|spectrum|scan)(id|name|no\.?|number|code|#)|sample|probe|labid")
_FIRST_ID = re.compile(r"name|scan|spectrum|file(name)?|column1")
_AXIS = re.compile(r"wave(length|number)s?(nm|cm1)?|lambda|nm|cm1|1/cm|wl")

# A file of two bare columns this long is one spectrum, as instruments export it.
_FEWEST_POINTS = 16
_LOWEST_POSITION = 100


def start_table(
    head: Sequence[Sequence[str]], *, spectra: bool, decimal: str = "."
) -> tuple[TableBuilder, int]:
    """A builder for the table that starts with these rows, and how many precede its data."""
    if not any(cell.strip() for cells in head for cell in cells):
        raise InputError("the file is empty")
    if spectra and len(head) >= _FEWEST_POINTS and all(map(_is_point, head[:_FEWEST_POINTS])):
        return TableBuilder(read_header(["wavelength", "value"], spectra=False), decimal), 0
    # Replicates side by side repeat their name, which no other header does.
    width = max(map(len, head))
    sideways = (i for i, row in enumerate(head) if len(row) == width and _names_axis(row[0]))
    index = next((i for i in sideways if width > 2 and all(head[i])), find_header(head))
    if index is None:
        raise InputError(
            "there is no header. The first row must name the columns, "
            "with each channel's wavelength or wavenumber, in order"
        )
    header = read_header(head[index], spectra=spectra)
    if header.channels and _names_axis(header.cells[0]):
        # Numbers run along both edges, and those in the hundreds are the axis.
        below = next((cells[0] for cells in head[index + 1 :] if cells and cells[0]), "")
        if (number := read_number(below)) and number[0] >= _LOWEST_POSITION:
            if header.axis.min() >= _LOWEST_POSITION:
                raise InputError(
                    f"the axis could run along row {index + 1} or down the first column. If that "
                    "column holds ids, name it id; if not, start each sample's name with a letter"
                )
            header = read_header(head[index], spectra=False)
    return TableBuilder(header, decimal), index + 1


def is_sideways(table: Table) -> bool:
    """Whether the first column is an axis, and so each other column a spectrum."""
    return len(table.axis) == 0 and _names_axis(next(iter(table.columns), ""))


def turn(table: Table) -> Table:
    """A sideways table, with one row a spectrum. A lone spectrum is named after its file.

    A row that starts with a name, not a position, becomes a column.
    """
    first, *names = table.columns
    labels = table.columns[first]
    named = [i for i, label in enumerate(labels) if label and not read_number(label)]
    columns = {labels[i]: [table.columns[name][i] for name in names] for i in named}
    table = table.take(np.delete(np.arange(len(table)), named))
    axis = table.numbers(first)
    try:
        check_axis(axis)
    except InputError as error:
        raise InputError(f"{table.source}, column {first}: {error}") from None
    if not names:
        raise InputError(f"{table.source} has an axis but no spectrum")
    unit = name_key(first)
    # One column at a time, since replicates share a name.
    spectra = [replace(table, columns={n: table.columns[n]}).numbers(n) for n in names]
    return Table(
        source=table.source,
        ids=[name.strip() for name in names] if len(names) > 1 else [PurePath(table.source).stem],
        axis=axis,
        spectra=np.array(spectra),
        rows=np.arange(1, len(names) + 1),
        columns=columns,
        decimal=table.decimal,
        axis_unit="nm" if "nm" in unit else "cm-1" if "cm" in unit else "",
        notes=table.notes,
    )


def with_ids(table: Table, id_column: str | None) -> Table:
    """The ids of `id_column`, else of a column with a usual name, else of the first column."""
    header = table.header(id_column) if id_column else _id_header(table)
    if header is None:
        return table
    return replace(table, ids=table.columns[header], id_column=header, numbered=False)


def usual_id_header(table: Table) -> str | None:
    return next((header for header in table.columns if _ID.fullmatch(name_key(header))), None)


def _id_header(table: Table) -> str | None:
    headers = list(table.columns)
    if not headers:
        return None
    if _FIRST_ID.fullmatch(name_key(headers[0])):
        return headers[0]
    if usual := usual_id_header(table):
        return usual
    # Equal ids mean replicates, so a category or a measured value must not pass for one.
    cells = table.columns[headers[0]]
    kinds = len(set(cells))
    category = kinds < 8 and 4 * kinds <= len(cells)
    measured = any((number := read_number(cell)) and number[1] for cell in cells[:50])
    return None if category or (measured and kinds < len(cells)) else headers[0]


def _names_axis(header: str) -> bool:
    return bool(_AXIS.fullmatch(name_key(split_unit(header)[0])))


def _is_point(cells: Sequence[str]) -> bool:
    return len(cells) == 2 and all(map(read_number, cells))

"""Which column names a table's rows."""

import re
from collections.abc import Sequence
from dataclasses import replace

from nirstream.formats.tables.numbers import read_number
from nirstream.formats.tables.record import Table, name_key

_SAMPLE_ID = re.compile(r"sample(id|no\.?|number|code|#)|labid")
_ID = re.compile(
    rf"{_SAMPLE_ID.pattern}|id|(sample|spectrum|scan)(id|name|no\.?|number|code|#)|sample|probe"
)
_FIRST_ID = re.compile(r"name|scan|spectrum|file(name)?|column1")


def with_ids(table: Table, id_column: str | None) -> Table:
    """The ids of `id_column`, else of a column with a usual name, else of the first column."""
    header = table.header(id_column) if id_column else _id_header(table)
    if header is None:
        return table
    return replace(table, ids=table.columns[header], id_column=header, numbered=False)


def is_id_name(header: str) -> bool:
    return bool(_ID.fullmatch(name_key(header)))


def _usual_id_header(table: Table) -> str | None:
    """The first column with a usual name. One that only counts the rows yields to a `Sample ID`."""
    usual = [header for header in table.columns if is_id_name(header)]
    if usual and counts_rows(table.columns[usual[0]]):
        usual.sort(key=lambda header: not _SAMPLE_ID.fullmatch(name_key(header)))
    return usual[0] if usual else None


def _id_header(table: Table) -> str | None:
    if not table.columns:
        return None
    first, cells = next(iter(table.columns.items()))
    usual = _usual_id_header(table)
    # pandas and R number the rows in a first column with no name.
    if _FIRST_ID.fullmatch(name_key(first)) and not (usual and counts_rows(cells)):
        return first
    if usual:
        return usual
    # Equal ids mean replicates, so a category or a measured value must not pass for one.
    kinds = len(set(cells))
    category = kinds < 8 and 4 * kinds <= len(cells)
    measured = any((number := read_number(cell)) and number[1] for cell in cells[:50])
    return None if category or (measured and kinds < len(cells)) else first


def counts_rows(cells: Sequence[str]) -> bool:
    start = 0 if cells[0] == "0" else 1
    return all(cell == str(number) for number, cell in enumerate(cells, start))

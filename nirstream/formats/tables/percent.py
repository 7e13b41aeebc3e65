"""The cells that a workbook shows as percentages.

Such a cell stores 0.225 and shows 22.5%, which is what its author typed and what a CSV file of it
holds. The fast reader of values does not give formats, so slower ones are asked for those alone.
"""

import io
import re
import warnings
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from functools import lru_cache

from nirstream.errors import InputError

_STYLE = re.compile(rb"""numFmtId=["'](?:9|10)["']|formatCode=[^>]*%""")

# In a format, a sign that is quoted or escaped is mere text, as in 0.0" %".
_LITERAL = re.compile(r'"[^"]*"|[\\_*].')


def percent_cells(content: bytes, sheet: str) -> dict[int, list[int]]:
    """Their columns by row, both counted from 0."""
    cells = defaultdict(list)
    formats = _xlsx_formats if content.startswith(b"PK") else _xls_formats
    try:
        with warnings.catch_warnings(action="ignore"):
            for row, column, code in formats(content, sheet):
                if _is_percent(code):
                    cells[row].append(column)
    except Exception as error:  # neither library has errors of its own for a damaged file
        raise InputError(f"cannot read the cells' formats ({error}). Save it as CSV") from None
    return dict(cells)


@lru_cache(100)
def _is_percent(code: str) -> bool:
    return "%" in _LITERAL.sub("", code.partition(";")[0])


def _xlsx_formats(content: bytes, sheet: str) -> Iterator[tuple[int, int, str]]:
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        styles = (archive.read(n) for n in archive.namelist() if n.lower() == "xl/styles.xml")
        if not any(map(_STYLE.search, styles)):
            return
    from openpyxl import load_workbook

    with closing(load_workbook(io.BytesIO(content), read_only=True, data_only=True)) as book:
        book[sheet].reset_dimensions()  # some programs state a wrong size
        for cells in book[sheet].iter_rows():
            for cell in cells:
                if cell.value is not None:
                    yield cell.row - 1, cell.column - 1, cell.number_format


def _xls_formats(content: bytes, sheet: str) -> Iterator[tuple[int, int, str]]:
    from xlrd import open_workbook

    with open_workbook(
        file_contents=content, formatting_info=True, on_demand=True, logfile=io.StringIO()
    ) as book:
        codes = [book.format_map[style.format_key].format_str or "" for style in book.xf_list]
        cells = book.sheet_by_name(sheet)
        for row in range(cells.nrows):
            for column in range(cells.ncols):
                yield row, column, codes[cells.cell_xf_index(row, column)]

"""The cells that a workbook shows as percentages.

Such a cell stores 0.225 and shows 22.5%, which is what its author typed and what a CSV file of it
holds. The reader of values does not give formats, so they are looked up apart.
"""

import io
import posixpath
import re
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from xml.etree import ElementTree

from nirstream.errors import InputError

_BUILT_IN = {"9": "0%", "10": "0.00%"}

# In a format, a sign that is quoted or escaped is mere text, as in 0.0" %".
_LITERAL = re.compile(r'"[^"]*"|[\\_*].')


def percent_cells(content: bytes, sheet: str) -> dict[int, list[int]]:
    """Their columns by row, both counted from 0."""
    cells = defaultdict(list)
    find = _xlsx_cells if content.startswith(b"PK") else _xls_cells
    try:
        for row, column in find(content, sheet):
            cells[row].append(column)
    except Exception as error:  # xlrd has no errors of its own for a damaged file
        raise InputError(f"cannot read the cells' formats ({error}). Save it as CSV") from None
    return dict(cells)


def column_number(letters: str) -> int:
    """A is 1, and AA is 27."""
    return sum(26**place * (ord(c) - 64) for place, c in enumerate(letters[:8].upper()[::-1]))


def _is_percent(code: str) -> bool:
    return "%" in _LITERAL.sub("", code.partition(";")[0])


def _xlsx_cells(content: bytes, sheet: str) -> Iterator[tuple[int, int]]:
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        if not (styles := _percent_styles(archive)):
            return
        row = 0
        with archive.open(_sheet_path(archive, sheet)) as stream:
            for _, element in ElementTree.iterparse(stream):
                if element.tag.rpartition("}")[2] != "row":
                    continue
                # A row or a cell that states no place follows the one before.
                row, column = int(element.get("r", row + 1)), 0
                for cell in element:
                    column = column_number(cell.get("r", "").rstrip("0123456789")) or column + 1
                    if cell.get("s", "0") in styles:
                        yield row - 1, column - 1
                element.clear()


def _percent_styles(archive: zipfile.ZipFile) -> set[str]:
    if not (paths := [name for name in archive.namelist() if name.lower() == "xl/styles.xml"]):
        return set()
    styles = ElementTree.fromstring(archive.read(paths[0]))
    formats = styles.iterfind("{*}numFmts/{*}numFmt")
    codes = _BUILT_IN | {form.attrib["numFmtId"]: form.attrib["formatCode"] for form in formats}
    used = (codes.get(style.get("numFmtId", ""), "") for style in styles.iterfind("{*}cellXfs/*"))
    return {str(number) for number, code in enumerate(used) if _is_percent(code)}


def _sheet_path(archive: zipfile.ZipFile, name: str) -> str:
    sheets = ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind("{*}sheets/*")
    sheet = next(sheet for sheet in sheets if sheet.get("name") == name)
    link = next(value for key, value in sheet.items() if key.endswith("}id"))
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    target = next(other.attrib["Target"] for other in links if other.get("Id") == link)
    return posixpath.normpath(posixpath.join("/xl", target)).lstrip("/")


def _xls_cells(content: bytes, sheet: str) -> Iterator[tuple[int, int]]:
    from xlrd import open_workbook

    with open_workbook(
        file_contents=content, formatting_info=True, on_demand=True, logfile=io.StringIO()
    ) as book:
        codes = (book.format_map[style.format_key].format_str or "" for style in book.xf_list)
        if not (styles := {number for number, code in enumerate(codes) if _is_percent(code)}):
            return
        cells = book.sheet_by_name(sheet)
        for row in range(cells.nrows):
            for column in range(cells.ncols):
                if cells.cell_xf_index(row, column) in styles:
                    yield row, column

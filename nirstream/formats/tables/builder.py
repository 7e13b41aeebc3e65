"""From rows of cells to a table: the rules that text files and workbooks share."""

import re
import unicodedata
from array import array
from collections.abc import Sequence

import numpy as np
import simdjson

from nirstream.errors import InputError
from nirstream.formats.tables import limits
from nirstream.formats.tables.header import Header
from nirstream.formats.tables.numbers import decimal_marks, read_number
from nirstream.formats.tables.record import Table, name_key, some

_SUMMARY = re.compile(r"(grand )?totals?:?|(sum|mean|average|summe|mittelwert):?", re.IGNORECASE)
_UNIT = re.compile(r"[(\[].*[)\]]|-|%.*|[a-z]+/\w+|ppm|nm|cm-1|abs|a\.?u\.?|units?", re.IGNORECASE)


class TableBuilder:
    """Takes the rows below a header. Spectra go straight into one growing array."""

    def __init__(self, header: Header, decimal: str = ".") -> None:
        self.header = header
        self._decimal = decimal
        self._first_position = float(header.axis[0]) if header.channels else None
        self._marks: set[str] = set()
        self._parser = simdjson.Parser()
        self._values = array("d")
        self._rows = array("q")
        self._named: list[str] = []  # row after row
        self._skipped: list[str] = []
        self._bad_cells: list[str] = []
        self._most_rows = min(
            limits.MAX_ROWS,
            limits.MAX_VALUES // max(len(header.channels), 1),
            limits.MAX_NAMED_CELLS // max(len(header.named), 1),
        )

    def add_plain(self, row: int, named: list[str], numbers: str, separator: str) -> bool:
        """Adds a row if its channels are plain numbers: they are then parsed, exactly and at
        hundreds of megabytes a second, as a JSON array. Any other row must go to `add`."""
        if "[" in numbers or not self._rows or (named and _SUMMARY.fullmatch(named[0])):
            return False
        if separator != ",":
            numbers = numbers.replace(",", ".").replace(separator, ",")
        try:
            values = self._parser.parse(f"[{numbers}]").as_buffer(of_type="d")  # type: ignore[union-attr]
        except (ValueError, TypeError, RuntimeError):
            return False
        spectrum = memoryview(values).cast("d")
        # A row that starts as the axis does may be a header.
        if len(spectrum) != len(self.header.channels) or spectrum[0] == self._first_position:
            return False
        self._values.frombytes(values)
        self._keep(row, named)
        return True

    def add(self, row: int, cells: Sequence[str]) -> None:
        header = self.header
        cells = [cell.strip() for cell in cells]
        filled = [cell for cell in cells if cell]
        if not filled:
            return
        if kind := self._not_data(cells, filled):
            self._skipped.append(f"row {row} ({kind})")
            return
        width = len(header.cells)
        if any(cells[width:]):
            raise InputError(
                f"row {row} has {len(cells)} cells, but the header has {width}. Give every "
                "column a name, and put quotes round cells that hold the separator"
            )
        if header.channels and len(cells) <= header.channels[-1]:
            raise InputError(
                f"row {row} has {len(cells)} cells, but the header has {width}. Is it cut short?"
            )
        cells += [""] * (width - len(cells))
        named, channels = [cells[i] for i in header.named], [cells[i] for i in header.channels]
        if not channels:
            self._keep(row, named)
        elif not self.add_plain(row, named, "\t".join(channels), "\t"):
            self._add_spectrum(row, channels)
            self._keep(row, named)

    def finish(self, source: str) -> Table:
        """The table, with row numbers from 1 as its ids."""
        if not self._rows:
            raise InputError("there are no rows below the header")
        header, notes = self.header, []
        axis, spectra = header.axis, np.frombuffer(self._values).reshape(len(self._rows), -1)
        steps = np.diff(axis)
        if not ((steps > 0).all() or (steps < 0).all()):
            axis, spectra = np.sort(axis), spectra.take(np.argsort(axis), axis=1)
            notes.append("the channels were put in order")
        first, last = min(header.channels, default=0), max(header.channels, default=0)
        if strays := [repr(header.cells[i]) for i in header.named if first < i < last]:
            notes.append(f"among the channels, but not taken for one: {some(strays)}")
        if self._skipped:
            notes.append(f"skipped {some(self._skipped)}")
        if self._bad_cells:
            notes.append(f"spectra with no number at: {some(self._bad_cells, 5)}")
        marks = self._marks or decimal_marks(map(str.strip, self._named[:2000]))
        return Table(
            source=source,
            ids=[str(number) for number in range(1, len(self._rows) + 1)],
            axis=axis,
            spectra=spectra,
            rows=np.array(self._rows),
            columns=self._columns(),
            numbered=True,
            decimal=next(iter(marks)) if len(marks) == 1 else self._decimal,
            axis_unit=header.axis_unit,
            notes=tuple(f"{source}: {note}" for note in notes),
        )

    def _keep(self, row: int, named: list[str]) -> None:
        limits.check_limit(len(self._rows) + 1, self._most_rows, "rows for a table this wide")
        self._rows.append(row)
        self._named += named

    def _not_data(self, cells: list[str], filled: list[str]) -> str | None:
        header = self.header
        if filled == [cell for cell in header.cells if cell]:
            return "the header again"
        if self._rows and _SUMMARY.fullmatch(cells[0]):
            return "a summary"
        if not self._rows and all(map(_UNIT.fullmatch, filled)):
            return "units"
        if len(cells) == 1 < len(header.cells) and not read_number(cells[0]):
            return "a remark"
        return None

    def _add_spectrum(self, row: int, cells: list[str]) -> None:
        values = np.array([n[0] if (n := read_number(cell)) else np.nan for cell in cells])
        if np.array_equal(values, self.header.axis):
            raise InputError(f"row {row} is a second header, with other columns than the first")
        if not self._rows:
            self._marks = decimal_marks(cells[:200])
        if len(bad := np.flatnonzero(np.isnan(values))):
            column = self.header.cells[self.header.channels[bad[0]]]
            self._bad_cells.append(f"row {row}, column {column} ({cells[bad[0]][:20]!r})")
        self._values.frombytes(values.tobytes())

    def _columns(self) -> dict[str, list[str]]:
        columns: dict[str, list[str]] = {}
        for offset, index in enumerate(self.header.named):
            raw = self._named[offset :: len(self.header.named)]
            cells = [unicodedata.normalize("NFC", cell.strip().strip("\0")) for cell in raw]
            name = self.header.cells[index]
            if not name and not any(cells):
                continue
            name = unicodedata.normalize("NFC", name) or f"column {index + 1}"
            # A trailing space keeps both of two equal names, so that asking for either is refused.
            while name in columns and name_key(name):
                name += " "
            columns[name] = cells
        return columns

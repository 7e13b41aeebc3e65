"""Reading a table with one row a sample: a spectrum, reference values or both."""

import re
import unicodedata
from array import array
from collections.abc import Sequence

import numpy as np
import simdjson

from nirstream.errors import InputError
from nirstream.formats.tables import limits
from nirstream.formats.tables.delimited import cut_line
from nirstream.formats.tables.grid import Grid, cell_at, decimal_mark
from nirstream.formats.tables.header import Header, find_channels, read_header
from nirstream.formats.tables.ids import is_id_name
from nirstream.formats.tables.labels import is_summary
from nirstream.formats.tables.layout.header_row import ByRow
from nirstream.formats.tables.numbers import decimal_marks, read_number, read_series
from nirstream.formats.tables.positions import check_positions
from nirstream.formats.tables.record import Table, name_key, some

_UNIT = re.compile(r"[(\[].*[)\]]|-|%.*|[a-z]+/\w+|ppm|nm|cm-1|abs|a\.?u\.?|units?", re.IGNORECASE)
_TYPE = re.compile(
    r"<?(u?int(eger)?|float|double|dbl|real|num(eric|ber)?|str(ing)?|text|ch(a?r|aracter)|object"
    r"|bool(ean)?|date(time)?|factor|category|continuous|discrete|class|meta)\d*>?",
    re.IGNORECASE,
)
_MISSING = re.compile(r"n/?an?|null|none|#.*|\W*", re.IGNORECASE)


def read_by_row(grid: Grid, layout: ByRow, *, spectra: bool) -> Table:
    """The table, with row numbers from 1 as its ids. Without `spectra` it has no channels."""
    columns = list(find_channels(layout.header, set())[0])[:200] if spectra else []
    first_values = [cell_at(row, i) for row in grid.head[layout.start :][:20] for i in columns]
    header = read_header(layout.header, decimal_marks(first_values), spectra=spectra)
    if spectra and not header.channels:
        raise InputError(
            f"found no spectra, only the columns {some(filter(None, header.cells))}. A channel's "
            "header is its wavelength or wavenumber, such as 1100, and an axis that runs down a "
            "column is named wavelength. A table of reference values goes after --reference"
        )
    if spectra:
        check_positions(np.sort(header.axis), header.axis_unit)
    builder = _Builder(header, first_values)
    for row, cells in grid.rows(layout.start, builder.add_line):
        builder.add(row, cells)
    table = builder.finish(grid)
    if spectra:
        _check_values(table, header)
    return table


def _check_values(table: Table, header: Header) -> None:
    """Text of another kind may happen to have a line of numbers in order."""
    if np.isnan(table.spectra[:1000]).mean() > 0.9:
        raise InputError("found no spectra: there are hardly any numbers below the channels")
    first, step = table.spectra[0], header.axis[-1] - header.axis[-2]
    if np.allclose(np.diff([header.axis[-1], *first[:10]]), step, rtol=0.3) and len(first) > 2:
        raise InputError(f"found no spectra: row {table.rows[0]} carries on the axis above it")
    unnamed = not any(is_id_name(header.cells[index]) for index in header.named)
    if unnamed and len(first) > 2 and np.allclose(first, table.axis, rtol=0.3):
        raise InputError("there is no header: the first row is a spectrum like those below it")
    if len(header.cells) == 2 and len(table) > 10:
        raise InputError(
            "two columns of numbers are one spectrum, but the first is no axis in regular steps. "
            "If it is the axis, name it wavelength"
        )


def _named_at_ends(header: Header) -> tuple[int, int] | None:
    """How many columns stand before and after the channels, if none stands among them."""
    if not header.channels:
        return None
    before, after = header.channels[0], len(header.cells) - 1 - header.channels[-1]
    return (before, after) if before + after == len(header.named) else None


class _Builder:
    """Takes the rows below a header. Spectra go straight into one growing array."""

    def __init__(self, header: Header, first_values: list[str]) -> None:
        self._header = header
        self._marks = decimal_marks(first_values)
        # Among values this high, any mark but the decimal one may be a thousands separator.
        high = (np.abs(read_series(first_values, self._marks)) >= 100).any()
        self._thousands = {".", ","} - self._marks if high else set()
        self._first_position = float(header.axis[0]) if header.channels else None
        self._ends = _named_at_ends(header)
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

    def add_line(self, row: int, line: str, separator: str) -> bool:
        """Adds a plain line by cutting the named cells off its ends, without splitting the
        channels between. Any other row must go to `add`."""
        if self._ends is None or separator == " ":
            return False
        before, after = self._ends
        quoted: list[str] = []
        if '"' in line:
            last_quote = line.rfind('"')
            if line.count('"') % 2 or line[last_quote + 1 : last_quote + 2] != separator:
                return False
            quoted, line = cut_line(line[: last_quote + 1], separator), line[last_quote + 2 :]
            if not 0 < len(quoted) <= before:
                return False
        *left, middle = line.split(separator, before - len(quoted))
        if after:
            middle, *right = middle.rsplit(separator, after)
        else:
            middle, right = middle.removesuffix(separator), []
        named = quoted + left + right
        return len(named) == before + after and self._add_plain(row, named, middle, separator)

    def add(self, row: int, cells: list[str]) -> None:
        header = self._header
        if not any(cells):
            return
        if kind := self._not_data(cells):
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
        elif not self._add_plain(row, named, "\t".join(channels), "\t"):
            self._add_spectrum(row, channels)
            self._keep(row, named)

    def finish(self, grid: Grid) -> Table:
        if not self._rows:
            raise InputError("there are no rows below the header")
        header, notes = self._header, []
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
            source=grid.source,
            ids=[str(number) for number in range(1, len(self._rows) + 1)],
            axis=axis,
            spectra=spectra,
            rows=np.array(self._rows),
            columns=self._columns(),
            numbered=True,
            decimal=decimal_mark(grid, marks),
            axis_unit=header.axis_unit,
            notes=tuple(f"{grid.source}: {note}" for note in notes),
        )

    def _add_plain(self, row: int, named: list[str], numbers: str, separator: str) -> bool:
        """Adds a row if its channels are plain numbers: they are then parsed, exactly and at
        hundreds of megabytes a second, as a JSON array."""
        if "[" in numbers or not self._rows or (named and is_summary(named[0])):
            return False
        if self._thousands and any(mark in numbers for mark in self._thousands - {separator}):
            return False
        if separator != ",":
            numbers = numbers.replace(",", ".").replace(separator, ",")
        try:
            values = self._parser.parse(f"[{numbers}]").as_buffer(of_type="d")  # type: ignore[union-attr]
        except (ValueError, TypeError, RuntimeError):
            return False
        spectrum = memoryview(values).cast("d")
        # A row that starts as the axis does may be a header.
        if len(spectrum) != len(self._header.channels) or spectrum[0] == self._first_position:
            return False
        self._values.frombytes(values)
        self._keep(row, named)
        return True

    def _add_spectrum(self, row: int, cells: list[str]) -> None:
        values = read_series(cells, self._marks)
        if np.array_equal(values, self._header.axis):
            raise InputError(f"row {row} is a second header, with other columns than the first")
        if len(bad := np.flatnonzero(np.isnan(values))):
            column = self._header.cells[self._header.channels[bad[0]]]
            self._bad_cells.append(f"row {row}, column {column} ({cells[bad[0]][:20]!r})")
        self._values.frombytes(values.tobytes())

    def _keep(self, row: int, named: list[str]) -> None:
        self._rows.append(row)
        limits.check_limit(len(self._rows), self._most_rows, "rows for a table this wide")
        self._named += named

    def _not_data(self, cells: list[str]) -> str | None:
        header, filled = self._header, [cell for cell in cells if cell]
        if filled == [cell for cell in header.cells if cell]:
            return "the header again"
        if self._rows and is_summary(cells[0]):
            return "a summary"
        if not self._rows and all(map(_UNIT.fullmatch, filled)):
            return "units"
        if not self._rows and (all(map(_TYPE.fullmatch, filled)) or self._only_labels(cells)):
            return "types or labels"
        if len(cells) == 1 < len(header.cells) and not read_number(cells[0]):
            return "a remark"
        return None

    def _only_labels(self, cells: Sequence[str]) -> bool:
        """Whether a row has words where a spectrum has numbers, and no number anywhere."""
        channels = [cells[i] for i in self._header.channels if i < len(cells)]
        return not all(map(_MISSING.fullmatch, channels)) and not any(map(read_number, cells))

    def _columns(self) -> dict[str, list[str]]:
        columns: dict[str, list[str]] = {}
        for offset, index in enumerate(self._header.named):
            raw = self._named[offset :: len(self._header.named)]
            cells = [unicodedata.normalize("NFC", cell.strip().strip("\0")) for cell in raw]
            name = self._header.cells[index]
            if not name and not any(cells):
                continue
            name = unicodedata.normalize("NFC", name) or f"column {index + 1}"
            # A trailing space keeps both of two equal names, so that asking for either is refused.
            while name in columns and name_key(name):
                name += " "
            columns[name] = cells
        return columns

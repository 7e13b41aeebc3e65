"""The columns that qualify a result: its unit, its basis, a `<` before it, and its status."""

import re
from collections.abc import Collection, Sequence

from nirstream.formats.lab import vocabulary as words
from nirstream.formats.lab.layouts import Layout, Series
from nirstream.formats.lab.vocabulary import named, word_key
from nirstream.formats.tables.record import Table
from nirstream.monitor.lab.units import is_basis, is_known_unit, is_unit

_RATIO = re.compile(r"%|[a-z] ?/ ?\d*[a-z]", re.IGNORECASE)
_BOUNDS = {"<", ">", "<=", ">=", "≤", "≥"}
# LabWare and SampleManager write these for cancelled and rejected.
_VOID_CODES = {"x", "r"}


class Companions:
    """`chosen` are columns by which the user picked rows, so that no status in them voids one."""

    def __init__(self, table: Table, layout: Layout, chosen: Collection[str]) -> None:
        self._table, self._layout, self._chosen = table, layout, chosen
        self._headers = list(table.columns)
        self._kinds = {header: set(cells) for header, cells in table.columns.items()}
        self._first = min(self._headers.index(series.header) for series in layout.series)

    def units(self, series: Series) -> list[Sequence[str]]:
        """A column `Unit` may also hold a unit of the plant."""
        headers = self._beside(series, words.UNIT)
        measures = [header for header in headers if _holds_units(self._kinds[header])]
        if self._layout.by_result and not measures:
            measures = headers
        return [self._table.columns[header] for header in measures]

    def basis(self, series: Series) -> Sequence[str] | None:
        headers = self._beside(series, words.BASIS)
        found = [header for header in headers if any(map(is_basis, self._kinds[header]))]
        return self._table.columns[found[0]] if found else None

    def bounds(self, series: Series) -> dict[int, str]:
        """The rows whose `<` or `>` stands in a column of its own."""
        place = self._headers.index(series.header)
        near = self._headers if self._layout.by_result else self._headers[place - 1 : place]
        return {
            index: self._table.columns[header][index]
            for header in near
            if self._kinds[header] & _BOUNDS
            for index in series.indices
            if self._table.columns[header][index] in _BOUNDS
        }

    def voided(self, series: Series) -> dict[int, str]:
        """The rows that are marked as rejected, cancelled or superseded, each with its mark."""
        marks = {}
        for header in self._about(series, words.STATUS):
            codes = set() if word_key(header).endswith("flag") else _VOID_CODES
            kinds = self._kinds[header]
            marks[header] = {*named(words.VOID, kinds), *(k for k in kinds if k.lower() in codes)}
        for flag, answer in ((words.VOID, words.YES), (words.VALID, words.NO)):
            for header in self._about(series, flag):
                marks[header] = set(named(answer, self._kinds[header]))
        return {
            index: f"{header.strip()} {cell}"
            for header, void in marks.items()
            if void and header not in self._chosen
            for index in series.indices
            if (cell := self._table.columns[header][index]) in void
        }

    def _about(self, series: Series, kind: re.Pattern[str]) -> list[str]:
        """A status is the whole row's, unless the same header follows each analyte."""
        headers = named(kind, self._headers)
        keys = [word_key(header) for header in headers]
        whole_row = [header for header in headers if keys.count(word_key(header)) == 1]
        return [*whole_row, *self._beside(series, kind)]

    def _beside(self, series: Series, kind: re.Pattern[str]) -> list[str]:
        """`Fat unit`; else the next `Unit` to the right; else one to the left of every analyte."""
        general = named(kind, self._headers)
        if self._layout.by_result:
            return general
        name = word_key(series.label.name)
        own = re.compile(f"{name}({kind.pattern})|({kind.pattern}){name}")
        place = self._headers.index(series.header)
        after = [header for header in general if self._headers.index(header) > place]
        before = [header for header in general if self._headers.index(header) < self._first]
        if series.units and kind is words.UNIT:  # one further off is another column's
            after = [header for header in after if self._headers.index(header) == place + 1]
        return named(own, self._headers) or after[:1] or before


def looks_like_unit(cell: str) -> bool:
    """A, B and C are no temperatures."""
    return is_known_unit(cell) and not (len(cell) == 1 and cell.isalpha())


def _holds_units(kinds: Collection[str]) -> bool:
    return any(looks_like_unit(cell) or _RATIO.search(cell) for cell in filter(is_unit, kinds))

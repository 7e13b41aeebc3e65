"""When each row's sample was taken, and how precisely that is known."""

import re
from collections.abc import Callable
from datetime import date, datetime, time, timedelta, tzinfo
from functools import cache
from typing import NamedTuple, TypeVar

from nirstream.errors import InputError
from nirstream.formats.lab import vocabulary as words
from nirstream.formats.lab.time_columns import TimeColumns
from nirstream.formats.lab.zones import in_zone, split_header_zone, split_time_zone
from nirstream.formats.tables import dates
from nirstream.formats.tables.dates import DateOrder
from nirstream.formats.tables.record import Table

MINUTE_S = 60
_DAY = timedelta(days=1)
_MIDNIGHT = time()
_RANGE = re.compile(r"(?:.* )?(\d\d?):\d\d ?- ?(\d\d):\d\d")
_MOST_HOURS_WEST = 12
_END_OF_DAY = re.compile(r"(?<![\d:])24:00(?=(:00)?$)")
_AT_MIDNIGHT = re.compile(r".+[ T](0?0:00(:00([.,]0+)?)?|12:00(:00)? ?AM)", re.IGNORECASE)
_HEADER_ORDERS: dict[DateOrder, str] = {"dmy": r"\b(dd|tt|jj)\Wmm\W", "mdy": r"\bmm\Wdd\Wy"}
_Parsed = TypeVar("_Parsed")


class Sampled(NamedTuple):
    """As in `LabRow`."""

    time: float
    precision_s: float
    end: float | None = None

    @property
    def is_date(self) -> bool:
        return self.precision_s > MINUTE_S


class _Written(NamedTuple):
    day: date
    clock: time | None
    zone: str


class Clock:
    """Reads the rows' sampling times. Those that state no zone are in the `local` one."""

    def __init__(
        self,
        table: Table,
        columns: tuple[TimeColumns, TimeColumns],
        local: tzinfo | None,
        order: DateOrder | None,
    ) -> None:
        self._table, self._local = table, local
        self._start, self._end = columns
        self._zone_column = next(iter(_zone_columns(table)), None)
        zones = {h: split_header_zone(h)[1] for pair in columns for h in pair if h}
        any_zone = next(filter(None, zones.values()), "")
        self._header_zones = {header: zone or any_zone for header, zone in zones.items()}
        self.headers = {*zones, *_zone_columns(table)}
        self._midnight_is_date = False
        order = order or shown_order(table, columns)
        self._moment = cache(lambda text: dates.read_moment(text, order))

    def take_midnights_for_dates(self) -> bool:
        """A database writes a date as its midnight. That shows where every row is at midnight."""
        if self._start.date and not (self._start.clock or any(self._end)):
            cells = [cell for cell in self._table.columns[self._start.date] if cell]
            self._midnight_is_date = len(cells) > 1 and all(map(_AT_MIDNIGHT.fullmatch, cells))
        return self._midnight_is_date

    def read(self, index: int) -> Sampled | None:
        start = self._written(index, self._start, None)
        end = self._written(index, self._end, start and start.day)
        if start is None:
            if end:
                raise self._error(index, self._start, "there is an end but no start")
            return None
        if start.clock is None or self._midnight_is_date:
            if not (self._local or start.zone):
                return None
            first = self._seconds(index, self._start, start._replace(clock=None))
            precision_s = self._seconds(index, self._start, _next_midnight(start)) - first
        else:
            first = self._seconds(index, self._start, start)
            precision_s = 0 if start.clock.second or start.clock.microsecond else MINUTE_S
        return Sampled(first, precision_s, end and self._end_s(index, end, first))

    def _end_s(self, index: int, end: _Written, start_s: float) -> float | None:
        last = self._seconds(index, self._end, _next_midnight(end) if end.clock is None else end)
        if last <= start_s and not self._end.date:  # a shift that runs past midnight
            if last == start_s:
                raise self._error(
                    index, self._end, "it could end at once or a day later. Add its date"
                )
            last = self._seconds(index, self._end, end._replace(day=end.day + _DAY))
        if last < start_s:
            raise self._error(index, self._end, "the sample ends before it starts")
        return last if last > start_s else None

    def _written(self, index: int, columns: TimeColumns, day: date | None) -> _Written | None:
        """`day` is that of a time of day with no column of dates."""
        written = None
        if columns.date and (cell := self._parse(index, columns.date, self._moment)):
            (day, clock), zone, carry = cell
            written = _Written(day + carry, clock, zone)
        elif columns.date:
            return None
        wants_clock = written is None or written.clock in (None, _MIDNIGHT)
        if not (columns.clock and day and wants_clock):
            return written
        if cell_of_clock := self._parse(index, columns.clock, dates.read_clock):
            clock, zone, carry = cell_of_clock
            return _Written(day + carry, clock, zone)
        return written and written._replace(clock=None)

    def _parse(
        self, index: int, header: str, read: Callable[[str], _Parsed]
    ) -> tuple[_Parsed, str, timedelta] | None:
        """What a cell holds, its zone, and the day that 24:00 carries over."""
        if not (cell := self._table.columns[header][index]).strip("-"):
            return None
        text, zone = split_time_zone(" ".join(cell.split()))
        if self._zone_column:
            zone = zone or self._table.columns[self._zone_column][index]
        text, days = _END_OF_DAY.subn("00:00", text)
        try:
            if (span := _RANGE.fullmatch(text)) and int(span[2]) > min(
                int(span[1]), _MOST_HOURS_WEST
            ):
                raise InputError(
                    f"{text!r} could be a period or have an offset. Give the end its own column"
                )
            return read(text), zone or self._header_zones[header], days * _DAY
        except InputError as error:
            raise InputError(f"{self._table.place(index, header)}: {error}") from None

    def _seconds(self, index: int, columns: TimeColumns, written: _Written) -> float:
        try:
            if written.clock is not None:
                moment = datetime.combine(written.day, written.clock)
                return in_zone(moment, written.zone, self._local).timestamp()
            # Where the clocks change at midnight, a day still has a first moment.
            noon = in_zone(datetime.combine(written.day, time(12)), written.zone, self._local)
            return noon.replace(hour=0).timestamp()
        except InputError as error:
            raise self._error(index, columns, str(error)) from None

    def _error(self, index: int, columns: TimeColumns, problem: str) -> InputError:
        header = columns.date or columns.clock or ""
        return InputError(f"{self._table.place(index, header)}: {problem}")


def shown_order(table: Table, columns: tuple[TimeColumns, TimeColumns]) -> DateOrder | None:
    """The order of day and month that the dates show, else one in a header: `Date (dd/mm/yy)`."""
    headers = [pair.date for pair in columns if pair.date]
    text = " ".join(headers).lower()
    stated = (order for order, form in _HEADER_ORDERS.items() if re.search(form, text))
    cells = {cell for header in headers for cell in table.columns[header]}
    return dates.shown_order(cells) or next(stated, None)


def _next_midnight(written: _Written) -> _Written:
    return _Written(written.day + _DAY, None, written.zone)


def _zone_columns(table: Table) -> list[str]:
    """A bare `Zone` may be a part of the plant, even the west or the wet one."""

    def holds_zones(header: str) -> bool:
        kinds = {cell.upper() for cell in table.columns[header]} - {"WEST", "WET", "LOCAL"}
        return any(split_header_zone(cell)[1] for cell in kinds)

    headers = words.named(words.ZONE, table.columns)
    return [header for header in headers if words.word_key(header) != "zone" or holds_zones(header)]

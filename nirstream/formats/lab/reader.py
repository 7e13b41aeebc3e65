"""Lab values from a LIMS export or a spreadsheet: one row a sample, one column an analyte."""

import math
import re
from collections.abc import Sequence
from datetime import time, tzinfo
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from nirstream.errors import InputError
from nirstream.formats.lab.records import LabAnalyte, LabRow, LabTable
from nirstream.formats.table import PathName, Table, read_table
from nirstream.formats.tables import dates
from nirstream.formats.tables.dates import DateOrder
from nirstream.formats.tables.ids import usual_id_header
from nirstream.formats.tables.record import name_key, some, split_unit
from nirstream.formats.tables.selection import select_rows

# Most telling first. When a sample was received or analysed is no use for pairing.
_SAMPLED = "(sampl(e|ed|ing)|taken|collect(ed|ion))"
_WHEN = "(date|time|date[/&]?time|timestamp)"
_TIME_NAMES = [
    re.compile(f"{_SAMPLED}{_WHEN}|{_WHEN}(of)?{_SAMPLED}|(sampled|taken|collected)(at|on)?"),
    re.compile(f"{_WHEN}|datum|(uhr)?zeit|heure|fecha|hora"),
]
_CLOCK_ONLY = re.compile(r"\d{1,2}[:.h]\d\d([:.]\d\d([.,]\d+)?)?( ?[ap]m)?|0([.,]\d+)?", re.I)


def read_lab_table(
    path: PathName,
    analytes: Sequence[LabAnalyte],
    time_zone: tzinfo | str | None,
    date_order: DateOrder | None = None,
    *,
    id_column: str | None = None,
    time_column: str | None = None,
    date_column: str | None = None,
    end_column: str | None = None,
    sheet: str | None = None,
    rows: Sequence[str] = (),
) -> LabTable:
    """Values of the `analytes` that have a column, under the names given here.

    Times with no offset are in `time_zone`. `time_column` holds the date too, unless there is a
    `date_column`. One bad row refuses the file, so an import is never half done.
    """
    table = read_table(path, sheet=sheet, spectra=False)
    table = table.take(select_rows(table, rows))
    units = {analyte.name: analyte.unit for analyte in analytes}
    present = [name for name in units if table.find(name)]
    if not present:
        raise InputError(
            f"{table.source} has no column for {some(units)}, only {some(table.columns, 20)}"
        )
    notes = [*table.notes, *(note for name in present for note in table.non_values(name))]
    if absent := [name for name in units if name not in present]:
        notes.append(f"{table.source} has no column for {some(absent)}")
    for name in present:
        _check_unit(table, name, units[name])
    columns = {name: table.numbers(name).tolist() for name in present}

    id_header = table.header(id_column) if id_column else usual_id_header(table)
    date_header, clock_header = time_headers(table, date_column, time_column)
    if not (id_header or date_header):
        raise InputError(
            f"{table.source}: none of {some(table.columns, 20)} is a usual name for the sample id "
            "or the sampling time. Name them: --id-column, --time-column"
        )
    if not date_header:
        notes.append(f"{table.source} has no sampling time, so values pair by sample id alone")
    clock = Clock(table, date_header, clock_header, _zone(time_zone), date_order)

    samples = []
    for i, row in enumerate(table.rows.tolist()):
        values = {name: column[i] for name, column in columns.items() if not math.isnan(column[i])}
        if not values:
            continue
        sample_id, sampled = (id_header and table.columns[id_header][i]) or None, clock.read(i)
        if sample_id is None and sampled is None:
            raise InputError(
                f"{table.source}, row {row} has neither a sample id nor a date with a time of day"
            )
        samples.append(LabRow(row, sample_id, sampled, 60, None, values))
    _check_repeats(table, samples)
    if date_header and (untimed := [row.row for row in samples if row.time is None]):
        notes.append(f"{table.source}: no time of day, so paired by id alone: row {some(untimed)}")
    return LabTable(tuple(samples), tuple(notes))


def _check_unit(table: Table, name: str, expected: str) -> None:
    """Words after the unit, as in `% w/w`, are no other unit."""
    stated = split_unit(table.header(name))[1]
    keys = sorted((name_key(stated), name_key(expected)), key=len)
    if keys[0] not in keys[1]:
        raise InputError(
            f"{table.source}: the column {table.header(name)} is in {stated}, but the model's "
            f"{name} is in {expected}. Convert the values, or correct the header"
        )


def _check_repeats(table: Table, rows: Sequence[LabRow]) -> None:
    """A second value might be a correction, a replicate or another sample."""
    first: dict[tuple[str | None, float | None, str], LabRow] = {}
    for row in rows:
        for name, value in row.values.items():
            other = first.setdefault((row.sample_id, row.time, name), row)
            if other.values[name] != value:
                raise InputError(
                    f"{table.source}: rows {other.row} and {row.row} give one sample two values "
                    f"of {name}. Keep the one that counts"
                )


class Clock:
    """Reads each row's sampling time from one column or two."""

    def __init__(
        self,
        table: Table,
        date_header: str | None,
        clock_header: str | None,
        zone: tzinfo | None,
        order: DateOrder | None,
    ) -> None:
        self._table, self._zone = table, zone
        self._date_header, self._clock_header = date_header, clock_header
        self._dates = table.columns[date_header] if date_header else []
        self._order = order or dates.shown_order(self._dates)

    def read(self, index: int) -> float | None:
        if not (self._date_header and self._dates[index]):
            return None
        header = self._date_header
        try:
            day, clock = dates.read_moment(self._dates[index], self._order)
            if self._clock_header and clock in (None, time()):
                header = self._clock_header
                text = self._table.columns[header][index]
                clock = dates.read_clock(text) if text else None
            return None if clock is None else dates.epoch_seconds(day, clock, self._zone)
        except InputError as error:
            raise InputError(f"{self._table.place(index, header)}: {error}") from None


def time_headers(
    table: Table, date_column: str | None, time_column: str | None
) -> tuple[str | None, str | None]:
    """The column with the date, and the one with the time of day if that is apart."""
    if date_column and time_column:
        return table.header(date_column), table.header(time_column)
    named = [table.header(name) for name in (date_column, time_column) if name]
    keys = {h: name_key(split_unit(h)[0]) for h, cells in table.columns.items() if any(cells)}
    tiers = [named, *([h for h in keys if usual.fullmatch(keys[h])] for usual in _TIME_NAMES)]
    clocks = {h for tier in tiers for h in tier if _holds_clocks(table.columns[h])}
    found = []
    for is_clock in (False, True):
        kinds = ([h for h in tier if (h in clocks) == is_clock] for tier in tiers)
        best = next(filter(None, kinds), [])
        if len(best) > 1:
            raise InputError(
                f"{table.source}: the columns {some(best)} could each say when the sample was "
                "taken. Name one: --time-column"
            )
        found.append(best[0] if best else None)
    if found[1] and not found[0]:
        raise InputError(
            f"{table.source}: column {found[1]} has times but no dates. Name theirs: --date-column"
        )
    return found[0], found[1]


def _holds_clocks(cells: Sequence[str]) -> bool:
    return bool(_CLOCK_ONLY.fullmatch(next(filter(None, cells), "")))


def _zone(zone: tzinfo | str | None) -> tzinfo | None:
    try:
        return ZoneInfo(zone) if isinstance(zone, str) else zone
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise InputError(f"{zone!r} is not a time zone, such as Europe/Berlin") from None

"""When the rows of an instrument's log were scanned, so that an old one does not pass for live."""

from contextlib import suppress
from datetime import datetime
from typing import get_args

from nirstream.errors import InputError
from nirstream.formats.lab.sampling_times import Clock
from nirstream.formats.lab.time_columns import find_time_columns
from nirstream.formats.tables.dates import DateOrder
from nirstream.formats.tables.record import Table


def row_times(table: Table, modified: float) -> list[float]:
    """The latest that each can have been: by its own date and time, or the file's last change.

    Where day and month could be exchanged, the last row is taken to be near that change.
    """
    readings = []
    for order in get_args(DateOrder) if len(table) > 1 else ():
        with suppress(InputError):  # such as a column of elapsed times
            readings.append(_stated(table, order, modified))
    times = min(readings, key=lambda own: abs(max(own) - modified), default=[modified] * len(table))
    return [min(time, modified) for time in times]


def _stated(table: Table, order: DateOrder, modified: float) -> list[float]:
    zone = datetime.fromtimestamp(modified).astimezone().tzinfo
    clock = Clock(table, find_time_columns(table), zone, order)
    sampled = map(clock.read, range(len(table)))
    return [each.time + each.precision_s if each else modified for each in sampled]

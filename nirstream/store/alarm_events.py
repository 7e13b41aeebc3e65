"""Every change of every alarm."""

import sqlite3
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from msgspec.structs import asdict

from nirstream.monitor.alarms.machine import AlarmEvent
from nirstream.store.rows import insert, rows_of_line

_COLUMNS = AlarmEvent.__struct_fields__


class LoggedEvent(NamedTuple):
    number: int
    line: str
    event: AlarmEvent

    @property
    def subject(self) -> str:
        where = " ".join(filter(None, (self.line, self.event.product, self.event.analyte)))
        return f"{where}: {self.event.alarm}"


def last_event_number(db: sqlite3.Connection) -> int:
    number: int = db.execute("SELECT coalesce(max(number), 0) FROM alarm_events").fetchone()[0]
    return number


def add_events(db: sqlite3.Connection, events: Iterable[LoggedEvent]) -> None:
    for number, line, event in events:
        insert(db, "alarm_events", number=number, line=line, **asdict(event))


def events_after(db: sqlite3.Connection, number: int, most: int) -> list[LoggedEvent]:
    query = f"""SELECT number, line, {", ".join(_COLUMNS)} FROM alarm_events
        WHERE number > ? ORDER BY number LIMIT ?"""
    rows = db.execute(query, (number, most))
    return [LoggedEvent(number, line, AlarmEvent(*event)) for number, line, *event in rows]


def events_of_line(db: sqlite3.Connection, line: str, until: float) -> Iterator[AlarmEvent]:
    for row in rows_of_line(db, "alarm_events", _COLUMNS, line, "+time < ?", until):
        yield AlarmEvent(*row)

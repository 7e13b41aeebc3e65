"""The records of what happened: commands, refused messages and alarm events."""

import sqlite3
from collections.abc import Iterable
from typing import NamedTuple

import msgspec

from nirstream.monitor.alarms.machine import AlarmEvent
from nirstream.monitor.commands import Command

_KEPT_REFUSALS = 10_000
_KEPT_BYTES = 2_000


class LoggedEvent(NamedTuple):
    number: int
    line: str
    event: AlarmEvent

    @property
    def subject(self) -> str:
        where = " ".join(filter(None, (self.line, self.event.product, self.event.analyte)))
        return f"{where}: {self.event.alarm}"


def add_command(
    db: sqlite3.Connection,
    line: str,
    time: float,
    after_result: int,
    command: Command,
    outcome: str,
) -> None:
    content = msgspec.json.encode(command).decode()
    db.execute(
        "INSERT INTO journal VALUES (NULL, ?, ?, ?, ?, ?)",
        (line, time, after_result, content, outcome),
    )


def add_refusal(
    db: sqlite3.Connection, line: str, time: float, topic: str, reason: str, payload: bytes
) -> None:
    beginning = payload[:_KEPT_BYTES].decode(errors="replace")
    number = db.execute(
        "INSERT INTO refusals VALUES (NULL, ?, ?, ?, ?, ?)", (line, time, topic, reason, beginning)
    ).lastrowid
    db.execute("DELETE FROM refusals WHERE number <= ? - ?", (number, _KEPT_REFUSALS))


def last_event_number(db: sqlite3.Connection) -> int:
    number: int = db.execute("SELECT coalesce(max(number), 0) FROM alarm_events").fetchone()[0]
    return number


def add_events(db: sqlite3.Connection, events: Iterable[LoggedEvent]) -> None:
    db.executemany(
        f"INSERT INTO alarm_events VALUES ({', '.join('?' * 12)})",
        [(number, line, *msgspec.structs.astuple(event)) for number, line, event in events],
    )


def events_after(db: sqlite3.Connection, number: int, most: int) -> list[LoggedEvent]:
    rows = db.execute(
        "SELECT * FROM alarm_events WHERE number > ? ORDER BY number LIMIT ?", (number, most)
    )
    return [LoggedEvent(row[0], row[1], AlarmEvent(*row[2:])) for row in rows]

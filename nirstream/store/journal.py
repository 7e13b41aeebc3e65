"""The audit trail: every command that a line carried out."""

import sqlite3
from collections.abc import Iterator
from math import inf
from typing import NamedTuple

import msgspec

from nirstream.monitor.commands import Command, SetState
from nirstream.monitor.moments import Now
from nirstream.monitor.signals import Signals
from nirstream.store.results import last_serial
from nirstream.store.rows import insert, rows_of_line

_decode = msgspec.json.Decoder(Command).decode


class JournalEntry(NamedTuple):
    """`after_result` is the serial of the last result before it."""

    number: int
    time: float
    after_result: int
    command: Command
    outcome: str


def add_entry(
    db: sqlite3.Connection, line: str, time: float, command: Command, outcome: str
) -> int:
    """Returns its number."""
    return insert(
        db,
        "journal",
        line=line,
        time=time,
        after_result=last_serial(db),
        command=msgspec.json.encode(command).decode(),
        outcome=outcome,
    )


def entries(
    db: sqlite3.Connection, line: str, until: float, holding: str = ""
) -> Iterator[JournalEntry]:
    """All, or those whose command's JSON is `holding` some text."""
    condition = "+time < ? AND instr(command, ?)"
    rows = rows_of_line(db, "journal", JournalEntry._fields, line, condition, until, holding)
    for number, time, after_result, command, outcome in rows:
        yield JournalEntry(number, time, after_result, _decode(command), outcome)


def last_maintenance(db: sqlite3.Connection, line: str, until: float) -> float:
    """When it was last switched on or off; minus infinity if never."""
    signals, time = Signals(), -inf
    for entry in entries(db, line, until, holding='"maintenance"'):
        if isinstance(entry.command, SetState):
            before = bool(signals.maintenance)
            signals.set(entry.command, Now(entry.time, entry.time))
            if bool(signals.maintenance) != before:
                time = entry.time
    return time

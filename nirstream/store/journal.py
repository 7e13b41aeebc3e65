"""The audit trail: every command that a line carried out."""

import sqlite3
from collections.abc import Iterator
from typing import NamedTuple

import msgspec

from nirstream.monitor.commands import Command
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


def entries(db: sqlite3.Connection, line: str, until: float) -> Iterator[JournalEntry]:
    rows = rows_of_line(db, "journal", JournalEntry._fields, line, "+time < ?", until)
    for number, time, after_result, command, outcome in rows:
        yield JournalEntry(number, time, after_result, _decode(command), outcome)

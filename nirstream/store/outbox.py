"""Results and batch records as they are to be published, until the broker has acknowledged them."""

import sqlite3
from collections.abc import Collection, Sequence

from msgspec import Struct

from nirstream.store.results import last_serial
from nirstream.store.rows import insert_all


class Outgoing(Struct, frozen=True, gc=False):
    """After `live_until`, on the steady clock, it goes out as part of a backlog.

    That is infinite for what never claimed to be live.
    """

    serial: int
    topic: str
    payload: bytes
    live_until: float


def add_outgoing(db: sqlite3.Connection, rows: Sequence[Outgoing]) -> None:
    insert_all(db, "outbox", rows)


def last_outgoing(db: sqlite3.Connection) -> int:
    """The serial after which a new run numbers its messages."""
    waiting: int = db.execute("SELECT coalesce(max(serial), 0) FROM outbox").fetchone()[0]
    return max(waiting, last_serial(db))


def outgoing(db: sqlite3.Connection, after: int, most: int) -> list[Outgoing]:
    columns = ", ".join(Outgoing.__struct_fields__)
    query = f"SELECT {columns} FROM outbox WHERE serial > ? ORDER BY serial LIMIT ?"
    return [Outgoing(*row) for row in db.execute(query, (after, most))]


def remove_outgoing(db: sqlite3.Connection, serials: Collection[int]) -> None:
    first, last = min(serials), max(serials)
    if last - first + 1 == len(serials):
        db.execute("DELETE FROM outbox WHERE serial BETWEEN ? AND ?", (first, last))
    else:
        db.executemany("DELETE FROM outbox WHERE serial = ?", [(serial,) for serial in serials])


def count_outgoing(db: sqlite3.Connection) -> int:
    """Up to a limit, since counting takes time and a refused topic's results pile up for days."""
    query = "SELECT count(*) FROM (SELECT 1 FROM outbox LIMIT 100000)"
    count: int = db.execute(query).fetchone()[0]
    return count

"""Writing results with their spectra, and the outbox that holds them until they are published."""

import sqlite3
from collections.abc import Collection, Iterable, Sequence
from math import nan
from typing import NamedTuple

import msgspec

from nirstream.monitor.records import Result

_encode = msgspec.json.Encoder().encode


class Outgoing(NamedTuple):
    serial: int
    topic: str
    payload: bytes
    live_until: float


def last_serial(db: sqlite3.Connection) -> int:
    serial: int = db.execute("SELECT coalesce(max(serial), 0) FROM results").fetchone()[0]
    return serial


def stored_level(db: sqlite3.Connection, line: str, id: str, time: float) -> float | None:
    """The spectrum's mean absorbance: NaN if it had none, and None if it is not stored."""
    query = "SELECT level FROM results WHERE line = ? AND time = ? AND id = ?"
    row = db.execute(query, (line, time, id)).fetchone()
    return row and (nan if row[0] is None else row[0])


def add_results(
    db: sqlite3.Connection, line: str, results: Sequence[tuple[int, str, Result]], received: float
) -> None:
    """`results` holds each one's serial and id too."""
    rows, spectra = [], []
    for serial, id, result in results:
        reading = result.reading
        spectrum = reading.spectrum
        # sqlite3 binds exact ints, floats and text several times faster than bool or None.
        # It stores NaN as NULL.
        rows.append(
            (
                serial,
                line,
                id,
                result.time,
                received,
                +result.timed,
                +result.live,
                nan if spectrum.seq is None else spectrum.seq,
                spectrum.sample_id,
                spectrum.belt or "",
                reading.product,
                reading.model.id if reading.model else "",
                result.status,
                result.reason,
                result.state,
                result.health,
                _encode(result.values).decode(),
                reading.level,
                reading.t2,
                reading.q,
            )
        )
        if reading.absorbance is not None:
            spectra.append((serial, reading.absorbance))
    db.executemany(f"INSERT INTO results VALUES ({', '.join('?' * 20)})", rows)
    db.executemany("INSERT INTO spectra VALUES (?, ?)", spectra)


def add_outgoing(db: sqlite3.Connection, rows: Iterable[tuple[int, str, bytes, float]]) -> None:
    db.executemany("INSERT INTO outbox VALUES (?, ?, ?, ?)", rows)


def outgoing(db: sqlite3.Connection, after: int, most: int) -> list[Outgoing]:
    query = "SELECT * FROM outbox WHERE serial > ? ORDER BY serial LIMIT ?"
    return list(map(Outgoing._make, db.execute(query, (after, most))))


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

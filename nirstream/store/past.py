"""Reading a line's past, for `replay`, `report` and `model recalibrate`.

Long reads go a page at a time, so that the daemon's write-ahead log can be reused meanwhile.
"""

import sqlite3
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator
from functools import partial
from itertools import islice
from math import inf
from typing import Any, NamedTuple

import msgspec
import numpy as np

from nirstream.model.arrays import Floats
from nirstream.monitor.alarms.machine import AlarmEvent
from nirstream.monitor.commands import Command
from nirstream.monitor.lab.history import LabValue
from nirstream.store.history import LAB_COLUMNS
from nirstream.store.results import last_serial

_PAGE = 2000
_COUNTED_PAGE = 100_000

_decode_command = msgspec.json.Decoder(Command).decode


class StoredResult(NamedTuple):
    """`absorbance` is None where the message had none that fitted, or it has aged out."""

    serial: int
    id: str
    time: float
    received: float
    timed: bool
    live: bool
    seq: int | None
    sample_id: str
    product: str
    belt: Any
    model: str
    status: str
    reason: str
    absorbance: bytes | None


class Entry(NamedTuple):
    """A command of the journal."""

    time: float
    after_result: int
    command: Command
    outcome: str


class Minute(NamedTuple):
    """The `ok` predictions of one analyte."""

    time: float
    product: str
    analyte: str
    spectra: int
    total: float
    low: float
    high: float


def serials(db: sqlite3.Connection, since: float, until: float) -> range:
    """Those of all lines' results that arrived in a period."""
    stored = range(_first(db, "results"), last_serial(db) + 1)
    start, stop = (bisect_left(stored, time, key=partial(arrival, db)) for time in (since, until))
    return stored[start:stop]


def arrival(db: sqlite3.Connection, serial: int) -> float:
    """Of this result, or of the oldest if it has aged out."""
    query = "SELECT received FROM results WHERE serial >= ? ORDER BY serial LIMIT 1"
    time: float = db.execute(query, (serial,)).fetchone()[0]
    return time


def first_spectrum(db: sqlite3.Connection) -> int:
    """The serial before which all raw spectra have aged out."""
    # Messages without a usable spectrum never had one.
    query = """SELECT serial + 1 FROM results WHERE serial < ? AND status IN ('ok', 'outlier')
        ORDER BY serial DESC LIMIT 1"""
    row = db.execute(query, (_first(db, "spectra"),)).fetchone()
    return row[0] if row else _first(db, "results")


def results_reach(db: sqlite3.Connection) -> float | None:
    """When the oldest result arrived, if older ones have aged out."""
    row = db.execute("SELECT serial, received FROM results ORDER BY serial LIMIT 1").fetchone()
    return row[1] if row and row[0] > 1 else None


def count_results(db: sqlite3.Connection, line: str, span: range) -> Counter[tuple[str, str]]:
    """By status and health."""
    query = """SELECT status, health, count(*) FROM results
        WHERE serial >= ? AND serial < ? AND +line = ? GROUP BY 1, 2"""
    counts: Counter[tuple[str, str]] = Counter()
    for start in span[::_COUNTED_PAGE]:
        page = start, min(start + _COUNTED_PAGE, span.stop), line
        counts.update({(status, health): n for status, health, n in db.execute(query, page)})
    return counts


def results(db: sqlite3.Connection, line: str, span: range) -> Iterator[StoredResult]:
    query = f"""SELECT {", ".join(StoredResult._fields)}
        FROM results LEFT JOIN spectra USING (serial)
        WHERE serial >= ? AND serial < ? AND +line = ? ORDER BY serial"""
    for start in span[::_PAGE]:
        page = db.execute(query, (start, min(start + _PAGE, span.stop), line)).fetchall()
        yield from map(StoredResult._make, page)


def journal(db: sqlite3.Connection, line: str, until: float) -> Iterator[Entry]:
    columns = "time, after_result, command, outcome"
    for time, serial, command, outcome in _rows(db, "journal", columns, line, "+time < ?", until):
        yield Entry(time, serial, _decode_command(command), outcome)


def alarm_events(db: sqlite3.Connection, line: str, until: float) -> Iterator[AlarmEvent]:
    columns = ", ".join(AlarmEvent.__struct_fields__)
    return (
        AlarmEvent(*row) for row in _rows(db, "alarm_events", columns, line, "+time < ?", until)
    )


def lab_values(db: sqlite3.Connection, line: str, since: float, until: float) -> list[LabValue]:
    """Those sampled in a period, or received in it where that time is unknown."""
    period = "coalesce(sampled_at, received) >= ? AND coalesce(sampled_at, received) < ?"
    return [
        LabValue(*row) for row in _rows(db, "lab_values", LAB_COLUMNS, line, period, since, until)
    ]


def lab_value(db: sqlite3.Connection, number: int) -> LabValue:
    query = f"SELECT {LAB_COLUMNS} FROM lab_values WHERE number = ?"
    return LabValue(*db.execute(query, (number,)).fetchone())


def last_sampling(db: sqlite3.Connection, line: str) -> float:
    """When the latest sample with a lab value was taken, or 0."""
    query = "SELECT max(sampled_at) FROM lab_values WHERE line = ?"
    return db.execute(query, (line,)).fetchone()[0] or 0.0


def pair_spectrum(db: sqlite3.Connection, value: LabValue) -> Floats | None:
    """The mean absorbance behind a pair, unless its spectra had aged out when it was made."""
    query = "SELECT absorbance FROM pair_spectra WHERE number = ?"
    row = db.execute(query, (value.number,)).fetchone()
    return _absorbance(row[0]) if row else None


def pair_scans(
    db: sqlite3.Connection, line: str, value: LabValue, window_s: float, most: int
) -> Floats | None:
    """Up to `most` of the spectra (scans, channels) behind a pair, unless they have aged out."""
    query = "SELECT sample_id, moment FROM results JOIN spectra USING (serial) WHERE serial = ?"
    if not (first := db.execute(query, (value.first_result,)).fetchone()):
        return None
    sample_id, moment = first
    if sample_id and sample_id == value.sample_id:
        paired = "sample_id != '' AND sample_id = :id AND moment >= :moment"
    else:
        paired = "timed AND state = 'measuring' AND time BETWEEN :moment AND :moment + :window"
    query = f"""SELECT absorbance FROM results JOIN spectra USING (serial)
        WHERE line = :line AND {paired} AND model = :model AND state != 'maintenance'
        AND (status = 'ok' OR status = 'outlier' AND :outliers) ORDER BY moment LIMIT :count"""
    parameters = {
        "line": line,
        "id": sample_id,
        "moment": moment,
        "window": window_s,
        "model": value.model,
        "outliers": value.with_outliers,
        "count": value.spectra,
    }
    rows = islice(db.execute(query, parameters), 0, None, -(-value.spectra // most))
    scans = [_absorbance(stored) for (stored,) in rows]
    return np.array(scans) if scans else None


def latest_spectra(
    db: sqlite3.Connection, line: str, product: str, since: float, until: float, most: int
) -> list[tuple[str, Floats]]:
    """A period's last measured spectra, oldest first, each with its model's id for the axis."""
    span = serials(db, since, until)
    query = """SELECT model, absorbance FROM results JOIN spectra USING (serial)
        WHERE serial >= ? AND serial < ? AND +line = ? AND product = ? AND +moment >= ?
        AND state = 'measuring' AND status IN ('ok', 'outlier') ORDER BY serial DESC LIMIT ?"""
    start = max(span.start, _first(db, "spectra"))
    rows = db.execute(query, (start, span.stop, line, product, since, most)).fetchall()
    return [(model, _absorbance(stored)) for model, stored in reversed(rows)]


def minutes(db: sqlite3.Connection, line: str, since: float, until: float) -> Iterator[Minute]:
    query = f"""SELECT minute, product, analyte, count, total, low, high FROM summaries
        WHERE line = ? AND (minute, product, analyte) > (?, ?, ?) AND minute < ?
        ORDER BY minute, product, analyte LIMIT {_PAGE}"""
    after = since, "", ""
    while page := db.execute(query, (line, *after, until)).fetchall():
        yield from map(Minute._make, page)
        after = page[-1][:3]


def _absorbance(stored: bytes) -> Floats:
    return np.frombuffer(stored, "<f4").astype(np.float64)


def _first(db: sqlite3.Connection, table: str) -> int:
    first: int | None = db.execute(f"SELECT min(serial) FROM {table}").fetchone()[0]
    return first or last_serial(db) + 1


def _rows(
    db: sqlite3.Connection, table: str, columns: str, line: str, condition: str, *values: float
) -> Iterator[tuple[Any, ...]]:
    """A line's rows in the order of their numbers, to which the unary plus keeps SQLite."""
    query = f"""SELECT number, {columns} FROM {table}
        WHERE number > ? AND +line = ? AND {condition} ORDER BY number LIMIT {_PAGE}"""
    after = 0
    while page := db.execute(query, (after, line, *values)).fetchall():
        yield from (row[1:] for row in page)
        after = page[-1][0]


def last_maintenance(db: sqlite3.Connection, line: str, until: float) -> float:
    """When it was last switched on or off; minus infinity if never."""
    query = """SELECT max(time) FROM journal
        WHERE line = ? AND time < ? AND outcome LIKE 'Now %maintenance is o%'"""
    time: float | None = db.execute(query, (line, until)).fetchone()[0]
    return time or -inf

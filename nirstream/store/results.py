"""One row for each spectrum, with its verdicts."""

import sqlite3
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from functools import partial
from math import nan
from typing import Any, NamedTuple

from msgspec import Struct

from nirstream.monitor.health import STATUSES
from nirstream.monitor.lab.sample_ids import sample_key
from nirstream.monitor.result import Result
from nirstream.store.rows import PAGE, insert_all
from nirstream.store.verdicts import RANK_IN_TRUST, VerdictCodec, decode_values, unusable

_COUNTED_PAGE = 100_000


class _Row(Struct, gc=False):
    """sqlite3 binds exact ints, floats and text several times faster than bool or None, and
    stores NaN as NULL."""

    serial: int
    line: str
    id: str
    time: float
    received: float
    timed: int
    live: int
    seq: float
    sample_id: str
    sample_key: str
    belt: str
    product: str
    product_sure: int
    model: str
    status: str
    reason: str
    state: str
    health: str
    predictions: str
    trust: str
    level: float
    t2: float
    q: float
    batch: str
    unlisted: str
    scans: int
    standard: str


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
    level: float | None
    standard: str
    absorbance: bytes | None


class Judged(NamedTuple):
    """`moment` is a result's time, or its arrival where that is not trusted."""

    line: str
    moment: float
    product: str
    values: dict[str, float]
    unusable: Collection[str]


_STORED = f"SELECT {', '.join(StoredResult._fields)} FROM results LEFT JOIN spectra USING (serial)"


def add_results(db: sqlite3.Connection, results: Sequence[Result]) -> None:
    rows, encode = [], VerdictCodec(db).encode
    for result in results:
        scored, spectrum = result.scored, result.scored.spectrum
        predictions, trust = encode(result.verdicts)
        rows.append(
            _Row(
                serial=result.serial,
                line=result.line,
                id=result.id,
                time=result.time,
                received=result.received,
                timed=+result.timed,
                live=+result.live,
                seq=nan if spectrum.seq is None else spectrum.seq,
                sample_id=spectrum.sample_id,
                sample_key=spectrum.sample_id and sample_key(spectrum.sample_id),
                belt=spectrum.belt or "",
                product=scored.product,
                product_sure=+result.product_sure,
                model=scored.model.id if scored.model else "",
                status=result.status,
                reason=result.reason,
                state=result.state,
                health=result.health,
                predictions=predictions,
                trust=trust,
                level=scored.level,
                t2=scored.t2,
                q=scored.q,
                batch=result.batch,
                unlisted=scored.unlisted,
                scans=spectrum.scans,
                standard=spectrum.standard,
            )
        )
    insert_all(db, "results", rows)


def distrust_times(db: sqlite3.Connection, line: str, since_serial: int) -> tuple[float, float]:
    """No result of the line from this one on may pair by its time. Returns those times' span."""
    since = "+line = ? AND serial >= ?"  # the unary plus keeps SQLite to the serials
    db.execute(f"UPDATE results SET timed = 0 WHERE {since}", (line, since_serial))
    query = f"SELECT min(+time), max(+time) FROM results WHERE {since}"
    span: tuple[float, float] = db.execute(query, (line, since_serial)).fetchone()
    return span


def last_serial(db: sqlite3.Connection) -> int:
    serial: int = db.execute("SELECT coalesce(max(serial), 0) FROM results").fetchone()[0]
    return serial


def first_serial(db: sqlite3.Connection) -> int:
    first: int | None = db.execute("SELECT min(serial) FROM results").fetchone()[0]
    return first or 1


def result_named(db: sqlite3.Connection, line: str, id: str, time: float) -> StoredResult | None:
    row = db.execute(
        f"{_STORED} WHERE line = ? AND time = ? AND id = ?", (line, time, id)
    ).fetchone()
    return row and StoredResult._make(row)


def serials(db: sqlite3.Connection, since: float, until: float) -> range:
    """Those of all lines' results that arrived in a period."""
    stored = range(first_serial(db), last_serial(db) + 1)
    start, stop = (bisect_left(stored, time, key=partial(arrival, db)) for time in (since, until))
    return stored[start:stop]


def arrival(db: sqlite3.Connection, serial: int) -> float:
    """Of this result, or of the oldest if it has aged out."""
    query = "SELECT received FROM results WHERE serial >= ? ORDER BY serial LIMIT 1"
    time: float = db.execute(query, (serial,)).fetchone()[0]
    return time


def results_reach(db: sqlite3.Connection) -> float | None:
    """When the oldest result arrived, if older ones have aged out."""
    return arrival(db, 0) if first_serial(db) > 1 else None


def count_results(db: sqlite3.Connection, line: str, span: range) -> Counter[tuple[str, str]]:
    """By status and health."""
    query = """SELECT status, health, count(*) FROM results
        WHERE serial >= ? AND serial < ? AND +line = ? GROUP BY 1, 2"""
    counts: Counter[tuple[str, str]] = Counter()
    for status, health, n in _counted(db, query, line, span):
        counts[status, health] += n
    return counts


def count_verdicts(
    db: sqlite3.Connection, line: str, span: range
) -> dict[tuple[str, str], Counter[str]]:
    """By product and analyte, and then by health. Old results have one health for all analytes."""
    query = f"""SELECT product, key, iif(trust = '{{}}', health, {RANK_IN_TRUST}), count(*)
        FROM results, json_each(iif(trust = '{{}}', predictions, trust))
        WHERE serial >= ? AND serial < ? AND +line = ? GROUP BY 1, 2, 3"""
    counts: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    for product, analyte, health, n in _counted(db, query, line, span):
        counts[product, analyte][STATUSES[health] if isinstance(health, int) else health] += n
    return counts


def _counted(db: sqlite3.Connection, query: str, line: str, span: range) -> Iterator[Any]:
    for start in span[::_COUNTED_PAGE]:
        yield from db.execute(query, (start, min(start + _COUNTED_PAGE, span.stop), line))


def stored_results(db: sqlite3.Connection, line: str, span: range) -> Iterator[StoredResult]:
    query = f"{_STORED} WHERE serial >= ? AND serial < ? AND +line = ? ORDER BY serial"
    for start in span[::PAGE]:
        page = db.execute(query, (start, min(start + PAGE, span.stop), line)).fetchall()
        yield from map(StoredResult._make, page)


def measured(db: sqlite3.Connection, span: range) -> list[Judged]:
    """All lines' `ok` results from while they were measuring."""
    query = """SELECT line, moment, product, predictions, trust, health FROM results
        WHERE serial >= ? AND serial < ? AND status = 'ok' AND state = 'measuring'"""
    found, rows = [], db.execute(query, (span.start, span.stop))
    for line, moment, product, predictions, trust, health in rows:
        values = decode_values(predictions)
        found.append(Judged(line, moment, product, values, unusable(values, trust, health)))
    return found

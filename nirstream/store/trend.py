"""A line's recent past, for display. No query's work grows with the results that are stored."""

import math
import sqlite3
from itertools import pairwise
from statistics import median
from typing import NamedTuple

import msgspec

from nirstream.monitor.health import RANK
from nirstream.monitor.lab.history import LabValue
from nirstream.store.history import LAB_COLUMNS

SLOTS = 600
LONGEST_S = 7 * 86400

# Longer spans come from the per-minute summaries.
_SINGLE_RESULTS_S = 3600

_MOST_LAB_POINTS = 500
_MOST_LISTED = 20
_LATEST_COMMANDS = 200

# A pause this many times the usual one is a gap, which no line may bridge.
_GAP_STEPS = 5

_decode = msgspec.json.Decoder(dict[str, float]).decode


class Subject(NamedTuple):
    line: str
    product: str
    analyte: str


class Point(NamedTuple):
    """One prediction, or the mean of many with their range. Without a value it marks a gap."""

    time: float
    value: float | None = None
    doubtful: bool = False
    low: float | None = None
    high: float | None = None


def predictions(
    db: sqlite3.Connection, subject: Subject, start: float, end: float, behind_s: float = 0.0
) -> list[Point]:
    """About one point a slot. `behind_s` is the error of an instrument's clock that is wrong."""
    if is_summarised(end - start):
        points = _summaries(db, subject, start, end)
    else:
        points = _samples(db, subject, start, end, behind_s)
    pauses = [after.time - before.time for before, after in pairwise(points)]
    gap_s = _GAP_STEPS * median(pauses or [0])
    gaps = [Point(p.time + gap_s) for p, s in zip(points, pauses, strict=False) if s > gap_s]
    return sorted(points + gaps, key=lambda point: point.time)


def is_summarised(span_s: float) -> bool:
    return round(span_s) > _SINGLE_RESULTS_S


def lab_points(
    db: sqlite3.Connection, subject: Subject, start: float, end: float, delay_s: float
) -> list[tuple[float, float]]:
    """Each lab value that is not held, at the time when its sample passed the instrument."""
    query = """SELECT sampled_at - ?6, value FROM lab_values INDEXED BY lab_by_time
        WHERE line = ?1 AND product = ?2 AND analyte = ?3 AND value IS NOT NULL AND NOT held
        AND sampled_at BETWEEN ?4 + ?6 AND ?5 + ?6 ORDER BY sampled_at DESC LIMIT ?7"""
    return db.execute(query, (*subject, start, end, delay_s, _MOST_LAB_POINTS)).fetchall()[::-1]


def open_lab_values(db: sqlite3.Connection, line: str, since: float) -> list[LabValue]:
    """The latest that are held, and then the latest received since a time that did not pair."""
    query = f"""SELECT {LAB_COLUMNS} FROM lab_values INDEXED BY {{}} WHERE line = ? AND {{}}
        AND value IS NOT NULL ORDER BY received DESC LIMIT {_MOST_LISTED}"""
    rows = [
        *db.execute(query.format("lab_held", "held"), (line,)),
        *db.execute(
            query.format("lab_waiting", "prediction IS NULL AND received > ?"), (line, since)
        ),
    ]
    return [LabValue(*row) for row in rows]


def awaited_samples(db: sqlite3.Connection, line: str, since: float) -> list[tuple[str, float]]:
    """The id and time of the latest samples that were taken and have no lab value yet."""
    query = f"""SELECT id, taken FROM (
            SELECT json_extract(command, '$.command') AS kind,
                json_extract(command, '$.sample_id') AS id,
                coalesce(json_extract(command, '$.time'), time) AS taken
            FROM journal WHERE line = ?1 AND time > ?2 ORDER BY time DESC LIMIT {_LATEST_COMMANDS})
        WHERE kind = 'sample' AND NOT EXISTS (
            SELECT 1 FROM lab_values INDEXED BY lab_by_id
            WHERE line = ?1 AND sample_id = id AND received >= taken)
        ORDER BY taken DESC LIMIT {_MOST_LISTED}"""
    return db.execute(query, (line, since)).fetchall()


def _samples(
    db: sqlite3.Connection, subject: Subject, start: float, end: float, behind_s: float
) -> list[Point]:
    """The first result of each slot: one seek, however fast the instrument scans."""
    step_s = round(end - start) / SLOTS
    first = (start - behind_s) // step_s  # on a fixed grid, so that a moving chart does not shimmer
    rows = db.execute(
        """WITH RECURSIVE slots(n) AS (SELECT ?2 UNION ALL SELECT n + 1 FROM slots WHERE n < ?3)
        SELECT moment, product, health, predictions FROM slots CROSS JOIN results ON serial = (
            SELECT serial FROM results WHERE line = ?1 AND time >= n * ?4 AND time < (n + 1) * ?4
            ORDER BY time LIMIT 1)
        WHERE moment BETWEEN ?5 AND ?6 ORDER BY moment""",
        (subject.line, first, first + SLOTS, step_s, start, end),
    )
    return [
        Point(
            moment,
            _decode(values).get(subject.analyte) if product == subject.product else None,
            RANK[health] > RANK["maintenance_required"],
        )
        for moment, product, health, values in rows
    ]


def _summaries(db: sqlite3.Connection, subject: Subject, start: float, end: float) -> list[Point]:
    step_s = 60 * math.ceil(round(end - start) / SLOTS / 60)
    rows = db.execute(
        """SELECT avg(minute) + 30, sum(total) / sum(count), min(low), max(high) FROM summaries
        WHERE line = ? AND product = ? AND analyte = ? AND minute BETWEEN ? AND ?
        GROUP BY CAST(minute / ? AS INTEGER) ORDER BY 1""",
        (*subject, start, end, step_s),
    )
    return [Point(min(time, end), mean, False, low, high) for time, mean, low, high in rows]

"""An analyte's past, thinned for a chart. No query's work grows with the scan rate or the years."""

import sqlite3
from typing import NamedTuple

from msgspec import Struct

from nirstream.monitor.checks.records import CheckRecord
from nirstream.store.rows import LineRows
from nirstream.store.summaries import UNITS
from nirstream.store.verdicts import decode_values, unusable


class Subject(NamedTuple):
    line: str
    product: str
    analyte: str


class Step(NamedTuple):
    """One result, or what the summaries hold of one product from `start` until `end`.

    `value` is None where the product has none of the analyte, and `kind` then says what it was
    doing. `doubtful` is the share of values that were not usable, if that was recorded.
    """

    start: float
    end: float
    product: str
    kind: str
    value: float | None
    doubtful: float | None
    low: float | None = None
    high: float | None = None


class ModelChange(NamedTuple):
    time: float
    model: str


class BatchRow(Struct, frozen=True):
    """One analyte of a batch or shift. The figures are of the `usable` among its `results`."""

    kind: str
    batch: str
    start: float
    end: float
    results: int
    usable: int
    mean: float | None
    sd: float | None
    least: float | None
    most: float | None


def single_results(
    db: sqlite3.Connection, subject: Subject, start: float, end: float, step_s: float
) -> list[Step]:
    """The first of each step, in one seek. Where its time is not trusted, its arrival counts.

    The steps lie on a fixed grid, so that a moving chart does not shimmer.
    """
    query = """WITH RECURSIVE
        steps(n) AS (SELECT ?2 UNION ALL SELECT n + 1 FROM steps WHERE n < ?3)
        SELECT moment, product, state, status, predictions, trust, health
        FROM steps CROSS JOIN results ON serial = coalesce(
            (SELECT serial FROM results INDEXED BY untimed_by_arrival WHERE line = ?1 AND NOT timed
                AND received >= n * ?4 AND received < (n + 1) * ?4 ORDER BY received LIMIT 1),
            (SELECT serial FROM results WHERE line = ?1 AND timed
                AND time >= n * ?4 AND time < (n + 1) * ?4 ORDER BY time LIMIT 1))
        ORDER BY moment"""
    found, rows = [], db.execute(query, (subject.line, start // step_s, end // step_s, step_s))
    for moment, product, state, status, predictions, trust, health in rows:
        values = decode_values(predictions) if state == "measuring" else {}
        doubtful = subject.analyte in unusable(values, trust, health)
        kind = status if state == "measuring" else state
        found.append(Step(moment, moment, product, kind, values.get(subject.analyte), +doubtful))
    return [step for step in found if start <= step.start <= end]


def summarised_steps(
    db: sqlite3.Connection, subject: Subject, start: float, end: float, step_s: int, unit_s: int
) -> list[Step]:
    """From the summaries of each minute or of each hour, as `unit_s` says."""
    table, time = UNITS[unit_s]
    own = "FILTER (WHERE analyte = ?3)"
    query = f"""SELECT min({time}), max({time}) + {unit_s}, product, 'ok',
            sum(total) {own} / sum(count) {own},
            1.0 * sum(count - usable) {own} / sum(count) {own}, min(low) {own}, max(high) {own}
        FROM {table} WHERE line = ?1 AND {time} > ?4 - {unit_s} AND {time} < ?5
        AND (product != ?2 OR analyte = ?3)
        GROUP BY CAST({time} / ?6 AS INTEGER), product ORDER BY 1"""
    return list(map(Step._make, db.execute(query, (*subject, start, end, step_s))))


def lab_points(
    db: sqlite3.Connection, subject: Subject, start: float, end: float
) -> list[tuple[float, float]]:
    """The sampling time and value of those that are not held."""
    query = """SELECT sampled_at, value FROM lab_values INDEXED BY lab_by_time
        WHERE line = ? AND product = ? AND analyte = ? AND value IS NOT NULL AND NOT held
        AND sampled_at BETWEEN ? AND ? ORDER BY sampled_at"""
    return db.execute(query, (*subject, start, end)).fetchall()


def model_changes(
    db: sqlite3.Connection, subject: Subject, start: float, end: float
) -> list[ModelChange]:
    query = """SELECT time, model FROM activations CROSS JOIN journal USING (number)
        WHERE activations.line = ? AND product = ? AND time BETWEEN ? AND ? ORDER BY number"""
    rows = db.execute(query, (subject.line, subject.product, start, end))
    return list(map(ModelChange._make, rows))


def latest_batches(db: sqlite3.Connection, subject: Subject, most: int) -> list[BatchRow]:
    """Of those that have ended, the last first."""
    line, *own = subject
    latest = "product = ? AND analyte = ? ORDER BY number DESC LIMIT ?"
    return LineRows(db, line).records(BatchRow, "batches", latest, *own, most)


def latest_checks(db: sqlite3.Connection, subject: Subject, most: int) -> list[CheckRecord]:
    """Of those that gave the analyte a move, the oldest first."""
    line, *own = subject
    latest = "product = ? AND analyte = ? AND move NOT NULL ORDER BY time DESC LIMIT ?"
    return LineRows(db, line).records(CheckRecord, "checks", latest, *own, most)[::-1]

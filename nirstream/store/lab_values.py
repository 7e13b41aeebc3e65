"""Reading a line's lab values, for exports, reports and the page."""

import sqlite3

from nirstream.monitor.lab.history import LabValue
from nirstream.store.rows import rows_of_line

LAB_COLUMNS = ", ".join(LabValue.__struct_fields__)
LAB_STATUS = """CASE WHEN value IS NULL THEN 'withdrawn' WHEN prediction IS NULL THEN 'unpaired'
    WHEN held THEN 'held' ELSE 'paired' END"""

_MOST_LAB_POINTS = 500
_MOST_LISTED = 20
_LATEST_COMMANDS = 200


def values_in(db: sqlite3.Connection, line: str, since: float, until: float) -> list[LabValue]:
    """Those sampled in a period, or received in it where that time is unknown."""
    period = "coalesce(sampled_at, received) >= ? AND coalesce(sampled_at, received) < ?"
    rows = rows_of_line(db, "lab_values", LabValue.__struct_fields__, line, period, since, until)
    return [LabValue(*row) for row in rows]


def has_lab_values(db: sqlite3.Connection, line: str) -> bool:
    return bool(db.execute("SELECT 1 FROM lab_values WHERE line = ? LIMIT 1", (line,)).fetchone())


def lab_value(db: sqlite3.Connection, number: int) -> LabValue:
    query = f"SELECT {LAB_COLUMNS} FROM lab_values WHERE number = ?"
    return LabValue(*db.execute(query, (number,)).fetchone())


def last_sampling(db: sqlite3.Connection, line: str) -> float:
    """When the latest sample with a lab value was taken, or 0."""
    query = "SELECT max(sampled_at) FROM lab_values WHERE line = ?"
    return db.execute(query, (line,)).fetchone()[0] or 0.0


def lab_points(
    db: sqlite3.Connection, subject: tuple[str, str, str], start: float, end: float, delay_s: float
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

"""When a line gave no `ok` predictions, and why. Like the summaries, this is kept for good."""

import sqlite3
from typing import NamedTuple

# Pauses of one kind that are this close are one, so a flapping signal adds at most a row a minute.
_JOINED_S = 60

# The end of a pause that still lasts is moved on this often.
RENEWED_S = 10


class Stretch(NamedTuple):
    """`kind` is a belt's state, a result's status, or `silent` where no spectra came."""

    start: float
    end: float
    kind: str
    product: str = ""


def add_pause(db: sqlite3.Connection, line: str, pause: Stretch) -> None:
    row = line, pause.start, pause.end, pause.kind
    joined = db.execute(
        f"""UPDATE OR REPLACE pauses SET start = min(start, ?2), "end" = max("end", ?3)
        WHERE line = ?1 AND kind = ?4
        AND "end" >= ?2 - {_JOINED_S} AND start <= ?3 + {_JOINED_S}""",
        row,
    )
    if not joined.rowcount:
        db.execute('INSERT INTO pauses (line, start, "end", kind) VALUES (?, ?, ?, ?)', row)


def add_pauses_of_results(db: sqlite3.Connection, span: range) -> None:
    """Of all lines' results with these serials that the summaries leave out."""
    query = """SELECT line, min(moment), max(moment), iif(state = 'measuring', status, state)
        FROM results WHERE serial >= ? AND serial < ? AND (status != 'ok' OR state != 'measuring')
        GROUP BY 1, 4, CAST(moment / 60 AS INTEGER) ORDER BY 2"""
    for line, *pause in db.execute(query, (span.start, span.stop)).fetchall():
        add_pause(db, line, Stretch(*pause))


def pauses(
    db: sqlite3.Connection, line: str, start: float, end: float, least_s: float
) -> list[Stretch]:
    """Those that reach into a period and last at least so long, by their starts."""
    query = """SELECT start, "end", kind FROM pauses
        WHERE line = ? AND "end" >= ? AND start <= ? AND "end" - start >= ? ORDER BY start"""
    return [Stretch(*row) for row in db.execute(query, (line, start, end, least_s))]

"""A line's latest samples, for a person who looks for one to correct."""

import sqlite3

from nirstream.monitor.lab.records import LabValue
from nirstream.monitor.lab.sample_ids import sample_key
from nirstream.store.rows import LineRows

_MOST_SAMPLES = 30


def recent_values(db: sqlite3.Connection, line: str, sample_id: str = "") -> list[LabValue]:
    """The values of the samples that came last, or of the last with an id that begins so."""
    latest = f"""SELECT number FROM samples INDEXED BY samples_by_id
        WHERE line = ?1 AND substr(key, 1, length(?2)) = ?2
        ORDER BY number DESC LIMIT {_MOST_SAMPLES}"""
    return LineRows(db, line).records(
        LabValue,
        "lab_values INDEXED BY lab_by_sample",
        f"sample IN ({latest}) ORDER BY sample DESC, number",
        sample_key(sample_id),
    )

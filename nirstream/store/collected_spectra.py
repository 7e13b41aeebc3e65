"""The single spectra of samples that are collected for a calibration, which outlive the raw ones.

A sample's are copied when it pairs. Its lab value may take weeks, so those of a sample that still
awaits one are copied just before they age out.
"""

import json
import sqlite3
from collections.abc import Mapping, Sequence

import numpy as np

from nirstream.model.arrays import Floats
from nirstream.monitor.commands import MAX_COMPOSITE_S
from nirstream.monitor.settings import MonitorSettings

MOST_SCANS = 32

_PAIRABLE = """FROM results JOIN spectra USING (serial) WHERE serial <= :upto
    AND status IN ('ok', 'outlier', 'collected') AND state != 'maintenance' AND product_sure"""


def keep_awaited(db: sqlite3.Connection, lines: Mapping[str, MonitorSettings], upto: int) -> None:
    """Of these lines' raw spectra up to a serial, those round a mark or with a sample's id."""
    for line, settings in lines.items():
        _keep_marked(db, line, settings, upto)
        db.execute(
            f"""INSERT OR IGNORE INTO awaited_spectra (serial, line, product, model, absorbance)
            SELECT serial, line, product, model, absorbance FROM (
                SELECT *, row_number() OVER (PARTITION BY sample_key) AS place {_PAIRABLE}
                AND serial >= (SELECT min(serial) FROM spectra)
                AND +line = :line AND +sample_key != '')
            WHERE place <= {MOST_SCANS}""",
            {"line": line, "upto": upto},
        )


def forget_unmarked(db: sqlite3.Connection, before: int) -> None:
    """Without their results, nothing would find them. And an instrument may tag every scan."""
    db.execute("DELETE FROM awaited_spectra WHERE serial < ? AND time IS NULL", (before,))


def awaited_spectra(db: sqlite3.Connection, serials: Sequence[int]) -> list[bytes]:
    query = """SELECT absorbance FROM awaited_spectra
        WHERE serial IN (SELECT value FROM json_each(?)) ORDER BY serial"""
    return [blob for (blob,) in db.execute(query, (json.dumps(serials),))]


def keep_sample_scans(db: sqlite3.Connection, sample: int, scans: Sequence[bytes]) -> None:
    """Some of them, evenly spread, in place of any that it had."""
    db.execute("DELETE FROM sample_scans WHERE sample = ?", (sample,))
    if scans:
        some = b"".join(scans[:: -(-len(scans) // MOST_SCANS)])
        db.execute("INSERT INTO sample_scans (sample, absorbance) VALUES (?, ?)", (sample, some))


def sample_scans(db: sqlite3.Connection, sample: int, channels: int) -> Floats | None:
    """Absorbance (scans, channels)."""
    query = "SELECT absorbance FROM sample_scans WHERE sample = ?"
    row = db.execute(query, (sample,)).fetchone()
    return np.frombuffer(row[0], "<f4").reshape(-1, channels).astype(np.float64) if row else None


def _keep_marked(db: sqlite3.Connection, line: str, settings: MonitorSettings, upto: int) -> None:
    query = """SELECT min(+time), max(+time) FROM results
        WHERE serial BETWEEN (SELECT min(serial) FROM spectra) AND ? AND +line = ? AND timed"""
    first, last = db.execute(query, (upto, line)).fetchone()
    if first is None:
        return
    delay_s, half_s = settings.transport_delay_s, settings.window_s / 2
    query = f"""SELECT time, "end" FROM marks INDEXED BY marks_by_time WHERE line = ?1
        AND time BETWEEN ?2 - {MAX_COMPOSITE_S} AND ?3 AND coalesce("end", time) >= ?2"""
    marks = db.execute(query, (line, first + delay_s - half_s, last + delay_s + half_s)).fetchall()
    for time, end in marks:
        start, end = (time, end) if end and end > time else (time - half_s, time + half_s)
        db.execute(
            f"""INSERT OR REPLACE INTO awaited_spectra
            (serial, line, time, product, model, absorbance)
            SELECT min(serial), line, time, product, model, absorbance {_PAIRABLE}
            AND line = :line AND time BETWEEN :start AND :end AND timed AND state = 'measuring'
            GROUP BY CAST((time - :start) / :step AS INTEGER)""",
            {
                "line": line,
                "upto": upto,
                "start": max(start - delay_s, first),
                "end": min(end - delay_s, last),
                "step": (end - start) / MOST_SCANS,
            },
        )

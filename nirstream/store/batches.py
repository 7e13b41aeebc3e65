"""The records of batches and shifts that have ended, with one row for each analyte."""

import sqlite3

from nirstream.monitor.batch_record import BatchRecord, Tally
from nirstream.store.rows import LineRows

_OF_SHIFT = "line = ? AND kind = 'shift' AND batch = ? AND product = ?"


def put_batch(db: sqlite3.Connection, line: str, record: BatchRecord) -> None:
    """A shift's record replaces the one from before its late results came."""
    rows = LineRows(db, line)
    if record.kind == "shift":
        rows.query(f"DELETE FROM batches WHERE {_OF_SHIFT}", record.name, record.product)
    for analyte, tally in (record.analytes or {"": Tally("")}).items():
        row = {
            "kind": record.kind,
            "batch": record.name,
            "product": record.product,
            "start": record.start,
            "end": record.end,
            "results": record.results,
            "analyte": analyte,
            "unit": tally.unit,
            "usable": tally.usable,
            "mean": tally.mean,
            "sd": tally.sd,
            "least": tally.least,
            "most": tally.most,
        }
        rows.put("batches", row)


def stored_shift(db: sqlite3.Connection, line: str, name: str, product: str) -> BatchRecord | None:
    query = f"""SELECT start, "end", results, analyte, unit, usable, mean, sd, least, most
        FROM batches WHERE {_OF_SHIFT} ORDER BY number"""
    record = None
    for start, end, results, analyte, unit, usable, mean, sd, least, most in db.execute(
        query, (line, name, product)
    ):
        record = record or BatchRecord("shift", name, product, start, end, results)
        if analyte:
            squares = (sd or 0.0) ** 2 * max(usable - 1, 0)
            record.analytes[analyte] = Tally(unit, usable, mean, squares, least, most)
    return record

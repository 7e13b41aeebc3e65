"""The records of batches and shifts that have ended, with one row for each analyte."""

import sqlite3
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Any

from nirstream.monitor.batch_record import BatchRecord, Tally
from nirstream.store.rows import LineRows, rows_of_line

_OF_RECORD = "kind", "batch", "product", "start", '"end"', "results"
_COLUMNS = *_OF_RECORD, "analyte", "unit", "usable", "mean", "sd", "least", "most"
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
    query = f"SELECT {', '.join(_COLUMNS)} FROM batches WHERE {_OF_SHIFT} ORDER BY number"
    return next(_records(db.execute(query, (line, name, product))), None)


def stored_batches(
    db: sqlite3.Connection, line: str, since: float, until: float
) -> list[BatchRecord]:
    """The batches and shifts that reach into a period."""
    rows = rows_of_line(db, "batches", _COLUMNS, line, '"end" >= ? AND start < ?', since, until)
    return [record for record in _records(rows) if record.overlaps(since, until)]


def _records(rows: Iterable[tuple[Any, ...]]) -> Iterator[BatchRecord]:
    for shared, own in groupby(rows, lambda row: row[: len(_OF_RECORD)]):
        record = BatchRecord(*shared)
        for *_, analyte, unit, usable, mean, sd, least, most in own:
            if analyte:
                squares = (sd or 0.0) ** 2 * max(usable - 1, 0)
                record.analytes[analyte] = Tally(unit, usable, mean, squares, least, most)
        yield record

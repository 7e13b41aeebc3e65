"""The pairs on which a candidate in the shadow is tried."""

import json
import sqlite3
from collections.abc import Sequence
from typing import NamedTuple


class ShadowPair(NamedTuple):
    """`absorbance` is the mean of its spectra, as float32 on the axis of the `model` of then."""

    sample: int
    lab: float
    model: str
    absorbance: bytes


def last_lab_number(db: sqlite3.Connection) -> int:
    return db.execute("SELECT max(number) FROM lab_values").fetchone()[0] or 0


def pairs_after(
    db: sqlite3.Connection, line: str, products: Sequence[str], analyte: str, number: int, most: int
) -> list[ShadowPair]:
    """The latest that count, among the lab values that came after the one with this number."""
    query = """SELECT sample, value, model, absorbance
        FROM lab_values JOIN pair_spectra USING (number)
        WHERE number > ? AND +line = ? AND +analyte = ? AND value IS NOT NULL AND NOT held
        AND spectra AND product IN (SELECT value FROM json_each(?)) ORDER BY number DESC LIMIT ?"""
    rows = db.execute(query, (number, line, analyte, json.dumps(products), most))
    return list(map(ShadowPair._make, rows))

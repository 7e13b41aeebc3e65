"""The checks on standards, with one row for each analyte of each product."""

import sqlite3
from collections.abc import Iterable
from math import inf

import numpy as np
from msgspec.structs import asdict

from nirstream.model.arrays import Floats
from nirstream.monitor.checks.records import CheckRecord
from nirstream.store.held_arrays import HeldArrays
from nirstream.store.rows import LineRows


class StoredChecks(HeldArrays):
    """See `PastChecks`."""

    def add(self, records: Iterable[CheckRecord]) -> None:
        for record in records:
            self.put("checks", asdict(record))

    def held(self, name: str) -> Floats:
        return np.zeros(0) if (array := self.get(name)) is None else array


def stored_checks(
    db: sqlite3.Connection, line: str, since: float = -inf, until: float = inf, most: int = -1
) -> list[CheckRecord]:
    """The records of a period, oldest first. With `most`, only so many of the latest."""
    condition = "time >= ? AND time < ? ORDER BY time DESC, number DESC LIMIT ?"
    return LineRows(db, line).records(CheckRecord, "checks", condition, since, until, most)[::-1]

"""The latest scans that a line has taken, by which it knows a redelivery."""

import sqlite3

from nirstream.store.rows import LineRows

# Far more than a broker has in flight, and so than it sends again.
KEPT_SCANS = 100_000
_TRIM_EVERY = 500


class TakenScans(LineRows):
    def __init__(self, db: sqlite3.Connection, line: str) -> None:
        super().__init__(db, line)
        query = "SELECT coalesce(max(number), 0) FROM taken_scans WHERE line = ?"
        self._number: int = self.query(query).fetchone()[0]

    def add(self, time: float, checksum: int) -> bool:
        """False if it is there already."""
        query = (
            "INSERT OR IGNORE INTO taken_scans (line, number, time, checksum) VALUES (?, ?, ?, ?)"
        )
        if not self.query(query, self._number + 1, time, checksum).rowcount:
            return False
        self._number += 1
        if self._number % _TRIM_EVERY == 0:
            query = "DELETE FROM taken_scans WHERE line = ? AND number <= ?"
            self.query(query, self._number - KEPT_SCANS)
        return True

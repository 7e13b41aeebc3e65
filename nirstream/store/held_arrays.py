"""Arrays that a line needs after a restart, and that are too large for its JSON state."""

import sqlite3

import numpy as np

from nirstream.model.arrays import Floats
from nirstream.store.rows import LineRows


class HeldArrays(LineRows):
    def get(self, name: str) -> Floats | None:
        row = self.query(
            "SELECT content FROM held_arrays WHERE line = ? AND name = ?", name
        ).fetchone()
        return np.frombuffer(row[0], "<f8") if row else None

    def hold(self, name: str, array: Floats) -> None:
        self.put("held_arrays", {"name": name, "content": array.astype("<f8").tobytes()})

    def copy_to(self, other: sqlite3.Connection) -> None:
        rows = self.query("SELECT line, name, content FROM held_arrays WHERE line = ?")
        other.executemany("INSERT INTO held_arrays (line, name, content) VALUES (?, ?, ?)", rows)

"""The latest messages other than spectra that could not be used, with their beginning."""

import sqlite3

from nirstream.store.rows import insert

_KEPT = 10_000
_KEPT_BYTES = 2_000


def add_refusal(
    db: sqlite3.Connection, line: str, time: float, topic: str, reason: str, payload: bytes
) -> None:
    beginning = payload[:_KEPT_BYTES].decode(errors="replace")
    number = insert(
        db, "refusals", line=line, time=time, topic=topic, reason=reason, payload=beginning
    )
    db.execute("DELETE FROM refusals WHERE number <= ?", (number - _KEPT,))

"""What a control system last wrote to each tag, so that a restart does not make news of it."""

import sqlite3
from collections import defaultdict
from collections.abc import Mapping
from typing import TypeAlias

Written: TypeAlias = Mapping[str, int | str]


def last_written(db: sqlite3.Connection, source: str) -> dict[str, Written]:
    """By line, and then by tag."""
    found: dict[str, dict[str, int | str]] = defaultdict(dict)
    query = "SELECT line, tag, value FROM plc_writes WHERE source = ?"
    for line, tag, value in db.execute(query, (source,)):
        found[line][tag] = value
    return dict(found)


def save_written(db: sqlite3.Connection, source: str, line: str, values: Written) -> None:
    query = "INSERT OR REPLACE INTO plc_writes (line, source, tag, value) VALUES (?, ?, ?, ?)"
    db.executemany(query, [(line, source, tag, value) for tag, value in values.items()])

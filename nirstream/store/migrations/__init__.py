"""Bringing a database of an earlier release up to the present format.

A migration works on raw rows and JSON, never on today's records, and within the caller's
transaction, so that a kill or a failed start leaves the old database as it was.
"""

import sqlite3

from nirstream.store.migrations.reshaping import Reshaper
from nirstream.store.migrations.to_version_2 import to_version_2

# Each takes the version before it. A release that changes a stored format adds one.
_STEPS = {2: to_version_2}

FORMAT_VERSION = max(_STEPS)


def format_version(db: sqlite3.Connection) -> int:
    version: int = db.execute("PRAGMA user_version").fetchone()[0]
    return version


def migrate(db: sqlite3.Connection, *, in_place: bool = True) -> None:
    """Unless `in_place`, the file stays as it is, and only this connection sees the change."""
    for version in range(format_version(db) + 1, FORMAT_VERSION + 1):
        _STEPS[version](Reshaper(db, in_place))
        if in_place:
            db.execute(f"PRAGMA user_version = {version}")

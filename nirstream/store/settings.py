"""Small things by name: the daemon's id, and the place that each part has reached."""

import sqlite3


def setting(db: sqlite3.Connection, key: str) -> str | None:
    row = db.execute("SELECT value FROM settings WHERE key = ?", (key,)).fetchone()
    return row[0] if row else None


def save_setting(db: sqlite3.Connection, key: str, value: str) -> None:
    db.execute("INSERT OR REPLACE INTO settings (key, value) VALUES (?, ?)", (key, value))


def remove_setting(db: sqlite3.Connection, key: str) -> bool:
    """True if it was there."""
    return db.execute("DELETE FROM settings WHERE key = ?", (key,)).rowcount > 0

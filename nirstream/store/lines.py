"""What each line needs to carry on after a restart."""

import sqlite3


def line_state(db: sqlite3.Connection, line: str) -> bytes | None:
    row = db.execute("SELECT state FROM lines WHERE name = ?", (line,)).fetchone()
    return row[0] if row else None


def save_line_state(db: sqlite3.Connection, line: str, state: bytes) -> None:
    query = "INSERT INTO lines VALUES (?1, ?2) ON CONFLICT (name) DO UPDATE SET state = ?2"
    db.execute(query, (line, state))


def mark_as_restored(copy: sqlite3.Connection) -> None:
    """In a backup, whose lines will have missed whatever came after it."""
    copy.execute("INSERT OR REPLACE INTO settings SELECT 'restored:' || name, '' FROM lines")


def take_restored_mark(db: sqlite3.Connection, line: str) -> bool:
    """True once, at the line's first start from a backup."""
    return db.execute("DELETE FROM settings WHERE key = 'restored:' || ?", (line,)).rowcount > 0

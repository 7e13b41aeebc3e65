"""What each line needs to carry on after a restart."""

import sqlite3

from nirstream.errors import InputError
from nirstream.store.addresses import rename_addresses
from nirstream.store.sessions import save_session, stored_session
from nirstream.store.settings import remove_setting, save_setting, setting


def line_state(db: sqlite3.Connection, line: str) -> bytes | None:
    row = db.execute("SELECT state FROM lines WHERE name = ?", (line,)).fetchone()
    return row[0] if row else None


def save_line_state(db: sqlite3.Connection, line: str, state: bytes) -> None:
    query = """INSERT INTO lines (name, state) VALUES (?1, ?2)
        ON CONFLICT (name) DO UPDATE SET state = ?2"""
    db.execute(query, (line, state))


def lines_in_service(db: sqlite3.Connection) -> list[str]:
    """Those that have run, and have not been retired since."""
    names = [name for (name,) in db.execute("SELECT name FROM lines ORDER BY name")]
    return [name for name in names if setting(db, f"retired:{name}") is None]


def set_retired(db: sqlite3.Connection, line: str, retired: bool) -> None:
    if retired:
        save_setting(db, f"retired:{line}", "")
    else:
        remove_setting(db, f"retired:{line}")


def rename_line(db: sqlite3.Connection, old: str, new: str) -> None:
    """With all its records."""
    if line_state(db, new):
        raise InputError(f"a line called {new} has run already, and has records of its own")
    rename_addresses(db, old, new)
    tables = """SELECT m.name FROM sqlite_master m, pragma_table_info(m.name) c
        WHERE m.type = 'table' AND c.name = 'line'"""
    for (table,) in db.execute(tables).fetchall():
        db.execute(f"UPDATE {table} SET line = ? WHERE line = ?", (new, old))
    db.execute("UPDATE lines SET name = ? WHERE name = ?", (new, old))
    if take_restored_mark(db, old):
        save_setting(db, f"restored:{new}", "")
    # An exchange, so that a later line of the old name cannot take over that session.
    sessions = stored_session(db, old), stored_session(db, new)
    for line, session in zip((new, old), sessions, strict=True):
        save_session(db, line, session)


def mark_as_restored(copy: sqlite3.Connection) -> None:
    """In a backup, whose lines will have missed whatever came after it."""
    copy.execute("INSERT OR REPLACE INTO settings SELECT 'restored:' || name, '' FROM lines")


def take_restored_mark(db: sqlite3.Connection, line: str) -> bool:
    """True once, at the line's first start from a backup."""
    return remove_setting(db, f"restored:{line}")

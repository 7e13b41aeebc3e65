"""A change to the database: whole, or not at all."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, suppress


class StorageError(OSError):
    """The disk is full or failing, or the database is locked. Nothing was changed."""


def is_passing(error: sqlite3.Error) -> bool:
    """Whether the disk or a lock is at fault, rather than the data or the program."""
    return getattr(error, "sqlite_errorcode", 0) & 0xFF in (
        sqlite3.SQLITE_BUSY,
        sqlite3.SQLITE_LOCKED,
        sqlite3.SQLITE_FULL,
        sqlite3.SQLITE_IOERR,
        sqlite3.SQLITE_CANTOPEN,
        sqlite3.SQLITE_READONLY,
        sqlite3.SQLITE_PROTOCOL,
    )


@contextmanager
def passing_faults() -> Iterator[None]:
    """Turns the errors that may go away by themselves into StorageError."""
    try:
        yield
    except sqlite3.Error as error:
        if is_passing(error):
            raise StorageError(str(error)) from None
        raise


@contextmanager
def transaction(db: sqlite3.Connection) -> Iterator[None]:
    """Commits what the block does, or raises. StorageError means that it is worth trying again."""
    with passing_faults():
        if db.in_transaction:  # the disk failed even the last rollback
            db.execute("ROLLBACK")
        db.execute("BEGIN IMMEDIATE")
        try:
            yield
            db.execute("COMMIT")
        except BaseException:
            with suppress(sqlite3.Error):
                db.execute("ROLLBACK")
            raise

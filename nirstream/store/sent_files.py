"""What `nirstream send` has sent to one topic of one broker, in a small database of its own."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from nirstream.errors import InputError

_SCHEMA = """
    PRAGMA journal_mode = WAL;
    CREATE TABLE IF NOT EXISTS scans (seq INTEGER PRIMARY KEY, key BLOB NOT NULL UNIQUE);
    CREATE TABLE IF NOT EXISTS files (
        path BLOB PRIMARY KEY, size INTEGER NOT NULL, modified_ns INTEGER NOT NULL
    ) WITHOUT ROWID;
    CREATE INDEX IF NOT EXISTS files_by_time ON files (modified_ns);
"""


class FileVersion(NamedTuple):
    path: Path
    size: int
    modified_ns: int


class SentFiles:
    """The scans decide what is sent. The files only spare reading them again after a restart."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def has_file(self, file: FileVersion) -> bool:
        query = "SELECT 1 FROM files WHERE path = ? AND size = ? AND modified_ns = ?"
        return self._db.execute(query, _row(file)).fetchone() is not None

    def like(self, file: FileVersion) -> list[Path]:
        """A few that were sent with this size and time."""
        query = "SELECT path FROM files WHERE size = ? AND modified_ns = ? LIMIT 20"
        rows = self._db.execute(query, (file.size, file.modified_ns))
        return [Path(os.fsdecode(path)) for (path,) in rows]

    def add_file(self, file: FileVersion) -> None:
        self._db.execute("INSERT OR REPLACE INTO files VALUES (?, ?, ?)", _row(file))

    def has_scan(self, key: bytes) -> bool:
        return self._db.execute("SELECT 1 FROM scans WHERE key = ?", (key,)).fetchone() is not None

    def next_seq(self) -> int:
        seq: int = self._db.execute("SELECT coalesce(max(seq), 0) + 1 FROM scans").fetchone()[0]
        return seq

    def add_scan(self, key: bytes) -> None:
        query = "INSERT OR REPLACE INTO scans SELECT coalesce(max(seq), 0) + 1, ? FROM scans"
        self._db.execute(query, (key,))


@contextmanager
def sent_files(path: Path) -> Iterator[SentFiles]:
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with closing(sqlite3.connect(path, isolation_level=None)) as db:
            db.executescript(_SCHEMA)
            yield SentFiles(db)
    except sqlite3.Error as error:
        raise InputError(f"{path}: cannot keep the record of what was sent: {error}") from None


def _row(file: FileVersion) -> tuple[bytes, int, int]:
    return bytes(file.path.absolute()), file.size, file.modified_ns

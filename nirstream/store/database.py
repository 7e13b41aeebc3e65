"""Opening the database: one writer, any readers, and never a file that is not understood."""

import fcntl
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from importlib.resources import files
from pathlib import Path

from nirstream.errors import InputError

FORMAT_VERSION = 1
FILE_NAME = "nirstream.db"
TOKEN_FILE = "token"
_APPLICATION_ID = int.from_bytes(b"NIRS")

_WRITER_PRAGMAS = """
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = FULL;  -- a commit survives a power cut, since it is then acknowledged
    PRAGMA secure_delete = OFF;  -- on by default in Debian, where it would write all data twice
    PRAGMA wal_autocheckpoint = 4000;
    PRAGMA journal_size_limit = 67108864;
"""


class StateInUseError(InputError):
    """A daemon is running on this state folder."""


@contextmanager
def writing(state_dir: Path) -> Iterator[sqlite3.Connection]:
    """The only connection that may change the folder's database, which it creates if need be."""
    state_dir.mkdir(mode=0o750, parents=True, exist_ok=True)
    path, folder = state_dir / FILE_NAME, os.open(state_dir, os.O_RDONLY)
    try:
        try:
            fcntl.flock(folder, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise StateInUseError(f"{state_dir}: another nirstream is using this folder") from None
        with _reported(path):
            if not path.exists():
                _create(path)
            new = _is_new(path)
            with reading(state_dir):
                pass  # a file that is refused must not be opened for writing
            # Waiting long for a lock would stall the page and the broker's keepalive too.
            with closing(sqlite3.connect(path, timeout=0.1, isolation_level=None)) as db:
                if new:  # a journal left by a crash here would lock every reader out
                    db.execute("PRAGMA journal_mode = MEMORY")
                db.executescript(_WRITER_PRAGMAS)
                yield db
    finally:
        os.close(folder)


@contextmanager
def reading(state_dir: Path) -> Iterator[sqlite3.Connection]:
    """A connection that never blocks the daemon."""
    path = state_dir / FILE_NAME
    if not path.exists():
        raise InputError(f"{path}: there is no database yet; `nirstream run` makes it")
    if path.stat().st_size == 0:  # SQLite would take it for a new one, and delete its log
        raise damaged(path, "the file is empty")
    uri = f"{path.absolute().as_uri()}?mode=ro"
    with _reported(path), closing(sqlite3.connect(uri, uri=True, isolation_level=None)) as db:
        if db.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION_ID:
            raise damaged(path, "it is not nirstream's")
        version = db.execute("PRAGMA user_version").fetchone()[0]
        if version != FORMAT_VERSION:
            raise InputError(
                f"{path}: the database has format version {version}, and this nirstream reads "
                f"version {FORMAT_VERSION}. Upgrade nirstream"
            )
        yield db


def temporary() -> sqlite3.Connection:
    """An empty database that SQLite spills to a temporary file, and deletes when it is closed."""
    db = sqlite3.connect("", isolation_level=None, check_same_thread=False)
    db.executescript(_schema())
    return db


def put_in_place(partial: Path, path: Path) -> None:
    """Renames a file, for good even if the power fails."""
    partial.rename(path)
    folder = os.open(path.parent, os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)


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


def setting(db: sqlite3.Connection, key: str) -> str | None:
    row = db.execute("SELECT value FROM settings WHERE key = ?", (key,)).fetchone()
    return row[0] if row else None


def save_setting(db: sqlite3.Connection, key: str, value: str) -> None:
    db.execute("INSERT OR REPLACE INTO settings VALUES (?, ?)", (key, value))


def _schema() -> str:
    return (files("nirstream.store") / "schema.sql").read_text()


def _create(path: Path) -> None:
    """Whole or not at all, so that a file without the schema is always a damaged one."""
    if _log_of(path).exists():
        raise damaged(path, "the file is gone, but its log is still there")
    partial = path.with_name(f".{path.name}.new")
    partial.unlink(missing_ok=True)
    partial.touch(mode=0o640)
    with closing(sqlite3.connect(partial)) as db:
        db.executescript(
            f"""PRAGMA journal_mode = OFF; BEGIN; {_schema()}
            INSERT INTO settings VALUES ('daemon', lower(hex(randomblob(4))));
            PRAGMA application_id = {_APPLICATION_ID}; PRAGMA user_version = {FORMAT_VERSION};
            COMMIT;"""
        )
    put_in_place(partial, path)


def _is_new(path: Path) -> bool:
    """Whether the file has yet to be switched to a log, as one just made or restored has.

    Call it before connecting: closing the file drops every lock that this process has on it.
    """
    with path.open("rb") as file:
        new = file.read(19)[18:] == b"\1"
    # SQLite would apply that log to it, and so mix two databases without a word.
    if new and _log_of(path).exists() and _log_of(path).stat().st_size:
        raise InputError(
            f"{path}: this is a backup, but {_log_of(path).name} beside it belongs to the database "
            "that it replaced. Put the backup into an empty state folder"
        )
    return new


def _log_of(path: Path) -> Path:
    return path.with_name(f"{path.name}-wal")


def damaged(path: Path, finding: object) -> InputError:
    return InputError(
        f"{path}: the database is damaged ({finding}). It has been left as it is: "
        "restore a backup, or move the state folder away to start afresh"
    )


@contextmanager
def _reported(path: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.Error as error:
        if is_passing(error):
            raise InputError(f"{path}: {error}") from None
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
            raise damaged(path, error) from None
        raise

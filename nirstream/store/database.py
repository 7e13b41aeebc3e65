"""Opening the database: one writer, any readers, and never a file that is not understood."""

import fcntl
import os
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from nirstream.errors import InputError
from nirstream.store.migrations import FORMAT_VERSION, format_version, migrate
from nirstream.store.migrations.reshaping import schema
from nirstream.store.transaction import is_passing

FILE_NAME = "nirstream.db"
TOKEN_FILE = "token"
_TURN_FILE = ".turn"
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
def writing(state_dir: Path, *, briefly: bool = False) -> Iterator[sqlite3.Connection]:
    """The only connection that may change the folder's database, which it creates if need be.

    An old database stays as it is until `migrate`. Whoever writes `briefly`, as a command does, is
    waited for. Anyone else is a daemon, and makes others raise StateInUseError.
    """
    state_dir.mkdir(mode=0o750, parents=True, exist_ok=True)
    path = state_dir / FILE_NAME
    with _claimed(state_dir, briefly), _reported(path):
        if not path.exists():
            _create(path)
        new = _is_new(path)
        with inspecting(state_dir):
            pass  # a file that is refused must not be opened for writing
        # Waiting long for a lock would stall the page and the broker's keepalive too.
        with closing(sqlite3.connect(path, timeout=0.1, isolation_level=None)) as db:
            if new:  # a journal left by a crash here would lock every reader out
                db.execute("PRAGMA journal_mode = MEMORY")
            db.executescript(_WRITER_PRAGMAS)
            yield db


@contextmanager
def reading(state_dir: Path) -> Iterator[sqlite3.Connection]:
    """A connection that never blocks the daemon, and sees an old database as if migrated."""
    with inspecting(state_dir) as db:
        db.execute("BEGIN")
        migrate(db, in_place=False)
        db.execute("COMMIT")
        yield db


@contextmanager
def inspecting(state_dir: Path) -> Iterator[sqlite3.Connection]:
    """A read-only connection to the file as it is, in this format version or an earlier one."""
    path = state_dir / FILE_NAME
    if not path.exists():
        raise InputError(f"{path}: there is no database yet; `nirstream run` makes it")
    if path.stat().st_size == 0:  # SQLite would take it for a new one, and delete its log
        raise damaged(path, "the file is empty")
    uri = f"{path.absolute().as_uri()}?mode=ro"
    with _reported(path), closing(sqlite3.connect(uri, uri=True, isolation_level=None)) as db:
        if db.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION_ID:
            raise damaged(path, "it is not nirstream's")
        if (version := format_version(db)) > FORMAT_VERSION:
            raise InputError(
                f"{path}: the database has format version {version}, and this nirstream reads "
                f"up to version {FORMAT_VERSION}. Upgrade nirstream"
            )
        yield db


def temporary(*, keep_spectra: bool = True) -> sqlite3.Connection:
    """An empty database that SQLite spills to a temporary file, and deletes when it is closed."""
    db = sqlite3.connect("", isolation_level=None, check_same_thread=False)
    db.executescript(f"{schema()} PRAGMA user_version = {FORMAT_VERSION};")
    if not keep_spectra:
        db.execute("CREATE TRIGGER unkept BEFORE INSERT ON spectra BEGIN SELECT RAISE(IGNORE); END")
    return db


def put_in_place(partial: Path, path: Path) -> None:
    """Renames a file, for good even if the power fails."""
    partial.rename(path)
    folder = os.open(path.parent, os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)


@contextmanager
def _claimed(state_dir: Path, briefly: bool) -> Iterator[None]:
    """Everyone queues for the turn, so whoever finds the folder locked has found a daemon."""
    with ExitStack() as stack:
        turn = os.open(state_dir / _TURN_FILE, os.O_RDONLY | os.O_CREAT, 0o644)
        stack.callback(os.close, turn)
        folder = os.open(state_dir, os.O_RDONLY)
        stack.callback(os.close, folder)
        fcntl.flock(turn, fcntl.LOCK_EX)
        try:
            fcntl.flock(folder, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise StateInUseError(f"{state_dir}: another nirstream is using this folder") from None
        if not briefly:
            fcntl.flock(turn, fcntl.LOCK_UN)
        yield


def _create(path: Path) -> None:
    """Whole or not at all, so that a file without the schema is always a damaged one."""
    if _log_of(path).exists():
        raise damaged(path, "the file is gone, but its log is still there")
    partial = path.with_name(f".{path.name}.new")
    partial.unlink(missing_ok=True)
    partial.touch(mode=0o640)
    with closing(sqlite3.connect(partial)) as db:
        db.executescript(
            f"""PRAGMA journal_mode = OFF; BEGIN; {schema()}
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

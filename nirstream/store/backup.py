"""A copy of the database, made while the daemon runs."""

import os
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

from nirstream.errors import InputError
from nirstream.store.addresses import pass_over_later_addresses
from nirstream.store.database import FILE_NAME, damaged, inspecting, put_in_place
from nirstream.store.lines import mark_as_restored
from nirstream.store.retention import RESERVE_BYTES
from nirstream.store.transaction import is_passing


def backup(state_dir: Path, target: Path) -> None:
    """A consistent, checked copy in one file, and in the format version that it has."""
    if target.exists():
        raise InputError(f"{target} exists already")
    partial = target.with_name(f".{target.name}.{os.getpid()}")
    with inspecting(state_dir) as source:
        _check_room(source, state_dir, target.parent)
        try:
            partial.touch(mode=0o640)
            with closing(sqlite3.connect(partial)) as copy:
                source.backup(copy)  # in one step, or each of the daemon's commits would restart it
                copy.execute("PRAGMA journal_mode = DELETE")
                mark_as_restored(copy)
                pass_over_later_addresses(copy)
                copy.commit()
                if (finding := copy.execute("PRAGMA quick_check(1)").fetchone()[0]) != "ok":
                    raise damaged(state_dir / FILE_NAME, finding)
            put_in_place(partial, target)
        except sqlite3.Error as error:
            if is_passing(error):
                raise InputError(f"cannot copy the database to {target}: {error}") from None
            raise
        finally:
            partial.unlink(missing_ok=True)


def _check_room(source: sqlite3.Connection, state_dir: Path, folder: Path) -> None:
    """A copy that filled the daemon's own disk would stop the scoring."""
    query = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
    needed, free = source.execute(query).fetchone()[0], shutil.disk_usage(folder).free
    if folder.stat().st_dev == state_dir.stat().st_dev:
        free = max(free - RESERVE_BYTES, 0)
    if needed > free:
        raise InputError(
            f"{folder}: the backup needs {needed / 1e6:,.1f} MB, and this disk can spare "
            f"{free / 1e6:,.1f} MB"
        )

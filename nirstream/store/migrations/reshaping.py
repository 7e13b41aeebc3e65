"""The changes that a migration makes to tables, in the file or only for one connection.

A reader must leave an old database as it is: the old release may still be running on it. So it
gets temporary tables and views, which hide the old tables of the same names.
"""

import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing
from functools import cache
from importlib.resources import files
from typing import Any

from nirstream.store.rows import insert


def schema() -> str:
    return (files("nirstream.store") / "schema.sql").read_text()


class Reshaper:
    def __init__(self, db: sqlite3.Connection, in_place: bool) -> None:
        self._db, self._in_place = db, in_place

    def rows(self, table: str, where: str = "TRUE") -> Iterator[dict[str, Any]]:
        cursor = self._db.execute(f"SELECT * FROM {table} WHERE {where}")
        names = [column[0] for column in cursor.description]
        return (dict(zip(names, row, strict=True)) for row in cursor)

    def put_table(self, table: str, rows: Iterable[Mapping[str, object]]) -> None:
        """A small table as the schema has it, in place of any of that name."""
        rows = list(rows)
        if self._in_place:
            self._db.execute(f"DROP TABLE IF EXISTS {table}")
        for statement in _statements()[table]:
            if not self._in_place:
                statement = statement.replace("CREATE TABLE", "CREATE TEMP TABLE")
            self._db.execute(statement)
        for row in rows:
            insert(self._db, table, **row)

    def add_columns(self, table: str, **columns: tuple[str, str]) -> None:
        """To a table of any size, at once. Each has its type, and its value in the old rows."""
        if self._in_place:
            for name, (kind, value) in columns.items():
                self._db.execute(f"ALTER TABLE {table} ADD COLUMN {name} {kind} DEFAULT {value}")
        else:
            added = ", ".join(f"{value} AS {name}" for name, (_, value) in columns.items())
            self._db.execute(f"CREATE TEMP VIEW {table} AS SELECT *, {added} FROM main.{table}")


@cache
def _statements() -> dict[str, list[str]]:
    """What makes each table, and then its indexes."""
    found: dict[str, list[str]] = {}
    with closing(sqlite3.connect(":memory:")) as db:
        db.executescript(schema())
        for table, sql in db.execute("SELECT tbl_name, sql FROM sqlite_master WHERE sql NOT NULL"):
            found.setdefault(table, []).append(sql)
    return found

"""The changes that a migration makes to tables, in the file or only for one connection.

A reader must leave an old database as it is: the old release may still be running on it. So it
gets temporary tables and views, which hide the old tables of the same names.
"""

import sqlite3
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing
from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple

from nirstream.store.rows import insert


def schema() -> str:
    return (files("nirstream.store") / "schema.sql").read_text()


class NewColumn(NamedTuple):
    """Its type and default in SQL. Old rows have that, or what `derive` makes of another column."""

    kind: str
    default: str
    source: str = ""
    derive: Callable[[Any], Any] | None = None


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

    def put_cache(self, table: str, query: str) -> None:
        """A table that only the daemon reads, and so is left empty for a reader."""
        self.put_table(table, [])
        if self._in_place:
            self._db.execute(f"INSERT INTO {table} {query}")

    def add_columns(self, table: str, **columns: NewColumn) -> None:
        """To a table of any size, without writing the rows that take the default."""
        for name, column in columns.items():
            if column.derive:
                self._db.create_function(f"to_{name}", 1, column.derive, deterministic=True)
        if self._in_place:
            for name, (kind, default, source, _) in columns.items():
                self._db.execute(f"ALTER TABLE {table} ADD COLUMN {name} {kind} DEFAULT {default}")
                if source:
                    derived = f"{name} = to_{name}({source}) WHERE {source} != {default}"
                    self._db.execute(f"UPDATE {table} SET {derived}")
            self._renew_indexes(table)
        else:
            added = ", ".join(
                f"to_{name}({column.source}) AS {name}"
                if column.source
                else f"{column.default} AS {name}"
                for name, column in columns.items()
            )
            self._db.execute(f"CREATE TEMP VIEW {table} AS SELECT *, {added} FROM main.{table}")

    def _renew_indexes(self, table: str) -> None:
        query = "SELECT name, sql FROM sqlite_master WHERE type = 'index' AND tbl_name = ?"
        old, wanted = self._db.execute(query, (table,)).fetchall(), _statements()[table][1:]
        for name, sql in old:
            if sql and sql not in wanted:
                self._db.execute(f"DROP INDEX {name}")
        for sql in set(wanted) - {sql for _, sql in old}:
            self._db.execute(sql)


@cache
def _statements() -> dict[str, list[str]]:
    """What makes each table, and then its indexes."""
    found: dict[str, list[str]] = {}
    with closing(sqlite3.connect(":memory:")) as db:
        db.executescript(schema())
        for table, sql in db.execute("SELECT tbl_name, sql FROM sqlite_master WHERE sql NOT NULL"):
            found.setdefault(table, []).append(sql)
    return found

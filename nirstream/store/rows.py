"""What the tables' modules share: writing rows by their fields' names, and reading in pages."""

import sqlite3
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from typing import Any, TypeVar

from msgspec import Struct
from msgspec.structs import astuple

# One long read would keep the daemon's write-ahead log from being reused, and it would grow for
# as long as a slow reader takes.
PAGE = 2000

R = TypeVar("R", bound=Struct)


def insert(db: sqlite3.Connection, table: str, **values: object) -> int:
    """Returns the new row's number."""
    return db.execute(_statement(table, tuple(values)), tuple(values.values())).lastrowid or 0


def insert_all(db: sqlite3.Connection, table: str, rows: Sequence[Struct]) -> None:
    """The rows' fields are named after the columns."""
    if rows:
        db.executemany(_statement(table, rows[0].__struct_fields__), map(astuple, rows))


def rows_of_line(
    db: sqlite3.Connection,
    table: str,
    columns: Iterable[str],
    line: str,
    where: str,
    *values: float | str,
) -> Iterator[tuple[Any, ...]]:
    """A line's rows in the order of their numbers, to which the unary plus keeps SQLite."""
    query = f"""SELECT number, {", ".join(columns)} FROM {table}
        WHERE number > ? AND +line = ? AND {where} ORDER BY number LIMIT {PAGE}"""
    after = 0
    while page := db.execute(query, (after, line, *values)).fetchall():
        yield from (row[1:] for row in page)
        after = page[-1][0]


class LineRows:
    """One line's part of a table. The line is each query's first parameter."""

    def __init__(self, db: sqlite3.Connection, line: str) -> None:
        self.db, self.line = db, line

    def query(self, query: str, *parameters: object) -> sqlite3.Cursor:
        return self.db.execute(query, (self.line, *parameters))

    def records(self, kind: type[R], table: str, condition: str, *parameters: object) -> list[R]:
        names = kind.__struct_fields__
        query = f"SELECT {_listed(names)} FROM {table} WHERE line = ? AND {condition}"
        return [
            kind(**dict(zip(names, row, strict=True))) for row in self.query(query, *parameters)
        ]

    def put(self, table: str, row: Mapping[str, object]) -> int:
        """Adds it, or replaces the one with its `number` unless that is 0. Returns its number."""
        values = {"line": self.line, **row}
        if values.get("number") == 0:
            del values["number"]
        statement = _statement(table, tuple(values)).replace("INSERT", "INSERT OR REPLACE")
        return self.db.execute(statement, tuple(values.values())).lastrowid or 0


@cache
def _listed(columns: tuple[str, ...]) -> str:
    return ", ".join(f'"{column}"' for column in columns)


@cache
def _statement(table: str, columns: tuple[str, ...]) -> str:
    return f"INSERT INTO {table} ({_listed(columns)}) VALUES ({', '.join('?' * len(columns))})"

"""Which model each activation and rollback in the journal left active."""

import sqlite3

from nirstream.store.rows import insert, rows_of_line


def add_activation(db: sqlite3.Connection, entry: int, line: str, product: str, model: str) -> None:
    insert(db, "activations", number=entry, line=line, product=product, model=model)


def activations(db: sqlite3.Connection, line: str) -> dict[int, tuple[str, str]]:
    """The product and the model's id, by the number of the journal's entry."""
    rows = rows_of_line(db, "activations", ["number", "product", "model"], line, "TRUE")
    return {number: (product, model) for number, product, model in rows}

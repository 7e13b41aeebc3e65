"""Lines' saved state, and the models that they refer to."""

import sqlite3

from nirstream.errors import InputError
from nirstream.formats.model_file import decode_model, encode_model
from nirstream.model.model import Model


def line_state(db: sqlite3.Connection, line: str) -> bytes | None:
    row = db.execute("SELECT state FROM lines WHERE name = ?", (line,)).fetchone()
    return row[0] if row else None


def save_line_state(db: sqlite3.Connection, line: str, state: bytes) -> None:
    db.execute(
        "INSERT INTO lines VALUES (?1, ?2) ON CONFLICT DO UPDATE SET state = ?2", (line, state)
    )


def add_model(db: sqlite3.Connection, model: Model) -> None:
    if not db.execute("SELECT 1 FROM models WHERE id = ?", (model.id,)).fetchone():
        db.execute("INSERT INTO models VALUES (?, ?)", (model.id, encode_model(model)))


def stored_model(db: sqlite3.Connection, id: str) -> Model:
    row = db.execute("SELECT content FROM models WHERE id = ?", (id,)).fetchone()
    if row is None:
        raise InputError(f"no model with the id {id!r} is stored")
    return decode_model(row[0], f"the stored model {id}")

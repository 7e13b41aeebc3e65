"""Every model that a line has used, by its id."""

import sqlite3

from nirstream.errors import InputError
from nirstream.formats.model_file import decode_model, encode_model
from nirstream.model.model import Model


def add_model(db: sqlite3.Connection, model: Model) -> None:
    if not db.execute("SELECT 1 FROM models WHERE id = ?", (model.id,)).fetchone():
        db.execute("INSERT INTO models VALUES (?, ?)", (model.id, encode_model(model)))


def stored_model(db: sqlite3.Connection, id: str) -> Model:
    row = db.execute("SELECT content FROM models WHERE id = ?", (id,)).fetchone()
    if row is None:
        raise InputError(f"no model with the id {id!r} is stored")
    return decode_model(row[0], f"the stored model {id}")

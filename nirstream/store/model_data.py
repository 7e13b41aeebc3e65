"""The calibration data that came with a model: apart from it, so that no line loads them."""

import sqlite3

import msgspec

from nirstream.model.provenance import KeptData


def keep_data(db: sqlite3.Connection, model: str, kept: KeptData) -> None:
    """Unless another copy of the model has brought them already."""
    if not db.execute("SELECT 1 FROM model_data WHERE model = ?", (model,)).fetchone():
        query = "INSERT INTO model_data (model, content) VALUES (?, ?)"
        db.execute(query, (model, msgspec.msgpack.encode(kept)))


def stored_data(db: sqlite3.Connection, model: str) -> KeptData | None:
    row = db.execute("SELECT content FROM model_data WHERE model = ?", (model,)).fetchone()
    return msgspec.msgpack.decode(row[0], type=KeptData) if row else None

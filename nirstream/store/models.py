"""Every model that a line has used, by its id, and the predictors of its analytes."""

import sqlite3

import msgspec
from msgspec.structs import replace

from nirstream.errors import InputError
from nirstream.formats.model_file import decode_model, encode_model
from nirstream.model.blank import BLANK_ID, Blank
from nirstream.model.model import Model
from nirstream.model.provenance import ADJUSTED
from nirstream.store.model_data import keep_data, stored_data
from nirstream.store.rows import insert


class Models:
    """The stored models, each read once. Tell it how each transaction ends, with `settle`."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self._known: dict[str, Model] = {}
        self._uncommitted: set[str] = set()

    def __getitem__(self, id: str) -> Model:
        if id not in self._known:
            row = self._db.execute("SELECT content FROM models WHERE id = ?", (id,)).fetchone()
            if row is None:
                raise InputError(f"no model with the id {id!r} is stored")
            if id.startswith(BLANK_ID):
                self._known[id] = msgspec.json.decode(row[0], type=Blank)
            else:
                self._known[id] = decode_model(row[0], f"the stored model {id}")
        return self._known[id]

    def whole(self, id: str) -> Model:
        """With its calibration data, if they came with it or with the model it is adjusted from."""
        source = self[id]
        while not (kept := stored_data(self._db, source.id)):
            origin = source.provenance
            if origin.method != ADJUSTED or not self._is_older(origin.parent, source.id):
                break
            source = self[origin.parent]
        return self[id].with_data(kept)

    def _is_older(self, id: str, other: str) -> bool:
        query = "SELECT 1 FROM models a, models b WHERE a.id = ? AND b.id = ? AND a.rowid < b.rowid"
        return bool(self._db.execute(query, (id, other)).fetchone())

    def add(self, model: Model) -> None:
        """A model keeps every mark of "no good" that any copy of it has come with."""
        db = self._db
        if kept := model.provenance.kept:
            keep_data(db, model.id, kept)
            model = model.with_data(None)
        if db.execute("SELECT 1 FROM models WHERE id = ?", (model.id,)).fetchone():
            marked = self[model.id].provenance.no_good
            if set(marked) >= set(model.provenance.no_good):
                return
            no_good = tuple(dict.fromkeys([*marked, *model.provenance.no_good]))
            model = replace(model, provenance=replace(model.provenance, no_good=no_good))
            db.execute(
                "UPDATE models SET content = ? WHERE id = ?", (encode_model(model), model.id)
            )
        else:
            encode = msgspec.json.encode if isinstance(model, Blank) else encode_model
            insert(db, "models", id=model.id, content=encode(model))
            for analyte, predictor in model.predictors.items():
                insert(db, "predictors", model=model.id, analyte=analyte, predictor=predictor)
        self._known[model.id] = model
        self._uncommitted.add(model.id)

    def settle(self, *, committed: bool) -> None:
        while self._uncommitted:
            id = self._uncommitted.pop()
            if not committed:
                del self._known[id]


def predictor_of(db: sqlite3.Connection, model: str, analyte: str) -> str:
    query = "SELECT predictor FROM predictors WHERE model = ? AND analyte = ?"
    predictor: str = db.execute(query, (model, analyte)).fetchone()[0]
    return predictor


def analyte_names(db: sqlite3.Connection) -> list[str]:
    """Of all stored models, in the order in which they first came."""
    query = "SELECT analyte FROM predictors GROUP BY analyte ORDER BY min(rowid)"
    return [name for (name,) in db.execute(query)]

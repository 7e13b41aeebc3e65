"""Which model each product of a line uses, and the way back to those before it."""

import sqlite3

from msgspec import Struct

from nirstream.errors import InputError
from nirstream.model.axis import describe_axis, same_axis
from nirstream.model.model import Model
from nirstream.store.models import add_model, stored_model


class ModelChoice(Struct):
    """`configured` is the id of the configuration's file when last read. The last `used` is active.

    So an activated model outlives restarts, until someone changes that file.
    """

    configured: str
    used: list[str]

    @property
    def active(self) -> str:
        return self.used[-1]


class Models:
    """The stored models, each read once."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self._known: dict[str, Model] = {}

    def add(self, model: Model) -> None:
        add_model(self._db, model)
        self._known.setdefault(model.id, model)

    def __getitem__(self, id: str) -> Model:
        if id not in self._known:
            self._known[id] = stored_model(self._db, id)
        return self._known[id]


def check_replacement(new: Model, old: Model, *, quantity_stated: bool) -> None:
    """Spectra need not say what they are, so the instrument is taken to send what it did."""
    if not same_axis(new.positions, old.positions):
        raise InputError(
            f"the model has {describe_axis(new.positions)}, "
            f"but the line's spectra have {describe_axis(old.positions)}"
        )
    if lost := [name for name in old.names if name not in new.names]:
        raise InputError(f"the model does not predict {', '.join(lost)}, which the line publishes")
    for before in old.analytes:
        unit = new.analyte(before.name).unit
        if unit and before.unit and unit != before.unit:
            raise InputError(
                f"the model gives {before.name} in {unit}, but the line's is in {before.unit}"
            )
    if new.quantity != old.quantity and not quantity_stated:
        raise InputError(
            f"the model takes {new.quantity}, but the line's spectra are {old.quantity}; "
            "say so with `quantity` in the line's configuration first"
        )

"""Finding the data that a model was fitted on, which a refit needs."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from nirstream.calibration.inputs import CalibrationSet
from nirstream.cli.calibration_data import calibration_set
from nirstream.errors import InputError
from nirstream.formats.table import Table, read_table
from nirstream.formats.tables.record import some
from nirstream.model.model import Model

# A column with no more values than this may have chosen the rows, as `split` does.
_MOST_KINDS = 5


def as_original(table: Table, model: Model, group: str | None) -> CalibrationSet:
    names = [name for name in model.names if table.find(name)]
    if not names:
        raise InputError(f"{table.source} has no column for {some(model.names)}")
    table = replace(table, quantity=table.quantity or model.quantity)
    return calibration_set(table, names, group=group, axis_unit=model.axis_unit)


def find_original(
    model: Model, folders: Sequence[Path], group: str | None
) -> CalibrationSet | None:
    """From the file that the model names, if all or some of its rows hold the same numbers."""
    origin = model.provenance
    for path in dict.fromkeys(folder / origin.data for folder in folders if origin.data):
        try:
            table = read_table(path, axis=model.positions)
        except (InputError, OSError):
            continue
        for part in _parts(table):
            if _digest(part, model) == origin.data_sha256:
                return as_original(part, model, group)
    return None


def _digest(table: Table, model: Model) -> str | None:
    try:
        return as_original(table, model, None).sha256()
    except InputError:
        return None


def _parts(table: Table) -> Iterator[Table]:
    yield table
    for cells in table.columns.values():
        if 1 < len(kinds := set(cells)) <= _MOST_KINDS:
            for kind in sorted(kinds):
                chosen = np.array(cells) == kind
                yield table.take(chosen)
                yield table.take(~chosen)

"""Finding the data that a model was fitted on, for a refit or to recognise them."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from nirstream.calibration.from_table import set_for
from nirstream.calibration.inputs import CalibrationSet
from nirstream.errors import InputError
from nirstream.formats.table import Table, read_table
from nirstream.model.model import Model

# A column with no more values than this may have chosen the rows, as `split` does.
_MOST_KINDS = 5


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
        if found := _original_in(table, model, group):
            return found
    return None


def find_unrecorded(model: Model, table: Table, folders: Sequence[Path]) -> CalibrationSet | None:
    """The data of a fit that kept no fingerprints of them: in this table, or in its own file."""
    if model.provenance.fingerprints or model.provenance.method == "imported":
        return None
    return _original_in(table, model, None) or find_original(model, folders, None)


def _original_in(table: Table, model: Model, group: str | None) -> CalibrationSet | None:
    for part in _parts(table):
        with suppress(InputError):
            if set_for(model, part).sha256() == model.provenance.data_sha256:
                break
    else:
        return None
    return set_for(model, part, group)


def _parts(table: Table) -> Iterator[Table]:
    yield table
    for cells in table.columns.values():
        if 1 < len(kinds := set(cells)) <= _MOST_KINDS:
            for kind in sorted(kinds):
                chosen = np.array(cells) == kind
                yield table.take(chosen)
                yield table.take(~chosen)

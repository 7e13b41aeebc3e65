"""Picking rows by conditions such as `split=train`, `season=1,2` and `split!=test`."""

from collections.abc import Sequence

import numpy as np

from nirstream.errors import InputError
from nirstream.formats.tables.record import Table
from nirstream.model.arrays import Bools


def select_rows(table: Table, conditions: Sequence[str]) -> Bools:
    """The rows that meet every condition."""
    chosen = np.ones(len(table), dtype=np.bool_)
    for condition in conditions:
        column, equals, values = condition.partition("=")
        if not equals:
            raise InputError(f"expected rows as COLUMN=VALUE or COLUMN!=VALUE, not {condition!r}")
        matches = table.matches(column.removesuffix("!"), values.split(","))
        chosen &= ~matches if column.endswith("!") else matches
    if not chosen.any():
        raise InputError(f"{table.source}: no row has {' and '.join(conditions)}")
    return chosen

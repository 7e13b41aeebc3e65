"""The column of a table that tells when its rows were measured, or in which batch."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from nirstream.formats.table import Table
from nirstream.formats.tables.record import name_key, split_unit
from nirstream.model.arrays import Ints

# The coarsest first, since a new season is a harder test than a new day.
_GROUPS = "season year harvest cropyear harvestyear campaign batch batchid batchno lot lotid lotno"
_TIMES = "month week day date scandate sampledate datetime timestamp time scantime sampletime"

_TIME_OF_DAY = re.compile(r"[T ]\s*\d{1,2}:\d\d.*")
_FEWEST_DAYS = 5


@dataclass(frozen=True, eq=False)
class Batches:
    """`numbers` (n,) count each row's batch in order of time. `column` is where they came from."""

    column: str
    numbers: Ints


def find_batches(table: Table, analytes: Collection[str]) -> Batches | None:
    """From the first column that is named for a season, batch or time and tells rows apart."""
    taken = {table.find(name) for name in analytes}
    headers = {name_key(split_unit(h)[0]): h for h in table.columns if h not in taken}
    for name in (*_GROUPS.split(), *_TIMES.split()):
        if name in headers:
            batches = batches_from(table, headers[name])
            count = batches.numbers.max() + 1
            # A lot for every row is only another id.
            if count > 1 and (name in _TIMES.split() or count <= len(table) / 2):
                return batches
    return None


def batches_from(table: Table, column: str) -> Batches:
    """Times count by the day, if they span several."""
    cells: Sequence[str] = table.plain(table.header(column))
    days = [_TIME_OF_DAY.sub("", cell) for cell in cells]
    if len(set(days)) >= _FEWEST_DAYS:
        cells = days
    ranks = {cell: rank for rank, cell in enumerate(_in_order(list(dict.fromkeys(cells))))}
    return Batches(table.header(column), np.array([ranks[cell] for cell in cells]))


def _in_order(labels: list[str]) -> list[str]:
    """Numbers and ISO dates are sorted. Anything else is taken to be in the file's order."""
    if all(re.fullmatch(r"-?\d+(\.\d+)?", label) for label in labels):
        return sorted(labels, key=float)
    return sorted(labels) if all(re.match(r"\d{4}-\d\d", label) for label in labels) else labels

"""Scans of one sample that are numbered after it, as R17_1 and R17_2 are."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from nirstream.formats.tables.record import Table
from nirstream.model.arrays import Floats

_SCAN = re.compile(r"(.*\d.*?)(?:[ _.#-]\d{1,2}|[ _-]?\(\d{1,2}\)|[ _-](?:rep|scan)\d{1,2})", re.I)


def without_scan_number(name: str) -> str:
    match = _SCAN.fullmatch(name) if len(name) < 200 else None
    return match[1] if match else name


def with_replicates(table: Table, analytes: Sequence[str]) -> Table:
    """Sets `samples` where ids differ only in a scan number, and all their reference values agree.

    Split over folds, such scans would make a calibration's error look smaller than it is.
    """
    columns = [table.numbers(name) for name in analytes if table.find(name)]
    if not columns:
        return table
    values, samples = np.column_stack(columns), list(table.samples or table.ids)
    families = defaultdict(list)
    for row, name in enumerate(samples):
        families[without_scan_number(name)].append(row)
    joined = 0
    for name, rows in families.items():
        if len({samples[row] for row in rows}) > 1 and _agree(values[rows]):
            joined += 1
            for row in rows:
                samples[row] = name
    if not joined:
        return table
    note = f"{table.source}: ids that differ only in a scan number make up {joined} samples"
    return replace(table, samples=samples, notes=(*table.notes, note))


def _agree(values: Floats) -> bool:
    """Whether no column of (rows, analytes) has two different values, and one has any."""
    spreads = np.fmax.reduce(values) - np.fmin.reduce(values)
    return bool((spreads == 0).any() and not (spreads > 0).any())

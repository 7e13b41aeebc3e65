"""What an instrument's reader finds in a file, and how that becomes a table."""

import struct
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from nirstream.errors import InputError
from nirstream.formats.tables.labels import Stated, settle
from nirstream.formats.tables.numbers import write_value
from nirstream.formats.tables.positions import check_positions
from nirstream.formats.tables.record import Table, file_stem, some
from nirstream.model.arrays import Floats


@dataclass(frozen=True, eq=False)
class StoredScan:
    """One spectrum. `name` is the sample's, and `references` are its values by analyte."""

    axis: Floats
    values: Floats
    axis_unit: str
    stated: Stated | None
    name: str = ""
    references: Mapping[str, float] = field(default_factory=dict)


def to_tables(
    path: Path, scans: Sequence[StoredScan], *, named: bool = False, notes: Sequence[str] = ()
) -> list[Table]:
    """One table for each run of scans that share an axis and a quantity.

    The ids are the scans' names if `named`. Otherwise they are the file's, with a number if it
    holds several.
    """
    if not scans:
        raise InputError("the file holds no spectrum")
    stem = file_stem(path)
    ids = [stem] if len(scans) == 1 else [f"{stem}_{n + 1}" for n in range(len(scans))]
    if named:
        ids = [scan.name or unnamed for scan, unnamed in zip(scans, ids, strict=True)]
    starts = [n for n in range(len(scans)) if n == 0 or not _alike(scans[n - 1], scans[n])]
    tables = []
    for start, end in zip(starts, [*starts[1:], len(scans)], strict=True):
        source = str(path) if len(starts) == 1 else f"{path} (spectrum {start + 1})"
        own = notes if start == 0 else ()
        tables.append(_table(source, path.name, scans[start:end], ids[start:end], start, own))
    return tables


@contextmanager
def binary(name: str) -> Iterator[None]:
    """Reading past the end of a binary file means that it is cut short or damaged."""
    try:
        yield
    except InputError:
        raise
    except (struct.error, ValueError, OverflowError):
        raise InputError(f"a damaged {name} file, or one that is cut short") from None


def text_field(field: bytes) -> str:
    """A string of fixed length, which ends at its first zero byte."""
    return field.partition(b"\0")[0].decode("cp1252", errors="replace").strip()


def _alike(scan: StoredScan, other: StoredScan) -> bool:
    same_axis = scan.axis is other.axis or np.array_equal(scan.axis, other.axis)
    return same_axis and (scan.axis_unit, scan.stated) == (other.axis_unit, other.stated)


def _table(
    source: str,
    file: str,
    scans: Sequence[StoredScan],
    ids: list[str],
    start: int,
    notes: Sequence[str],
) -> Table:
    first = scans[0]
    check_positions(first.axis, first.axis_unit)
    spectra = np.array([scan.values for scan in scans], dtype=np.float64)
    spectra[np.isinf(spectra)] = np.nan
    if np.isnan(spectra).all():
        raise InputError("its spectrum has no values")
    if len(gaps := np.flatnonzero(np.isnan(spectra).any(axis=0))):
        notes = [*notes, f"spectra with no value at {some(f'{x:g}' for x in first.axis[gaps])}"]
    columns = {"file": [file] * len(scans), "sample_name": [scan.name for scan in scans]}
    for analyte in dict.fromkeys(name for scan in scans for name in scan.references):
        columns[analyte] = [write_value(scan.references.get(analyte, np.nan)) for scan in scans]
    return Table(
        source=source,
        ids=ids,
        axis=first.axis,
        spectra=spectra,
        rows=np.arange(start + 1, start + len(scans) + 1),
        columns=columns,
        quantity=settle(first.stated, spectra),
        axis_unit=first.axis_unit,
        notes=tuple(f"{source}: {note}" for note in notes),
    )

"""The one way in for spectra and reference values: tables, workbooks and instrument files."""

import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from nirstream.errors import InputError
from nirstream.formats.files import list_files, read_file
from nirstream.formats.tables.ids import with_ids
from nirstream.formats.tables.limits import MAX_VALUES, check_limit
from nirstream.formats.tables.record import Table, name_key, some
from nirstream.model.alignment import TargetAxis, align, in_unit_of
from nirstream.model.arrays import Floats
from nirstream.model.quantity import to_absorbance

__all__ = ["Table", "read_table"]

PathName = str | os.PathLike[str]


def read_table(
    paths: PathName | Sequence[PathName],
    *,
    id_column: str | None = None,
    sheet: str | None = None,
    spectra: bool = True,
    axis: Floats | TargetAxis | None = None,
    resample: bool = False,
    ignore: Path | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> Table:
    """The rows of files and folders as one table. A file with no spectra is refused.

    Without `spectra` no column is a channel, whatever its header. With a model's `axis` the
    spectra are put on it: reversed if need be, and interpolated only with `resample`. Otherwise
    they are put on the first file's axis. `ignore` is a file to pass over in a folder, and
    `progress` is told the files read and the files in all.
    """
    names = [Path(p) for p in ([paths] if isinstance(paths, str | os.PathLike) else paths)]
    files, notes = list_files(names, ignore)
    tables, values = [], 0
    for done, path in enumerate(files, 1):
        for table in read_file(path, spectra=spectra, sheet=sheet):
            tables.append(with_ids(table, id_column) if id_column or table.numbered else table)
            check_limit(values := values + table.spectra.size, MAX_VALUES, "values in all files")
        if progress:
            progress(done, len(files))
    owner = "the model's" if axis is not None else f"that of {tables[0].source}"
    if axis is None:
        axis = _shared_axis(tables, resample)
    target = axis if isinstance(axis, TargetAxis) else TargetAxis(axis)
    tables = [_on_axis(table, target, owner, resample) for table in tables]
    source = str(names[0]) + (" and others" if len(names) > 1 else "")
    table = tables[0] if len(tables) == 1 else _stack(tables, source)
    return replace(table, notes=(*notes, *table.notes))


def _shared_axis(tables: list[Table], resample: bool) -> TargetAxis:
    """The first table's axis or, to resample, the part of it that every table covers."""
    first = tables[0].target
    if not first.unit:  # so that files in different units cannot meet by way of one without any
        first = first._replace(unit=next((t.axis_unit for t in tables if t.axis_unit), ""))
    shared = first.positions
    for table in tables[1:] if resample and len(shared) else ():
        if len(own := in_unit_of(first, table.axis, table.axis_unit)):
            shared = shared[(own.min() <= shared) & (shared <= own.max())]
    return first._replace(positions=shared) if len(shared) > 1 else first


def _on_axis(table: Table, target: TargetAxis, owner: str, resample: bool) -> Table:
    if table.axis is target.positions or len(target.positions) == 0:
        return table
    try:
        spectra = align(
            table.spectra, table.axis, target, table.axis_unit, table.quantity, resample=resample
        )
    except InputError as error:
        hint = "" if resample else ". If it is the same kind of spectrum, --resample interpolates"
        problem = str(error).replace("the model's", owner)
        raise InputError(f"{table.source}: {problem}{hint}") from None
    unit = target.unit or table.axis_unit
    return replace(table, axis=target.positions, axis_unit=unit, spectra=spectra)


def _in_one_quantity(tables: list[Table]) -> list[Table]:
    """Absorbance, if they differ. A table that does not state its quantity may be absorbance."""
    quantities = {table.quantity for table in tables}
    if len(quantities) == 1 or quantities == {None, "absorbance"}:
        return tables
    if None in quantities:
        unknown = next(table.source for table in tables if table.quantity is None)
        raise InputError(f"{unknown} does not state its quantity, and others hold reflectance")
    converted = []
    for table in tables:
        if table.quantity not in (None, "absorbance"):
            note = f"{table.source}: the spectra differ in quantity, so all were made absorbance"
            spectra = to_absorbance(table.spectra, table.quantity)
            table = replace(
                table, spectra=spectra, quantity="absorbance", notes=(*table.notes, note)
            )
        converted.append(table)
    return converted


def _merged_notes(tables: list[Table]) -> tuple[str, ...]:
    """What holds for a thousand files is said once."""
    sources: dict[str, dict[str, None]] = {}
    for table in tables:
        for note in table.notes:
            sources.setdefault(note.removeprefix(table.source), {})[table.source] = None
    return tuple(some(names, 3, width=None) + text for text, names in sources.items())


def _stack(tables: list[Table], source: str) -> Table:
    tables = _in_one_quantity(tables)
    headers: dict[str, str] = {}
    for table in tables:
        for header in table.columns:
            headers.setdefault(name_key(header), header)
    columns: dict[str, list[str]] = {header: [] for header in headers.values()}
    ids: list[str] = []
    for table in tables:
        own = {name_key(header): header for header in table.columns}
        for key, header in headers.items():
            columns[header] += table.text(own[key]) if key in own else [""] * len(table)
        # Row numbers must not repeat from file to file: equal ids mean replicates.
        ids += [str(len(ids) + n + 1) for n in range(len(table))] if table.numbered else table.ids
    decimals = {table.decimal for table in tables}
    return Table(
        source=source,
        ids=ids,
        axis=tables[0].axis,
        spectra=np.concatenate([table.spectra for table in tables]),
        rows=np.concatenate([table.rows for table in tables]),
        columns=columns,
        id_column=tables[0].id_column,
        numbered=all(table.numbered for table in tables),
        decimal=decimals.pop() if len(decimals) == 1 else "",
        quantity=next((table.quantity for table in tables if table.quantity), None),
        axis_unit=next((table.axis_unit for table in tables if table.axis_unit), ""),
        notes=_merged_notes(tables),
    )

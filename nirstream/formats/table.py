"""The one way in for spectra and reference values: tables, workbooks and instrument files."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from nirstream.errors import InputError
from nirstream.formats.tables.files import list_files, read_file
from nirstream.formats.tables.layout import is_sideways, turn, with_ids
from nirstream.formats.tables.limits import MAX_VALUES, check_limit
from nirstream.formats.tables.record import Table, name_key
from nirstream.model.arrays import Floats
from nirstream.model.axis import align, describe_axis
from nirstream.model.quantity import to_absorbance

__all__ = ["Table", "read_table"]

PathName = str | os.PathLike[str]


def read_table(
    paths: PathName | Sequence[PathName],
    *,
    id_column: str | None = None,
    sheet: str | None = None,
    spectra: bool = True,
    axis: Floats | None = None,
    resample: bool = False,
    ignore: Path | None = None,
) -> Table:
    """The rows of files and folders as one table, which may have no channels.

    Without `spectra` no column is a channel, whatever its header. With a model's `axis` the
    spectra are put on it: reversed if need be, and interpolated only with `resample`. Otherwise
    they are put on the first file's axis. `ignore` is a file to pass over in a folder.
    """
    names = [Path(p) for p in ([paths] if isinstance(paths, str | os.PathLike) else paths)]
    files = list_files(names, ignore)
    tables, values = [], 0
    for path in files:
        table = read_file(path, spectra=spectra, sheet=sheet)
        if spectra and is_sideways(table):
            table = turn(table)
        elif id_column or table.numbered:
            table = with_ids(table, id_column)
        tables.append(table)
        check_limit(values := values + table.spectra.size, MAX_VALUES, "values in all files")
    owner = "the model's" if axis is not None else f"that of {tables[0].source}"
    if axis is None:
        axis = _shared_axis(tables) if resample else tables[0].axis
    tables = [_on_axis(table, axis, owner, resample) for table in tables]
    if len(tables) == 1:
        return tables[0]
    return _stack(tables, str(names[0]) + " and others" * (len(names) > 1))


def _shared_axis(tables: list[Table]) -> Floats:
    """The part of the first table's axis that every table covers."""
    axis = tables[0].axis
    for table in tables[1:]:
        if len(table.axis):
            axis = axis[(table.axis.min() <= axis) & (axis <= table.axis.max())]
    return axis if len(axis) > 1 else tables[0].axis


def _on_axis(table: Table, axis: Floats, owner: str, resample: bool) -> Table:
    if table.axis is axis or len(table.axis) == len(axis) == 0:
        return table
    if len(table.axis) == 0 or len(axis) == 0:
        raise InputError(
            f"{table.source} has {describe_axis(table.axis)}, but {owner} has "
            f"{describe_axis(axis)}. A channel's header is its wavelength or wavenumber; "
            "a table of reference values goes after --reference"
        )
    try:
        with np.errstate(all="ignore"):
            spectra = align(table.spectra, table.axis, axis, resample=resample)
    except InputError as error:
        hint = "" if resample else ". If it is the same kind of spectrum, --resample interpolates"
        problem = str(error).replace("the model's", owner)
        raise InputError(f"{table.source}: {problem}{hint}") from None
    return replace(table, axis=axis, spectra=spectra)


def _stack(tables: list[Table], source: str) -> Table:
    notes = [note for table in tables for note in table.notes]
    quantities = {table.quantity for table in tables}
    if len(quantities - {None}) > 1 or (None in quantities and quantities - {None, "absorbance"}):
        if None in quantities:
            unknown = next(table.source for table in tables if table.quantity is None)
            raise InputError(f"{unknown} does not state its quantity, and others hold reflectance")
        notes.append(f"{source}: the files differ in quantity, so all were made absorbance")
        tables = [
            replace(t, spectra=to_absorbance(t.spectra, t.quantity or "absorbance")) for t in tables
        ]
        quantities = {"absorbance"}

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
        quantity=next(iter(quantities - {None}), None),
        axis_unit=tables[0].axis_unit,
        notes=tuple(notes),
    )

"""Joining a table of reference values to spectra, by sample id."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from nirstream.errors import InputError
from nirstream.formats.tables.numbers import write_value
from nirstream.formats.tables.record import Table, name_key, some
from nirstream.formats.tables.replicates import without_scan_number
from nirstream.monitor.lab.sample_ids import sample_key


def join_references(
    spectra: Table, references: Table, analytes: Sequence[str], on: str | None = None
) -> Table:
    """`spectra` with the columns of `references`. Notes list what did not join.

    The key is the column `on`. By default it is the id or, where they join more samples, the
    file's name, the sample name inside it, or the id less a scan number. Case does not count.
    """
    for table in (references, *([] if on else [spectra])):
        if table.numbered:
            raise InputError(f"{table.source} has no column of sample ids to join on. Name it")
    present = [name for name in analytes if references.find(name)]
    values = {references.header(name): references.numbers(name) for name in present}
    row_of: dict[str, int] = {}
    for index, sample in enumerate(references.ids):
        first = row_of.setdefault(sample_key(sample), index) if sample else index
        for header, column in values.items():
            if np.isnan(column[first]):
                column[first] = column[index]
            elif not np.isnan(column[index]) and column[index] != column[first]:
                raise InputError(
                    f"{references.place(index, header)}: sample {sample!r} already has another "
                    f"value, {column[first]:g}. Keep one, or their mean"
                )

    others = [spectra.columns[name] for name in ("file", "sample_name") if name in spectra.columns]
    unnumbered = [without_scan_number(name) for name in spectra.ids]
    candidates = [spectra.text(on)] if on else [spectra.ids, *others, unnumbered]
    keys = max(candidates, key=lambda names: _joined(names, row_of))
    matches = [row_of.get(sample_key(name)) for name in keys]
    if all(match is None for match in matches):
        raise InputError(
            f"no id of {spectra.source} ({some(keys, 3)}) is among those of "
            f"{references.source} ({some(references.ids, 3)})"
        )

    # Values are rewritten plainly, since the two files may differ in their decimal mark.
    added = dict(references.columns)
    for header, column in values.items():
        added[header] = [write_value(value) for value in column.tolist()]
    replaced = {name_key(header) for header in added} | {spectra.find(name) for name in present}
    columns = {h: c for h, c in spectra.columns.items() if not {h, name_key(h)} & replaced}
    columns |= {h: ["" if i is None else c[i] for i in matches] for h, c in added.items()}

    notes = [*references.notes, *(n for name in present for n in references.non_values(name))]
    if lonely := [name for name, match in zip(keys, matches, strict=True) if match is None]:
        notes.append(
            f"spectra with no row in {references.source}: {some(dict.fromkeys(lonely), 50)}"
        )
    if unused := sorted(set(row_of.values()) - set(matches)):
        samples = some((references.ids[index] for index in unused), 50)
        notes.append(f"samples of {references.source} with no spectrum: {samples}")
    return replace(
        spectra,
        source=f"{spectra.source} with {references.source}",
        columns=columns,
        samples=["" if match is None else references.ids[match] for match in matches],
        notes=(*spectra.notes, *notes),
    )


def _joined(names: Sequence[str], row_of: Mapping[str, int]) -> tuple[int, int]:
    """How many samples, then how many spectra. A name that was left in the instrument from one
    scan to the next would join every spectrum, all to one sample."""
    found = [key for key in map(sample_key, names) if key in row_of]
    return len(set(found)), len(found)

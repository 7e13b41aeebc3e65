"""From a table of spectra to the table of those that should go to the lab."""

from dataclasses import replace

import numpy as np

from nirstream.calibration.selection.choosing import choose
from nirstream.formats.table import Table
from nirstream.formats.tables.record import name_key, some
from nirstream.model.arrays import Bools
from nirstream.model.model import Model
from nirstream.model.quantity import to_absorbance
from nirstream.model.record import require


def select_from(
    table: Table,
    count: int,
    model: Model | None = None,
    group: str | None = None,
    analysed: Bools | None = None,
) -> Table:
    """The chosen rows with their `rank`, and an empty column for each analyte that lacks one.

    Its notes say what was passed over. The table is on the axis of any `model`.
    """
    quantity = table.quantity or (model.quantity if model else "absorbance")
    choice = choose(
        to_absorbance(table.spectra, quantity),
        table.axis,
        count,
        names=[table.ids, table.text(group)] if group else [table.ids],
        model=model,
        analysed=analysed,
    )
    notes = [
        f"passed over {rows.sum():,} of {len(table):,} spectra that {why}: "
        + some(dict.fromkeys(table.ids[row] for row in np.flatnonzero(rows).tolist()), 5)
        for why, rows in choice.passed_over.items()
        if rows.any()
    ]
    why_none = "; ".join(notes) or "every sample has a lab value"
    require(choice.samples, f"{table.source} has nothing to choose from: {why_none}")
    if len(choice.samples) < count:
        notes.append(f"there are only {len(choice.samples)} different samples to choose from")
    if model and not model.screening:
        notes.append("the model has no screening, so nothing tells what is new to it")
    if quantity != "absorbance":
        notes.append(f"the values are not absorbance. Read them with --quantity {quantity}")

    chosen = table.take(np.concatenate(choice.samples))
    ranks = [str(rank) for rank, rows in enumerate(choice.samples, 1) for _ in rows]
    own = {name: cells for name, cells in chosen.columns.items() if name_key(name) != "rank"}
    empty = {name: [""] * len(chosen) for name in (model.names if model else ())}
    columns = {"rank": ranks} | own | {n: c for n, c in empty.items() if not table.find(n)}
    return replace(chosen, columns=columns, notes=tuple(notes))

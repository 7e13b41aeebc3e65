"""A line's past as one table, from which `select` chooses."""

import sqlite3
from collections import Counter
from contextlib import suppress
from datetime import datetime
from typing import NamedTuple

import numpy as np

from nirstream.config.schema import LineConfig
from nirstream.errors import InputError
from nirstream.formats.tables.record import Table
from nirstream.model.alignment import align
from nirstream.model.arrays import Bools
from nirstream.model.model import Model
from nirstream.monitor.lab.sample_ids import ID_REACH_S, sample_key
from nirstream.pipeline.evidence import active_model
from nirstream.pipeline.spectra_export import ExportScope, LineSpectra

# More than this many are thinned evenly. Neighbouring scans of a line say much the same.
_MOST_SPECTRA = 20_000


class LinePast(NamedTuple):
    """The table holds absorbance. Its `analysed` rows are the line's samples with lab values.

    It is on the axis of `model`, which a line that is still collecting lacks.
    """

    table: Table
    analysed: Bools
    model: Model | None


def line_past(
    db: sqlite3.Connection,
    line: str,
    config: LineConfig,
    scope: ExportScope,
    model: Model | None,
    tagged: bool,
) -> LinePast:
    """For this `model`, or else the active one. If `tagged`, only spectra with a sample id."""
    product = config.product_meant(scope.product)
    if not scope.product and set(config.sharing(product)) != set(config.all_products):
        scope = scope._replace(product=product)
    period = LineSpectra(db, line, config, scope).spectra(_MOST_SPECTRA, tagged=tagged)
    rows = list(period.rows)
    scans = len(rows)
    with suppress(InputError):  # there may be no lab value yet
        samples = LineSpectra(db, line, config, ExportScope(product=scope.product)).samples()
        if np.array_equal(samples.axis, period.axis):
            rows += samples.rows
    with suppress(InputError):  # or no model
        model = model or active_model(db, line, product)
    axis, spectra = period.axis, np.array([spectrum for _, spectrum in rows])
    # Mere channel numbers fit any axis of their length.
    if model and not np.array_equal(axis, np.arange(len(model.axis)) + 1):
        spectra = align(
            spectra,
            axis,
            model.target.whole,
            period.axis_unit,
            "absorbance",
            resample=config.resample,
        )

    ids, sample_ids, times, products = (
        [str(cells[column]) for cells, _ in rows]
        for column in map(period.header.index, ("id", "sample_id", "time", "product"))
    )
    table = Table(
        source=f"the line {line}",
        ids=_sample_names(ids, sample_ids, times),
        axis=model.positions if model else axis,
        quantity="absorbance",
        spectra=spectra,
        rows=np.arange(len(rows)),
        columns={"time": times, "sample_id": sample_ids, "product": products},
    )
    return LinePast(table, np.arange(len(rows)) >= scans, model)


def _sample_names(ids: list[str], sample_ids: list[str], times: list[str]) -> list[str]:
    """One for all scans of a tagged sample, else one each. An id that came again gets a time."""
    names, uses = [""] * len(ids), Counter(ids)
    latest: dict[str, tuple[str, float]] = {}
    for row in sorted(range(len(ids)), key=times.__getitem__):
        if key := sample_key(sample_ids[row]):
            moment = datetime.fromisoformat(times[row]).timestamp()
            if key not in latest:
                latest[key] = sample_ids[row], moment
            elif moment - latest[key][1] > ID_REACH_S:
                latest[key] = f"{sample_ids[row]} {times[row]}", moment
            names[row] = latest[key][0]
        else:
            names[row] = (
                ids[row] if ids[row] and uses[ids[row]] == 1 else f"{ids[row]} {times[row]}".strip()
            )
    return names

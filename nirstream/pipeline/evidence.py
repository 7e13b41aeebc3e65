"""What a line has stored that a recalibration can learn from."""

import sqlite3
from collections.abc import Mapping
from dataclasses import dataclass
from math import inf
from statistics import fmean

import numpy as np

from nirstream.config.schema import LineConfig
from nirstream.errors import InputError
from nirstream.model.arrays import Floats
from nirstream.model.axis import same_axis
from nirstream.model.model import Model
from nirstream.monitor.alarms.machine import Key
from nirstream.monitor.lab.accuracy import Accuracy
from nirstream.monitor.lab.history import LabValue
from nirstream.monitor.line_monitor import LineMonitor
from nirstream.monitor.records import Now
from nirstream.pipeline.activation import Models
from nirstream.pipeline.running_line import Line, saved_line
from nirstream.store import past

# Single spectra show the scan noise that a pair's mean hides, which screening must allow.
_SINGLE_SPECTRA = 400


@dataclass(frozen=True, eq=False)
class Evidence:
    """The pairs sampled from `since`, for the `reason` given, and the active `model`.

    `spectra` (pairs, channels) are their mean absorbances, and `lab` has (pairs,) values by
    analyte, NaN where there is none. `recent` are single spectra of the same time. `lost` lab
    values had paired only after their spectra aged out.
    """

    model: Model
    since: float
    reason: str
    spectra: Floats
    lab: Mapping[str, Floats]
    recent: Floats
    lost: int


def gather_evidence(
    db: sqlite3.Connection, line: str, config: LineConfig, product: str, since: float, until: float
) -> Evidence:
    """Without a `since`, which is then minus infinity, from when the drift began."""
    saved, models = saved_line(db, line), Models(db)
    if config.all_products.keys() - saved.models.keys():
        raise InputError(f"the line {line} has not yet run with all of its configured products")
    monitor = Line(line, config, saved, db, models, Now(0, 0)).monitor
    model, reason = monitor.products[product].model, "as asked"
    if since == -inf:
        since, reason = _beginning(monitor, product)
        # A model fitted to a dirty window would be wrong on the cleaned one.
        if (serviced := past.last_maintenance(db, line, until)) > since:
            since, reason = serviced, "the last maintenance"

    def fits(id: str) -> bool:
        return same_axis(models[id].positions, model.positions)

    samples: dict[tuple[str, float | None, int], list[LabValue]] = {}
    for value in past.lab_values(db, line, since, until):
        counts = value.value is not None and value.prediction is not None and not value.held
        if (
            counts
            and value.product == product
            and value.analyte in model.names
            and fits(value.model)
        ):
            key = value.sample_id, value.sampled_at, value.first_result
            samples.setdefault(key, []).append(value)
    spectra, rows, lost = [], [], 0
    for values in samples.values():
        means = (past.pair_spectrum(db, value) for value in values)
        if (mean := next((mean for mean in means if mean is not None), None)) is None:
            lost += len(values)
            continue
        spectra.append(mean)
        rows.append({value.analyte: value.value for value in values})

    singles = past.some_spectra(db, line, product, since, until, _SINGLE_SPECTRA)
    width = len(model.axis)
    return Evidence(
        model,
        since,
        reason,
        np.reshape(spectra, (-1, width)),
        {name: np.array([row.get(name) for row in rows], np.float64) for name in model.names},
        np.reshape([spectrum for id, spectrum in singles if fits(id)], (-1, width)),
        lost,
    )


def _beginning(monitor: LineMonitor, product: str) -> tuple[float, str]:
    """Pairs from before a fault would water its correction down."""
    accuracies = {name: w.accuracy for name, w in monitor.products[product].analytes.items()}
    if drifting := [name for name, accuracy in accuracies.items() if accuracy.drift]:
        plainest = max(drifting, key=lambda name: _drift_size(accuracies[name]))
        return accuracies[plainest].drift[0].sampled_at, f"when the drift of {plainest} began"
    alarm = monitor.alarms.get(Key("spectral_drift", product))
    if alarm.present and alarm.since:
        return alarm.since, "when spectral_drift was raised"
    most = monitor.settings.window_pairs
    starts = [a.pairs[-most:][0].sampled_at for a in accuracies.values() if a.pairs]
    return min(starts, default=inf), "the rolling window, as there is no drift"


def _drift_size(accuracy: Accuracy) -> float:
    return abs(fmean(p.lab - p.prediction for p in accuracy.drift)) / accuracy.sigma.value

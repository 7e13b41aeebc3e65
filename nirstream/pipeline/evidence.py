"""What a line has stored that a recalibration can learn from."""

import sqlite3
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from math import inf
from pathlib import Path
from statistics import fmean

import numpy as np

from nirstream.config.schema import Config, LineConfig
from nirstream.errors import InputError
from nirstream.model.arrays import Floats
from nirstream.model.axis import same_axis
from nirstream.model.model import Model
from nirstream.monitor.commands import SetState
from nirstream.monitor.lab.accuracy import Accuracy
from nirstream.monitor.lab.records import LabValue
from nirstream.monitor.line_monitor import LineMonitor
from nirstream.monitor.moments import Now
from nirstream.monitor.signals import Signals
from nirstream.pipeline.running_line import RunningLine
from nirstream.pipeline.saved_line import saved_line
from nirstream.store import journal
from nirstream.store.lab_values import StoredLabValues
from nirstream.store.models import Models
from nirstream.store.spectra import latest_spectra, pair_scans, pair_spectrum

_SCANS_OF_A_PAIR = 100

# Enough to reach back past an empty belt to the last product.
_LATEST_SPECTRA = 2000


@dataclass(frozen=True, eq=False)
class Evidence:
    """The pairs sampled from `since`, for the `reason` given, and the active `model`.

    `samples` has each one's absorbance (scans, channels), oldest first, and `lab` (samples,) values
    by analyte, NaN where there is none. Once a sample's scans have aged out it has only their mean,
    and `averaged` says that most do. `lost` lab values paired too late even for that. `latest` are
    the line's last spectra of the period.
    """

    model: Model
    since: float
    reason: str
    samples: Sequence[Floats]
    lab: Mapping[str, Floats]
    averaged: bool
    latest: Floats
    lost: int


def active_model(db: sqlite3.Connection, line: str, product: str) -> Model:
    """With its calibration data."""
    if not (choice := saved_line(db, line).models.get(product)):
        raise InputError(f"the line {line} has not yet run with a model for this product")
    return Models(db).whole(choice.active)


def check_not_configured(path: Path, config: Config) -> None:
    """Of a model file that is about to be written."""
    products = (each for line in config.lines.values() for each in line.all_products.values())
    if path.resolve() in {product.model.resolve() for product in products if product.model}:
        raise InputError(f"{path} is a configured model: the next start would use it unchecked")


def gather_evidence(
    db: sqlite3.Connection, line: str, config: LineConfig, product: str, since: float, until: float
) -> Evidence:
    """Without a `since`, which is then minus infinity, from when the drift began."""
    saved, models = saved_line(db, line), Models(db)
    if config.all_products.keys() - saved.models.keys():
        raise InputError(f"the line {line} has not yet run with all of its configured products")
    active = {name: models[saved.models[name].active] for name in config.all_products}
    monitor = RunningLine(line, config, saved, db, models, Now(0, 0), active).monitor
    model, reason = monitor.products[product].model, "as asked"
    if since == -inf:
        since, reason = _beginning(monitor, product)
        # A model fitted to a dirty window would be wrong on the cleaned one.
        if (serviced := _last_maintenance(db, line, until)) > since:
            since, reason = serviced, "the last maintenance"

    @cache
    def fits(id: str) -> bool:
        return same_axis(models[id].positions, model.positions)

    samples: dict[tuple[int, int], list[LabValue]] = {}
    for value in StoredLabValues(db, line).of_period(since, until):
        counts = value.value is not None and value.prediction is not None and not value.held
        if (
            counts
            and (
                saved.renamed.get(value.product, value.product) in config.sharing(product)
                or value.predictor == model.predictors.get(value.analyte)
            )
            and value.analyte in model.names
            and fits(value.model)
        ):
            key = value.sample, value.first_result
            samples.setdefault(key, []).append(value)
    spectra, rows, averaged, lost = [], [], 0, 0
    for values in sorted(samples.values(), key=lambda values: values[0].sampled_at or 0):
        scans = pair_scans(db, line, values[0], config.window_s, _SCANS_OF_A_PAIR)
        if scans is None:
            means = (pair_spectrum(db, value) for value in values)
            if (mean := next((mean for mean in means if mean is not None), None)) is None:
                lost += len(values)
                continue
            scans, averaged = mean[None], averaged + 1
        spectra.append(scans)
        rows.append({value.analyte: value.value for value in values})

    latest = latest_spectra(db, line, config.sharing(product), since, until, _LATEST_SPECTRA)
    return Evidence(
        models.whole(model.id),
        since,
        reason,
        spectra,
        {name: np.array([row.get(name) for row in rows], np.float64) for name in model.names},
        averaged > len(spectra) / 2,
        np.reshape([spectrum for id, spectrum in latest if fits(id)], (-1, len(model.axis))),
        lost,
    )


def _last_maintenance(db: sqlite3.Connection, line: str, until: float) -> float:
    """When it was last switched on or off; minus infinity if never."""
    signals, time = Signals(), -inf
    for entry in journal.entries(db, line, until):
        if isinstance(entry.command, SetState):
            before = bool(signals.maintenance)
            signals.set(entry.command, Now(entry.time, entry.time))
            if bool(signals.maintenance) != before:
                time = entry.time
    return time


def _beginning(monitor: LineMonitor, product: str) -> tuple[float, str]:
    """Pairs from before a fault would water its correction down."""
    accuracies = {name: w.accuracy for name, w in monitor.products[product].analytes.items()}
    if drifting := [name for name, accuracy in accuracies.items() if accuracy.drift]:
        plainest = max(drifting, key=lambda name: _drift_size(accuracies[name]))
        return accuracies[plainest].drift[0].sampled_at, f"when the drift of {plainest} began"
    alarm = monitor.alarms.get(monitor.products[product].drift_key)
    if alarm.present and alarm.since:
        return alarm.since, "when spectral_drift was raised"
    most = monitor.settings.window_pairs
    starts = [a.pairs[-most:][0].sampled_at for a in accuracies.values() if a.pairs]
    return min(starts, default=inf), "the rolling window, as there is no drift"


def _drift_size(accuracy: Accuracy) -> float:
    return abs(fmean(p.residual for p in accuracy.drift)) / accuracy.sigma.value

"""What a line has stored that a recalibration can learn from."""

import sqlite3
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import compress
from math import inf
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import numpy as np

from nirstream.config.schema import Config, LineConfig
from nirstream.errors import InputError
from nirstream.model.arrays import Floats
from nirstream.model.blank import lies_on
from nirstream.model.fingerprints import recognise
from nirstream.model.model import Model
from nirstream.model.provenance import PairOrigin
from nirstream.monitor.lab.accuracy import Accuracy
from nirstream.monitor.lab.records import LabValue
from nirstream.monitor.line_monitor import LineMonitor
from nirstream.monitor.moments import Now
from nirstream.pipeline.running_line import RunningLine
from nirstream.pipeline.saved_line import ModelChoice, decode_line, saved_line
from nirstream.store import journal
from nirstream.store.lab_values import StoredLabValues
from nirstream.store.lines import line_state
from nirstream.store.models import Models
from nirstream.store.settings import setting
from nirstream.store.spectra import latest_spectra, pair_scans, pair_spectrum

_SCANS_OF_A_PAIR = 100

# Enough to reach back past an empty belt to the last product.
_LATEST_SPECTRA = 2000

_NO_DRIFT = "the rolling window, as there is no drift"


@dataclass(frozen=True, eq=False)
class Evidence:
    """The active `model` with its data, and the pairs of every line that shares it.

    The recent ones were sampled from `since`, for the `reason` given. `samples` has each one's
    absorbance (scans, channels), and `lab` (samples,) values by analyte, NaN where none counts.
    Once a sample's scans have aged out it has only their mean, and `averaged` says that most
    recent ones do. `lost` lab values paired too late even for that. `latest` are the line's last
    spectra of the period, and `alarmed` the analytes whose accuracy alarms are raised.
    """

    model: Model
    since: float
    reason: str
    origins: Sequence[PairOrigin]
    samples: Sequence[Floats]
    lab: Mapping[str, Floats]
    averaged: bool
    latest: Floats
    lost: int
    alarmed: Sequence[str]


class _Sample(NamedTuple):
    """`scans` is None where they have aged out, or are not needed."""

    origin: PairOrigin
    scans: Floats | None
    lab: Mapping[str, float | None]


def active_model(db: sqlite3.Connection, line: str, product: str) -> Model:
    """With its calibration data."""
    if not (choice := saved_line(db, line).models.get(product)):
        raise InputError(f"the line {line} has not yet run with a model for this product")
    model = Models(db).whole(choice.active)
    if not model.analytes:
        raise InputError(f"the line {line} has no model yet. Fit one on `nirstream export samples`")
    return model


def check_not_configured(path: Path, config: Config) -> None:
    """Of a model file that is about to be written."""
    products = (each for line in config.lines.values() for each in line.all_products.values())
    if path.resolve() in {product.model.resolve() for product in products if product.model}:
        raise InputError(f"{path} is a configured model: the next start would use it unchecked")


def gather_evidence(
    db: sqlite3.Connection,
    lines: Mapping[str, LineConfig],
    line: str,
    product: str,
    since: float,
    until: float,
) -> Evidence:
    """Of `line`, and of the other `lines` as far as they share its model.

    Without a `since`, which is then minus infinity, it takes all pairs. The recent ones are then
    those from when the drift began.
    """
    config, models = lines[line], Models(db)
    if not (monitor := _monitor(db, line, config, models)):
        raise InputError(f"the line {line} has not yet run with all of its configured products")
    model, choice = active_model(db, line, product), saved_line(db, line).models[product]
    start, reason = _period(db, monitor, product, since, until)

    reader = _Reader(db, models, model, since, until)
    own, lost = reader.samples(line, config, config.sharing(product), start)
    # Lines may share an instrument, and so its samples.
    samples, spectra = [], {sample.origin.mean.tobytes() for sample in own}
    for other, settings in lines.items():
        sharing = _sharing(db, other, settings, choice, models) if other != line else []
        if sharing and (their_monitor := _monitor(db, other, settings, models)):
            begins, why = _period(db, their_monitor, sharing[0], since, until)
            if why == _NO_DRIFT != reason:  # its window may be from before this line's fault
                begins = max(begins, start)
            theirs, _ = reader.samples(other, settings, sharing, begins)
            samples += [
                sample._replace(origin=sample.origin._replace(other_line=other))
                for sample in theirs
                if sample.origin.mean.tobytes() not in spectra
            ]
    samples += own

    latest = latest_spectra(db, line, config.sharing(product), start, until, _LATEST_SPECTRA)
    aged = [sample.scans is None for sample in own if sample.origin.recent]
    watches = monitor.products[product].analytes if until == inf else {}
    return Evidence(
        model,
        start,
        reason,
        [sample.origin for sample in samples],
        [each.origin.mean[None] if each.scans is None else each.scans for each in samples],
        {name: np.array([s.lab.get(name) for s in samples], np.float64) for name in model.names},
        sum(aged) > len(aged) / 2,
        np.reshape([x for id, x in latest if reader.fits(id)], (-1, len(model.axis))),
        lost,
        [
            name
            for name, watch in watches.items()
            if watch.accuracy.drift or watch.accuracy.rmse_high
        ],
    )


def _monitor(
    db: sqlite3.Connection, line: str, config: LineConfig, models: Models
) -> LineMonitor | None:
    """As it was last stored, if the line has run with all of its products."""
    saved = decode_line(line_state(db, line))
    if config.all_products.keys() - saved.models.keys():
        return None
    active = {name: models[saved.models[name].active] for name in config.all_products}
    return RunningLine(line, config, saved, db, models, Now(0, 0), active).monitor


def _sharing(
    db: sqlite3.Connection, line: str, config: LineConfig, choice: ModelChoice, models: Models
) -> list[str]:
    """The line's products that have this model, or the same file under repairs of their own."""

    def shares(other: ModelChoice) -> bool:
        if other.configured != choice.configured or not models[choice.configured].analytes:
            return other.active == choice.active
        ours, theirs = (
            {a.name: a.unit for a in models[c.active].analytes} for c in (choice, other)
        )
        return ours == theirs

    choices = decode_line(line_state(db, line)).models
    return [
        product
        for product, other in choices.items()
        if product in config.all_products and shares(other)
    ]


class _Reader:
    """The samples with a value of one of the `model`'s analytes, and a spectrum on its axis."""

    def __init__(
        self, db: sqlite3.Connection, models: Models, model: Model, since: float, until: float
    ) -> None:
        self._db, self._model, self._period = db, model, (since, until)
        self._database = setting(db, "daemon") or ""
        self.fits = cache(lambda id: lies_on(models[id], model.positions))

    def samples(
        self, line: str, config: LineConfig, products: Sequence[str], start: float
    ) -> tuple[list[_Sample], int]:
        """Oldest first, and recent from `start`. Also how many recent values have no spectrum."""
        db, samples, lost, collected = self._db, list[_Sample](), 0, list[int]()
        for values in self._values(line, products):
            lab = {v.analyte: v.value for v in values if v.value is not None and not v.held}
            # The analytes' pairs differ only in the outliers that they leave out.
            value = min(values, key=lambda value: value.spectra)
            recent = bool(lab) and (value.sampled_at or value.received) >= start
            if (mean := pair_spectrum(db, value)) is None:
                lost += len(lab) if recent else 0
                continue
            scans = (
                pair_scans(db, line, value, config.window_s, _SCANS_OF_A_PAIR) if recent else None
            )
            if value.prediction is None:
                collected.append(len(samples))
            id = f"{self._database}/{value.sample}"
            samples.append(
                _Sample(PairOrigin(id, mean, value.sample_id, recent=recent), scans, lab)
            )
        # What a line collected for its first model says nothing of how that model does.
        means = np.reshape([samples[i].origin.mean for i in collected], (-1, len(self._model.axis)))
        for i in compress(collected, recognise(means, self._model.provenance.fingerprints)):
            samples[i] = samples[i]._replace(origin=samples[i].origin._replace(recent=False))
        return samples, lost

    def _values(self, line: str, products: Sequence[str]) -> list[list[LabValue]]:
        """By sample. The withdrawn ones tell which of a model's data no longer hold."""
        model, renamed = self._model, saved_line(self._db, line).renamed
        samples: dict[int, list[LabValue]] = {}
        for value in StoredLabValues(self._db, line).of_period(*self._period):
            if (
                value.spectra
                and value.analyte in model.names
                and (
                    renamed.get(value.product, value.product) in products
                    or value.predictor == model.predictors[value.analyte]
                )
                and self.fits(value.model)
            ):
                samples.setdefault(value.sample, []).append(value)
        return sorted(samples.values(), key=lambda values: values[0].sampled_at or 0)


def _period(
    db: sqlite3.Connection, monitor: LineMonitor, product: str, since: float, until: float
) -> tuple[float, str]:
    """From when a line's pairs are recent, and why."""
    if since > -inf:
        return since, "as asked"
    # A model fitted to a dirty window would be wrong on the cleaned one.
    serviced = journal.last_maintenance(db, monitor.name, until), "the last maintenance"
    return max(_beginning(monitor, product), serviced, key=lambda start: start[0])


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
    return min(starts, default=inf), _NO_DRIFT


def _drift_size(accuracy: Accuracy) -> float:
    return abs(fmean(p.residual for p in accuracy.drift)) / accuracy.sigma.value

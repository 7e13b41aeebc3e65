"""Making a model of a person's bias and slope, unless what the line knows speaks against them.

The adjusted analyte is a new predictor, so it has earned nothing: its numbers are usable, and not
`good`. A bias cannot make spectra familiar. So while they drift, as under a new lamp, the model is
also centred on them, and every other analyte is unchecked until someone speaks for it too.
"""

import math
import sqlite3
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from nirstream.model.analyte import SLOPES, Analyte
from nirstream.model.arrays import Floats
from nirstream.model.figures import figure
from nirstream.model.model import Model
from nirstream.model.provenance import ADJUSTED, made_at
from nirstream.model.recentring import recentre, resembles_product
from nirstream.model.record import require
from nirstream.monitor.accuracy_watch import AccuracyWatch
from nirstream.monitor.checks.records import CheckRecord
from nirstream.monitor.commands import Adjust
from nirstream.monitor.lab.accuracy import Sigma
from nirstream.monitor.lab.standing import Standing
from nirstream.monitor.line_monitor import LineMonitor
from nirstream.monitor.moments import Now
from nirstream.monitor.product_watch import ProductWatch
from nirstream.pipeline.adjusting import objections
from nirstream.store.journal import last_maintenance
from nirstream.store.spectra import latest_spectra

# It takes `spectral_drift` at least the first number of spectra to be raised.
_FEWEST_SPECTRA, _MOST_SPECTRA = 10, 200

# A change in the spectra moves samples unequally, by about this share of what it moves them all.
_UNEVEN = 1 / 3


class Adjustment(NamedTuple):
    """`standing` is the adjusted analyte's on this line, and `outcome` what to tell the person."""

    model: Model
    analyte: str
    standing: Standing
    outcome: str


def adjustment(
    command: Adjust,
    monitor: LineMonitor,
    products: Sequence[str],
    db: sqlite3.Connection,
    now: Now,
) -> Adjustment:
    """For the `products` that share a model. Changes nothing, and may raise InputError."""
    product = monitor.products[products[0]]
    require(product.model.analytes, "the line has no model yet, so there is nothing to adjust")
    old = product.model.analyte(command.analyte)
    watch = product.analytes[old.name].calibration
    require(command.why.strip(), "an adjustment needs a reason, for the audit trail")
    require(
        SLOPES[0] <= command.slope <= SLOPES[1],
        f"the slope must be from {SLOPES[0]:g} to {SLOPES[1]:g}. Beyond that, recalibrate",
    )
    serviced = last_maintenance(db, monitor.name, math.inf)
    spectra = _present_spectra(monitor, product, products, db, serviced)
    changed = _typical(spectra) if _drifts(monitor, product, spectra) else None
    neutral = (command.bias, command.slope) == (0, 1)
    require(
        not neutral or changed is not None or old.unchecked,
        "a bias of 0 changes nothing, unless there are changed spectra to accept",
    )
    accuracy = watch.accuracy_of(product.own_names)
    level, pairs = _level(product.model, old, spectra), objections.witnesses(accuracy, serviced)
    step = command.applied_to(level) - level
    failed = _failed_checks(monitor, products[0], old.name, now)
    if pairs:
        objections.check_against_lab(command, watch, accuracy, pairs)
    elif failed and not neutral:
        objections.check_against_standard(step, watch, failed[0])
    else:
        standards = monitor.state.checks.standards.values()
        objections.check_not_repeated(step, watch, products[0], standards)
        objections.check_size(step, watch, level)

    model = product.model if changed is None else _accepting(product.model, changed, now.wall)
    new = model.analyte(old.name)
    if new.unchecked:
        sigma = watch.accuracy.sigma.value * math.sqrt(1 + 1 / max(len(pairs), 1))
        interval = max(new.interval, 2 * math.hypot(sigma, _UNEVEN * step))
        new = replace(new, unchecked=False, interval=interval)
    if not neutral:
        new = new.corrected(command.slope, command.bias)
    analytes = tuple(new if each.name == new.name else each for each in model.analytes)
    model = _stamped(replace(model, analytes=analytes), product.model, command, watch, now.wall)
    said = [f"{old.name} is now {_formula(command)}."]
    said += _remarks(
        model, product.model, watch, bool(pairs or failed) or neutral, changed is not None
    )
    return Adjustment(model, old.name, _carried_over(watch.standing, command), " ".join(said))


def _present_spectra(
    monitor: LineMonitor,
    product: ProductWatch,
    products: Sequence[str],
    db: sqlite3.Connection,
    serviced: float,
) -> Floats:
    """The latest (n, channels) since the last maintenance, and from well within any drift."""
    alarm, channels = monitor.alarms.get(product.drift_key), len(product.model.axis)

    def latest(since: float, most: int) -> list[Floats]:
        found = latest_spectra(db, monitor.name, products, since, math.inf, most)
        return [spectrum for _, spectrum in found if len(spectrum) == channels]

    spectra = []
    if alarm.present and alarm.since:
        spectra = latest(max(alarm.since, serviced), _MOST_SPECTRA)
    if len(spectra) < _FEWEST_SPECTRA:
        spectra = latest(serviced, _FEWEST_SPECTRA)
    return np.reshape(spectra, (-1, channels))


def _drifts(monitor: LineMonitor, product: ProductWatch, spectra: Floats) -> bool:
    drifting = product.trend.drifting(monitor.alarms.present(product.drift_key))
    return drifting and len(spectra) >= _FEWEST_SPECTRA


def _typical(spectra: Floats) -> Floats:
    """The mean of the more central ones, which leaves out gaps in the product."""
    distances = np.linalg.norm(spectra - np.median(spectra, axis=0), axis=1)
    return np.asarray(spectra[distances <= 2 * np.median(distances)].mean(axis=0))


def _level(model: Model, analyte: Analyte, spectra: Floats) -> float:
    """What the analyte reads now, or else the middle of its range."""
    values = model.score(spectra, "absorbance").values[:, model.names.index(analyte.name)]
    values = values[np.isfinite(values)]
    return float(np.median(values)) if len(values) else (analyte.low + analyte.high) / 2


def _failed_checks(monitor: LineMonitor, product: str, analyte: str, now: Now) -> list[CheckRecord]:
    moves = (move for standard in monitor.checks.statuses(now) for move in standard.moves)
    return [m for m in moves if (m.product, m.analyte, m.outcome) == (product, analyte, "failed")]


def _accepting(model: Model, typical: Floats, time: float) -> Model:
    require(
        resembles_product(model, typical),
        "the line's spectra differ from the calibration's by more than a lamp or a window could "
        "explain, so no bias makes them right. Check that the product is under the probe",
    )
    model = recentre(model, typical)
    analytes = (replace(each, changed_at=time, unchecked=True) for each in model.analytes)
    return replace(model, analytes=tuple(analytes))


def _stamped(
    model: Model, parent: Model, command: Adjust, watch: AccuracyWatch, time: float
) -> Model:
    """It keeps its parent's data, and every verdict that the line knows of."""
    origin, name = parent.provenance, watch.analyte.name
    marks = (*origin.no_good, name) if watch.standing.no_good else origin.no_good
    provenance = replace(
        made_at(origin, time),
        method=ADJUSTED,
        parent=parent.id,
        notes=(*origin.notes, f"{name}: {_formula(command)}, because: {command.why}"),
        no_good=tuple(dict.fromkeys(marks)),
        settings=parent.fit_settings,
    )
    return replace(model, provenance=provenance)


def _carried_over(standing: Standing, command: Adjust) -> Standing:
    """A bias changes no scatter, so an adopted sigma holds. So does the doubt after a restore."""
    own = standing.adopted
    return replace(standing, adopted=own and Sigma(own.value * command.slope, own.samples))


def _formula(command: Adjust) -> str:
    scaled = "what it was" if command.slope == 1 else f"{command.slope:g} times what it was"
    if not command.bias:
        return scaled
    return f"{scaled}, {'plus' if command.bias > 0 else 'less'} {figure(abs(command.bias), 6)}"


def _remarks(
    model: Model, parent: Model, watch: AccuracyWatch, supported: bool, accepted: bool
) -> list[str]:
    remarks, name = [], watch.analyte.name
    if not supported:
        remarks.append("No lab value shows the need for that yet, so take a sample.")
    last = parent.provenance.notes[-1] if parent.provenance.method == ADJUSTED else ""
    if last.startswith(f"{name}: ") and not watch.accuracy.assessed:
        remarks.append("It comes on top of the last adjustment, which no lab value has checked.")
    if accepted:
        remarks.append("The line's changed spectra now count as usual.")
    if accepted and (others := [each.name for each in model.analytes if each.unchecked]):
        remarks.append(
            f"The change may have moved {', '.join(others)} too: each is doubtful until it has "
            "new lab values or an adjustment, which may be a bias of 0."
        )
    if not model.screening:
        remarks.append(f"Without screening, {name} is doubtful until it has enough lab values.")
    return remarks

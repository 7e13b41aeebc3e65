"""What a line did in a period: its results, its agreement with the lab, its alarms and changes."""

import sqlite3
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from math import ceil, inf
from typing import NamedTuple

import numpy as np

from nirstream.calibration.validation.checks import AnalyteValidation
from nirstream.config.schema import LineConfig
from nirstream.errors import InputError
from nirstream.model.analyte import Analyte
from nirstream.model.arrays import Floats
from nirstream.model.model import Model
from nirstream.model.statistics import compare
from nirstream.monitor.lab.accuracy import REMEMBERED_PAIRS, CusumPoint, Sigma, assess
from nirstream.monitor.lab.records import LabValue, Pair
from nirstream.monitor.products import Product
from nirstream.monitor.settings import AnalyteSettings
from nirstream.pipeline.saved_line import saved_line
from nirstream.reports.period_log import Change, Episode, changes, episodes
from nirstream.store import results as stored
from nirstream.store.alarm_events import events_of_line
from nirstream.store.journal import entries
from nirstream.store.lab_values import StoredLabValues
from nirstream.store.models import Models
from nirstream.store.sample_log import StoredSampleLog
from nirstream.store.summaries import Summary, minutes

_TREND_POINTS = 600


class Trend(NamedTuple):
    """The mean, lowest and highest prediction in each step of time. NaN where there was none."""

    time: Floats
    mean: Floats
    low: Floats
    high: Floats


@dataclass(frozen=True, eq=False)
class ModelRecord:
    """One predictor's pairs, and its latest model. The CUSUM carries on from before the period."""

    model: Model
    sigma: Sigma
    pairs: Sequence[Pair]
    cusum: Sequence[CusumPoint]
    test: AnalyteValidation


@dataclass(frozen=True, eq=False)
class AnalyteRecord:
    product: str
    analyte: Analyte
    limits: AnalyteSettings
    trend: Trend | None
    models: Sequence[ModelRecord]


@dataclass(frozen=True, eq=False)
class Period:
    """`results` counts by status and health. If older ones have aged out, from `results_since`."""

    line: str
    start: float
    end: float
    results: Counter[tuple[str, str]]
    results_since: float | None
    lab_values: Sequence[LabValue]
    analytes: Sequence[AnalyteRecord]
    episodes: Sequence[Episode]
    changes: Sequence[Change]


def gather_period(
    db: sqlite3.Connection, line: str, config: LineConfig, since: float, until: float, now: float
) -> Period:
    saved, models, lab = saved_line(db, line), Models(db), StoredLabValues(db, line)
    journal = list(entries(db, line, until))
    values = lab.of_period(since, until)
    paired = [value for value in values if value.prediction is not None]
    span = stored.serials(db, since, until)
    results = stored.count_results(db, line, span)
    alarms = episodes(events_of_line(db, line, until), since)
    known = [
        *(entry.time for entry in journal),
        *(value.sampled_at for value in paired if value.sampled_at),
        *(episode.cleared or episode.raised.time for episode in alarms),
        *(stored.arrival(db, serial) for serial in span[-1:]),
    ]
    start = max(since, min(known, default=now))
    end = until if until < now else max(known, default=now)
    trends = _trends(minutes(db, line, since, until), start, end)
    if not (results or values or trends):
        raise InputError(f"the line {line} has no results or lab values in this period")

    used: dict[tuple[str, str], dict[str, list[LabValue]]] = defaultdict(dict)
    for value in sorted(paired, key=lambda value: value.sampled_at or 0):
        used[value.product, value.analyte].setdefault(value.predictor, []).append(value)
    analytes = []
    for product, name in sorted({*trends, *used}):
        present = saved.renamed.get(product, product)
        ids = [
            *saved.models[present].used,
            *(own[-1].model for own in used[product, name].values()),
        ]
        model = next((models[id] for id in reversed(ids) if name in models[id].names), None)
        if model is None:
            continue  # only a model that was rolled back predicted it, and it has no pairs
        settings = config.all_products.get(present)
        limits, records = Product(model, settings.analytes if settings else {}).limits(name), []
        for predictor, own in used[product, name].items():
            latest, standing = models[own[-1].model], saved.monitor.standing(name, predictor)
            expected = standing.on_this_line(latest.analyte(name), limits)
            if record := _record(latest, expected, lab.pairs(predictor, name, -1), own):
                records.append(record)
        analytes.append(
            AnalyteRecord(
                product, model.analyte(name), limits, trends.get((product, name)), records
            )
        )

    oldest = stored.results_reach(db)
    return Period(
        line,
        start,
        end,
        results,
        oldest if oldest and oldest > start else None,
        values,
        analytes,
        alarms,
        changes(journal, StoredSampleLog(db, line).changes_to(since, until), since),
    )


def _record(
    model: Model, analyte: Analyte, pairs: Sequence[Pair], values: Sequence[LabValue]
) -> ModelRecord | None:
    """Of the predictor's `pairs`, those of the period's `values`, judged as the monitor would have
    at the last of them. `analyte` has the sigma that the alarms use, which may be the line's own.
    """
    numbers = {value.number for value in values}
    places = [i for i, pair in enumerate(pairs) if pair.number in numbers] or [0]
    accuracy = assess(pairs[max(places[0] - REMEMBERED_PAIRS, 0) : places[-1] + 1], analyte)
    inside = [i for i, pair in enumerate(accuracy.pairs) if pair.number in numbers]
    if not inside:
        return None
    pairs = [accuracy.pairs[i] for i in inside]
    lab, predicted = np.array([(pair.lab, pair.prediction) for pair in pairs]).T
    test = AnalyteValidation(
        analyte, np.arange(len(pairs)), lab, predicted, compare(lab, predicted), len(pairs)
    )
    return ModelRecord(model, accuracy.sigma, pairs, [accuracy.cusum[i] for i in inside], test)


def _trends(summaries: Iterable[Summary], start: float, end: float) -> dict[tuple[str, str], Trend]:
    step_s = 60 * max(ceil((end - start) / 60 / _TREND_POINTS), 1)
    origin = start // 60 * 60
    size = max(int((end - origin) // step_s) + 1, 1)
    sums: dict[tuple[str, str], list[list[float]]] = defaultdict(
        lambda: [[0, 0, inf, -inf] for _ in range(size)]
    )
    for time, product, analyte, spectra, _, total, low, high in summaries:
        if 0 <= (step := int((time - origin) // step_s)) < size:
            cell = sums[product, analyte][step]
            cell[:] = cell[0] + spectra, cell[1] + total, min(cell[2], low), max(cell[3], high)
    trends = {}
    for key, cells in sums.items():
        table = np.array(cells)
        table[table[:, 0] == 0] = np.nan
        counts, totals, lows, highs = table.T
        trends[key] = Trend(origin + (np.arange(size) + 0.5) * step_s, totals / counts, lows, highs)
    return trends

"""What a line did in a period: its results, its agreement with the lab, its alarms and changes."""

import sqlite3
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from math import ceil, inf
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from nirstream.calibration.validation.checks import AnalyteValidation
from nirstream.config.schema import LineConfig
from nirstream.errors import InputError
from nirstream.model.analyte import Analyte
from nirstream.model.arrays import Floats
from nirstream.model.model import Model
from nirstream.model.statistics import compare
from nirstream.monitor.alarms.machine import Alarms
from nirstream.monitor.analyte_watch import AnalyteState, AnalyteWatch
from nirstream.monitor.lab.accuracy import REMEMBERED_PAIRS, CusumPoint, Sigma, assess
from nirstream.monitor.lab.history import LabValue, Pair
from nirstream.monitor.settings import AnalyteSettings
from nirstream.pipeline.activation import Models
from nirstream.pipeline.running_line import SavedLine, saved_line
from nirstream.reports.period_log import Episode, changes, episodes
from nirstream.store import past
from nirstream.store.history import StoredHistory

_TREND_POINTS = 600


class Trend(NamedTuple):
    """The mean, lowest and highest prediction in each step of time. NaN where there was none."""

    time: Floats
    mean: Floats
    low: Floats
    high: Floats


@dataclass(frozen=True, eq=False)
class ModelRecord:
    """One model's pairs of one analyte. The CUSUM carries on from before the period."""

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
    changes: Sequence[past.Entry]


def gather_period(
    db: sqlite3.Connection, line: str, config: LineConfig, since: float, until: float, now: float
) -> Period:
    saved, models, history = saved_line(db, line), Models(db), StoredHistory(db, line)
    journal = list(past.journal(db, line, until))
    values = past.lab_values(db, line, since, until)
    paired = [value for value in values if value.prediction is not None]
    span = past.serials(db, since, until)
    results = past.count_results(db, line, span)
    alarms = episodes(past.alarm_events(db, line, until), since)
    known = [
        *(entry.time for entry in journal),
        *(value.sampled_at for value in paired if value.sampled_at),
        *(episode.cleared or episode.raised.time for episode in alarms),
        *(past.arrival(db, serial) for serial in span[-1:]),
    ]
    start = max(since, min(known, default=now))
    end = until if until < now else max(known, default=now)
    trends = _trends(past.minutes(db, line, since, until), start, end)
    if not (results or values or trends):
        raise InputError(f"the line {line} has no results or lab values in this period")

    used: dict[tuple[str, str], list[str]] = defaultdict(list)
    for value in sorted(paired, key=lambda value: value.sampled_at or 0):
        if value.model not in (ids := used[value.product, value.analyte]):
            ids.append(value.model)
    analytes = []
    for product, name in sorted({*trends, *used}):
        ids = used[product, name]
        latest = (models[id] for id in reversed([*saved.models[product].used, *ids]))
        analyte = next((a for model in latest for a in model.analytes if a.name == name), None)
        if analyte is None:
            continue  # only a model that was rolled back predicted it, and it has no pairs
        limits, state = _settings(config, saved, product, name)
        records = []
        for id in ids:
            own, unused = models[id].analyte(name), Alarms([], {})
            watch = AnalyteWatch(product, id, own, limits, state, config, history, unused)
            if record := _record(
                models[id], watch, history.pairs(product, id, name, -1), since, until
            ):
                records.append(record)
        analytes.append(
            AnalyteRecord(product, analyte, limits, trends.get((product, name)), records)
        )

    oldest = past.results_reach(db)
    return Period(
        line,
        start,
        end,
        results,
        oldest if oldest and oldest > start else None,
        values,
        analytes,
        alarms,
        changes(journal, since),
    )


def _settings(
    config: LineConfig, saved: SavedLine, product: str, analyte: str
) -> tuple[AnalyteSettings, AnalyteState]:
    given = config.all_products[product].analytes if product in config.all_products else {}
    limits = (each for name, each in given.items() if name.casefold() == analyte.casefold())
    state = saved.monitor.products[product].analytes.get(analyte, AnalyteState())
    return next(limits, AnalyteSettings()), state


def _record(
    model: Model, watch: AnalyteWatch, pairs: Sequence[Pair], since: float, until: float
) -> ModelRecord | None:
    """The tests use the sigma that the alarms use, which may be the line's own."""
    sigma = watch.accuracy.sigma
    analyte = replace(
        watch.analyte, error=sigma.value, error_samples=sigma.samples, interval=watch.interval
    )
    earlier = sum(pair.sampled_at < since for pair in pairs)
    accuracy = assess(pairs[max(earlier - REMEMBERED_PAIRS, 0) :], analyte, sigma)
    inside = [i for i, pair in enumerate(accuracy.pairs) if since <= pair.sampled_at < until]
    if not inside:
        return None
    pairs = [accuracy.pairs[i] for i in inside]
    lab, predicted = np.array([(pair.lab, pair.prediction) for pair in pairs]).T
    test = AnalyteValidation(
        analyte, np.arange(len(pairs)), lab, predicted, compare(lab, predicted), len(pairs)
    )
    return ModelRecord(model, sigma, pairs, [accuracy.cusum[i] for i in inside], test)


def _trends(
    minutes: Iterable[past.Minute], start: float, end: float
) -> dict[tuple[str, str], Trend]:
    step_s = 60 * max(ceil((end - start) / 60 / _TREND_POINTS), 1)
    origin = start // 60 * 60
    size = max(int((end - origin) // step_s) + 1, 1)
    sums: dict[tuple[str, str], list[list[float]]] = defaultdict(
        lambda: [[0, 0, inf, -inf] for _ in range(size)]
    )
    for time, product, analyte, spectra, total, low, high in minutes:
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

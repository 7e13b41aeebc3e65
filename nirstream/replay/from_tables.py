"""Tables of spectra and lab values as a recording.

Rows have dates and times, times since a start, or only ids. Each lab value arrives as soon as its
spectra have.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import tzinfo
from heapq import merge
from itertools import groupby
from math import isnan
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from nirstream.config.schema import LineConfig
from nirstream.errors import InputError
from nirstream.formats.lab.reader import Clock, time_headers
from nirstream.formats.table import Table
from nirstream.formats.tables.dates import DateOrder
from nirstream.formats.tables.record import name_key, some, split_unit
from nirstream.model.arrays import Floats
from nirstream.model.model import Model
from nirstream.model.quantity import to_absorbance
from nirstream.monitor.commands import EARLIEST, MAX_VALUE, AddLab, LabSample
from nirstream.monitor.spectrum import Spectrum
from nirstream.replay.recording import Order, Recording, Scan

# Where tables have no dates, this is their time 0.
START = float(EARLIEST)

_UNITS = {"d|days?": 86400, "h|hrs?|hours?": 3600, "min|mins|minutes?": 60, "s|secs?|seconds?": 1}
_ELAPSED = re.compile(r"(elapsed(time)?|(run|batch)?time|t)(in)?")
_LONGEST_WINDOW_S = 3600
_LONGEST_S = 50 * 365 * 86400


class TimeFormat(NamedTuple):
    """`interval_s` lies between the spectra of a table without times."""

    column: str | None = None
    date_order: DateOrder | None = None
    zone: tzinfo | None = None
    interval_s: float = 1.0


class _Times(NamedTuple):
    """Epoch seconds (rows,), and NaN where a row has none."""

    seconds: Floats
    dated: bool


@dataclass(frozen=True, slots=True)
class Timeline:
    """Tables in time. `tags` are the spectra's sample ids, empty where no lab value has it."""

    table: Table
    times: Floats
    dated: bool
    tags: Sequence[str]
    samples: Sequence[LabSample]

    @property
    def window_s(self) -> float:
        """The shortest pairing window that usually holds a spectrum."""
        steps = np.diff(np.sort(self.times))
        return float(min(np.ceil(1.01 * np.median(steps)), _LONGEST_WINDOW_S)) if len(steps) else 0

    def recording(self, product: str, models: Mapping[str, Model], config: LineConfig) -> Recording:
        table, times = self.table, self.times.tolist()
        quantity = table.quantity or config.quantity or models[product].quantity
        with np.errstate(all="ignore"):
            spectra = to_absorbance(table.spectra, quantity)
        scans = [
            Scan(
                times[i], Spectrum(spectra[i], table.ids[i], times[i], None, self.tags[i], product)
            )
            for i in np.argsort(self.times, kind="stable").tolist()
        ]
        last_seen = {scan.spectrum.sample_id: scan.time for scan in scans}

        def due(sample: LabSample) -> float:
            if sample.time is None:
                return last_seen.get(sample.sample_id or "\0", scans[-1].time)
            if sample.sample_id and sample.time == last_seen.get(sample.sample_id):
                return sample.time
            window_end = sample.time - config.transport_delay_s + config.window_s / 2
            return min(max(window_end, scans[0].time), scans[-1].time)

        by_time = attrgetter("time")
        orders = sorted((Order(due(s), AddLab((s,))) for s in self.samples), key=by_time)
        return Recording(merge(scans, orders, key=by_time), models)


def timeline(
    table: Table, lab: Table | None, analytes: Sequence[str], form: TimeFormat
) -> Timeline:
    """Without a `lab` table, the lab values are those in the spectra's own rows, if any."""
    if len(table) == 0:
        raise InputError(f"{table.source} has no spectra")
    if form.column and not (lab and lab.find(form.column)):
        table.header(form.column)
    own = _times(table, form)
    if own and np.isnan(own.seconds).any():
        rows = table.rows[np.isnan(own.seconds)].tolist()
        raise InputError(f"{table.source}: there is no date with a time of day in row {some(rows)}")
    times, dated = own or _Times(START + form.interval_s * np.arange(len(table)), False)
    tags: Sequence[str]
    if lab is None:
        ids = [id or f"row {row}" for id, row in zip(table.ids, table.rows, strict=True)]
        tags, samples = ids, _own_samples(ids, times, _values(table, analytes))
    else:
        theirs = _times(lab, form) if own else None
        if theirs and theirs.dated != dated:
            raise InputError(
                f"of {table.source} and {lab.source}, one has dates and the other elapsed times"
            )
        tags, samples = (
            _tags(table, lab, by_time=theirs is not None),
            _samples(lab, theirs, analytes),
        )
    wanted = {sample.sample_id for sample in samples}
    return Timeline(table, times, dated, [tag if tag in wanted else "" for tag in tags], samples)


def _tags(table: Table, lab: Table, *, by_time: bool) -> Sequence[str]:
    """With times, a spectrum's own id is no sample's: both tables may count from 1."""
    if table.find("sample_id"):
        return table.text("sample_id")
    if by_time:
        return [""] * len(table)
    if table.numbered or lab.numbered:
        raise InputError(
            f"{table.source} and {lab.source} must both have times, or both have sample ids"
        )
    return table.ids


def _samples(lab: Table, times: _Times | None, analytes: Sequence[str]) -> list[LabSample]:
    if not any(map(lab.find, analytes)):
        raise InputError(
            f"{lab.source} has no column for {some(analytes)}, only {some(lab.columns, 20)}"
        )
    samples = []
    for i, values in enumerate(_values(lab, analytes)):
        time = None if times is None or isnan(times.seconds[i]) else float(times.seconds[i])
        sample_id = "" if lab.numbered else lab.ids[i]
        if values and not sample_id and time is None:
            raise InputError(f"{lab.source}, row {lab.rows[i]} has neither a sample id nor a time")
        if values:
            samples.append(LabSample(dict(values), sample_id, time))
    return samples


def _own_samples(
    ids: Sequence[str], times: Floats, values: Sequence[Mapping[str, float]]
) -> list[LabSample]:
    """Neighbouring rows with one id are scans of one sample, and their values are averaged."""
    samples = []
    for id, run in groupby(np.argsort(times, kind="stable").tolist(), ids.__getitem__):
        rows = list(run)
        means: dict[str, float | None] = {
            name: float(np.mean([values[i][name] for i in rows if name in values[i]]))
            for name in dict.fromkeys(name for i in rows for name in values[i])
        }
        if means:
            samples.append(LabSample(means, id, float(times[rows[-1]])))
    return samples


def _values(table: Table, analytes: Sequence[str]) -> list[dict[str, float]]:
    columns = {name: table.numbers(name).tolist() for name in analytes if table.find(name)}
    return [
        {name: column[i] for name, column in columns.items() if abs(column[i]) < MAX_VALUE}
        for i in range(len(table))
    ]


def _times(table: Table, form: TimeFormat) -> _Times | None:
    named = table.find(form.column) if form.column else None
    elapsed = [header for header in ([named] if named else table.columns) if _unit_s(header)]
    date, clock = (None, None) if named and elapsed else _dated_headers(table, named, elapsed)
    if date:
        read = Clock(table, date, clock, form.zone, form.date_order).read
        return _Times(np.array([read(i) for i in range(len(table))], dtype=np.float64), True)
    if len(elapsed) > 1:
        raise InputError(
            f"{table.source}: the columns {some(elapsed)} could each be the time. "
            "Name one: --time-column"
        )
    if not elapsed:
        return None
    seconds = table.numbers(elapsed[0]) * _unit_s(elapsed[0])
    if (np.abs(seconds) > _LONGEST_S).any():
        raise InputError(f"{table.source}: column {elapsed[0]} holds no times since a start")
    return _Times(START + seconds, False)


def _dated_headers(
    table: Table, named: str | None, elapsed: Sequence[str]
) -> tuple[str | None, str | None]:
    others = {header: cells for header, cells in table.columns.items() if header not in elapsed}
    return time_headers(replace(table, columns=others), None, named)


def _unit_s(header: str) -> int:
    """The unit, in seconds, of a column such as `hours` or `Time (min)`; 0 for any other."""
    key = name_key("".join(split_unit(header)))
    if prefix := _ELAPSED.match(key):
        key = key[prefix.end() :]
    elif key not in ("days", "hours", "minutes", "seconds"):
        return 0
    return next((size for unit, size in _UNITS.items() if re.fullmatch(unit, key)), 0)

"""Tables of spectra and lab values as a recording.

Rows have dates and times, times since a start, or only ids. Each lab value arrives as soon as its
spectra have.
"""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import tzinfo
from heapq import merge
from itertools import groupby
from math import isnan
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple

import numpy as np

from nirstream.config.schema import LineConfig
from nirstream.errors import InputError
from nirstream.formats.lab.analyte_labels import AnalyteNames
from nirstream.formats.lab.id_column import find_id_column
from nirstream.formats.lab.reader import read_samples
from nirstream.formats.lab.records import LabTable
from nirstream.formats.lab.sampling_times import Clock, Sampled
from nirstream.formats.lab.sheet import read_sheet
from nirstream.formats.lab.time_columns import find_time_columns
from nirstream.formats.table import Table
from nirstream.formats.tables.dates import DateOrder
from nirstream.formats.tables.ids import with_ids
from nirstream.formats.tables.record import name_key, some, split_unit
from nirstream.model.arrays import Floats
from nirstream.model.model import Model
from nirstream.model.quantity import to_absorbance
from nirstream.monitor.commands import EARLIEST, AddLab, LabSample
from nirstream.monitor.lab.analytes import LabAnalyte
from nirstream.monitor.lab.sample_ids import sample_key
from nirstream.monitor.spectrum import Spectrum
from nirstream.replay.recording import Order, Recording, SampleSpectrum, Scan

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
    """`read` gives the time of the row at an index, from the columns `headers`."""

    read: Callable[[int], Sampled | None]
    headers: Collection[str]
    dated: bool


_UNTIMED = _Times(lambda _: None, (), dated=False)


@dataclass(frozen=True, slots=True)
class Timeline:
    """Tables in time. `tags` are the spectra's sample ids, empty where no lab value has it."""

    table: Table
    times: Floats
    dated: bool
    tags: Sequence[str]
    samples: Sequence[LabSample]
    notes: Sequence[str]

    @property
    def window_s(self) -> float:
        """The shortest pairing window that usually holds a spectrum."""
        steps = np.diff(np.sort(self.times))
        return float(min(np.ceil(1.01 * np.median(steps)), _LONGEST_WINDOW_S)) if len(steps) else 0

    def recording(self, product: str, models: Mapping[str, Model], config: LineConfig) -> Recording:
        table, times = self.table, self.times.tolist()
        quantity = table.quantity or config.quantity or models[product].quantity
        if quantity == "counts":
            raise InputError(
                f"the line takes counts, but {table.source} has no references. Export absorbance "
                "or reflectance, and say which with --quantity"
            )
        with np.errstate(all="ignore"):
            spectra = to_absorbance(table.spectra, quantity)
        scans = [
            Scan(
                times[i],
                Spectrum(spectra[i], time=times[i], sample_id=self.tags[i], product=product),
            )
            for i in np.argsort(self.times, kind="stable").tolist()
        ]
        seen: dict[str, list[float]] = {}
        for scan in scans:
            seen.setdefault(sample_key(scan.spectrum.sample_id), []).append(scan.time)

        def due(sample: LabSample) -> float:
            own = seen.get(sample_key(sample.sample_id), []) if sample.sample_id else []
            if sample.time is None:
                return own[-1] if own else scans[-1].time
            if own and sample.time == own[-1]:
                return sample.time
            end = sample.end or sample.time + max(config.window_s / 2, sample.precision_s)
            return min(max(end - config.transport_delay_s, scans[0].time), scans[-1].time)

        by_time = attrgetter("time")
        orders = sorted(
            (Order(due(s), AddLab((s,), imported=True)) for s in self.samples), key=by_time
        )
        samples = self._sample_spectra(spectra)
        return Recording(merge(scans, orders, key=by_time), models, samples=samples)

    def _sample_spectra(self, absorbance: Floats) -> list[SampleSpectrum]:
        """A calibration may have had a sample's single scans, or their mean."""
        found = list(map(SampleSpectrum, self.times.tolist(), absorbance))
        rows: dict[str, list[int]] = {}
        for row, tag in enumerate(self.tags):
            rows.setdefault(sample_key(tag), []).append(row)
        return found + [
            SampleSpectrum(float(self.times[own].min()), absorbance[own].mean(axis=0))
            for key, own in rows.items()
            if key and len(own) > 1
        ]


def timeline(
    table: Table, lab: Path | None, analytes: Sequence[LabAnalyte], form: TimeFormat
) -> Timeline:
    """Without a `lab` export, the lab values are those in the spectra's own rows, if any."""
    names = AnalyteNames(analytes)
    sheet = read_sheet(lab, None, names) if lab else None
    if form.column and not (sheet and sheet.find(form.column)):
        table.header(form.column)
    own = _times(table, form)
    times = _seconds(table, own) if own else START + form.interval_s * np.arange(len(table))
    tags: Sequence[str]
    if sheet is None:
        tags = [id or f"row {row}" for id, row in zip(table.ids, table.rows, strict=True)]
        values = _own_values(table, tags, times, names, own or _UNTIMED)
    else:
        theirs = _times(sheet, form) if own else None
        if own and theirs and theirs.dated != own.dated:
            raise InputError(
                f"of {table.source} and {sheet.source}, one has dates and the other elapsed times"
            )
        tags, values = _lab_values(table, sheet, names, theirs)
    wanted = {sample_key(row.sample_id) for row in values.rows if row.sample_id}
    return Timeline(
        table,
        times,
        dated=bool(own and own.dated),
        tags=[tag if sample_key(tag) in wanted else "" for tag in tags],
        samples=values.samples(),
        notes=[note for note in values.notes if note not in table.notes],
    )


def _lab_values(
    table: Table, sheet: Table, names: AnalyteNames, times: _Times | None
) -> tuple[Sequence[str], LabTable]:
    """The spectra's sample ids, and the lab's samples."""
    id_header = find_id_column(sheet)
    tags: Sequence[str]
    if times and not table.find("sample_id"):
        # A spectrum's own id is then no sample's: both tables may count from 1.
        tags = [""] * len(table)
    else:
        tags = table.text("sample_id") if table.find("sample_id") else table.ids
        id_header = id_header or with_ids(sheet, None).id_column
        if not times and (not id_header or (table.numbered and tags is table.ids)):
            raise InputError(
                f"{table.source} and {sheet.source} must both have times, or both have sample ids"
            )
    times = times or _UNTIMED
    return tags, read_samples(sheet, names, id_header, times.read, times.headers)


def _own_values(
    table: Table, ids: Sequence[str], seconds: Floats, names: AnalyteNames, times: _Times
) -> LabTable:
    """Neighbouring rows with one id are scans of one sample, taken at the last of them."""
    if not any(map(names.label, table.columns)):
        return LabTable((), ())
    taken: dict[int, Sampled] = {}
    for _, run in groupby(np.argsort(seconds, kind="stable").tolist(), ids.__getitem__):
        indices = list(run)
        taken |= dict.fromkeys(indices, Sampled(float(seconds[indices[-1]]), 0))
    id_header = table.id_column or "id"
    table = replace(table, columns={**table.columns, id_header: ids})
    return read_samples(table, names, id_header, taken.get, times.headers)


def _seconds(table: Table, times: _Times) -> Floats:
    read = map(times.read, range(len(table)))
    seconds = np.array([at.time if at and not at.is_date else np.nan for at in read])
    if rows := table.rows[np.isnan(seconds)].tolist():
        raise InputError(f"{table.source}: there is no date with a time of day in row {some(rows)}")
    return seconds


def _times(table: Table, form: TimeFormat) -> _Times | None:
    named = table.find(form.column) if form.column else None
    elapsed = [header for header in ([named] if named else table.columns) if _unit_s(header)]
    if not (named and elapsed):
        others = {header: cells for header, cells in table.columns.items() if header not in elapsed}
        columns = find_time_columns(replace(table, columns=others), time_column=named)
        if columns[0].date:
            clock = Clock(table, columns, form.zone, form.date_order)
            return _Times(clock.read, clock.headers, dated=True)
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
    times = [None if isnan(since) else Sampled(START + since, 0) for since in seconds.tolist()]
    return _Times(times.__getitem__, elapsed, dated=False)


def _unit_s(header: str) -> int:
    """The unit, in seconds, of a column such as `hours` or `Time (min)`; 0 for any other."""
    key = name_key("".join(split_unit(header)))
    if prefix := _ELAPSED.match(key):
        key = key[prefix.end() :]
    elif key not in ("days", "hours", "minutes", "seconds"):
        return 0
    return next((size for unit, size in _UNITS.items() if re.fullmatch(unit, key)), 0)

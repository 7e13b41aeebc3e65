"""A line's stored spectra as a table that `fit`, `select` and `model transfer` read.

A table has one axis, which is that of its latest spectrum, and one unit for each analyte.
"""

import sqlite3
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import inf
from typing import NamedTuple

import numpy as np

from nirstream.config.schema import LineConfig
from nirstream.errors import InputError
from nirstream.formats.csv_out import Cell
from nirstream.formats.tables.record import some
from nirstream.formats.times import format_time
from nirstream.model.alignment import align
from nirstream.model.arrays import Floats
from nirstream.model.blank import Blank, lies_on
from nirstream.model.model import Model
from nirstream.model.quantity import to_absorbance
from nirstream.monitor.lab.records import LabValue
from nirstream.monitor.lab.sample_ids import sample_key
from nirstream.monitor.lab.units import convert_unit, is_convertible
from nirstream.monitor.products import product_named
from nirstream.pipeline.saved_line import saved_line
from nirstream.store.collected_spectra import MOST_SCANS, sample_scans
from nirstream.store.lab_values import StoredLabValues
from nirstream.store.models import Models
from nirstream.store.spectra import measured_spectra, pair_scans, pair_spectrum

_OTHER_AXIS = "spectra on another axis. Choose them by their period or product"

# Spectra are stored in single precision, so further digits would only fill the file.
_DIGITS = 9


class ExportScope(NamedTuple):
    """Without a `product`, all of them."""

    since: float = -inf
    until: float = inf
    product: str | None = None


@dataclass(frozen=True, eq=False)
class SpectraExport:
    """Each row is its cells under `header`, and its absorbance. They are read as they are wanted.

    `left_out` counts what could not go into the table, by the reason, once all have been read.
    """

    header: list[str]
    axis: Floats
    axis_unit: str
    rows: Iterator[tuple[list[Cell], Floats]]
    left_out: Counter[str]


class _Sample(NamedTuple):
    """`paired` is the value whose `mean` spectrum stands for all."""

    values: list[LabValue]
    paired: LabValue
    mean: Floats


class LineSpectra:
    def __init__(
        self, db: sqlite3.Connection, line: str, config: LineConfig, scope: ExportScope
    ) -> None:
        self._db, self._line, self._config, self._scope = db, line, config, scope
        self._models, self._renamed = Models(db), saved_line(db, line).renamed
        self._product = scope.product and product_named(scope.product, config.all_products)
        self._left_out: Counter[str] = Counter()

    def samples(self, *, single_scans: bool = False) -> SpectraExport:
        """Those whose lab values have paired and are not held, in the order of sampling.

        With `single_scans`, a sample has a row for each, or its mean once those have aged out.
        """
        if not (samples := self._paired_samples()):
            raise InputError(
                f"the line {self._line} has no such sample with spectra and a lab value. "
                "`nirstream lab list` shows values that did not pair"
            )
        target, units = self._models[samples[-1].paired.model], self._units(samples)

        def rows() -> Iterator[tuple[list[Cell], Floats]]:
            for sample, id in zip(samples, _own_ids(samples), strict=True):
                paired = sample.paired
                spectra = self._scans(sample) if single_scans else sample.mean[None]
                values = {value.analyte.casefold(): value for value in sample.values}
                cells: list[Cell] = [
                    id,
                    paired.sample_id,
                    format_time(paired.sampled_at or 0),
                    self._present(paired.product),
                    paired.spectra,
                    bool(paired.with_outliers),
                    *(self._in_unit(values.get(n.casefold()), unit) for n, unit in units.items()),
                ]
                yield from ((cells, row) for row in self._onto(target, spectra, paired.model))

        analytes = [f"{name} ({unit})" if unit else name for name, unit in units.items()]
        header = ["id", "sample_id", "time", "product", "spectra", "with_outliers", *analytes]
        return SpectraExport(header, target.positions, target.axis_unit, rows(), self._left_out)

    def spectra(self, most: int | None = None, *, tagged: bool = False) -> SpectraExport:
        """The raw spectra of product that are still stored, or at `most` so many, evenly spread."""
        since, until, _ = self._scope
        products = None
        if self._product:
            earlier = (name for name, now in self._renamed.items() if now == self._product)
            products = [self._product, *earlier]
        latest, found = measured_spectra(
            self._db, self._line, products, since, until, most, tagged=tagged
        )
        if not latest:
            kind = "with a sample id" if tagged else "of product"
            raise InputError(f"no spectrum {kind} on {self._line} is stored for this period")
        target = self._models[latest]

        def rows() -> Iterator[tuple[list[Cell], Floats]]:
            for each in found:
                time, product = format_time(each.time), self._present(each.product)
                cells: list[Cell] = [each.id, each.sample_id, time, product, each.status]
                spectra = self._onto(target, each.absorbance[None], each.model)
                yield from ((cells, row) for row in spectra)

        header = ["id", "sample_id", "time", "product", "status"]
        return SpectraExport(header, target.positions, target.axis_unit, rows(), self._left_out)

    def _present(self, product: str) -> str:
        return self._renamed.get(product, product)

    def _paired_samples(self) -> list[_Sample]:
        by_sample = defaultdict(list)
        for value in StoredLabValues(self._db, self._line).of_period(*self._scope[:2]):
            by_sample[value.sample].append(value)
        samples = []
        for values in by_sample.values():
            counted = [value for value in values if value.value is not None and not value.held]
            paired = [value for value in values if value.spectra]
            if not (counted and paired):
                continue
            if self._product and self._present(paired[0].product) != self._product:
                continue
            for value in sorted(paired, key=lambda value: value.with_outliers):
                if (mean := pair_spectrum(self._db, value)) is not None:
                    samples.append(_Sample(counted, value, mean))
                    break
            else:
                self._left_out["samples whose spectra had aged out when their lab value came"] += 1
        return sorted(samples, key=lambda sample: sample.paired.sampled_at or 0)

    def _scans(self, sample: _Sample) -> Floats:
        db, value, scans = self._db, sample.paired, None
        if value.prediction is None:
            scans = sample_scans(db, value.sample, len(sample.mean))
        if scans is None:
            scans = pair_scans(db, self._line, value, self._config.window_s, MOST_SCANS)
        return sample.mean[None] if scans is None else scans

    def _onto(self, target: Model, spectra: Floats, model: str) -> Floats:
        """Spectra (n, channels) that were stored under a `model`, or none if they do not fit."""
        own, quantity = self._models[model], self._config.scored_quantity
        if isinstance(own, Blank) and not own.stated and quantity:
            spectra = to_absorbance(spectra, quantity)  # it was stated only after they had come
        if isinstance(own, Blank) and own.dead:
            live, channels = own.read_channels, np.arange(len(own.axis))
            spectra = np.array([np.interp(channels, channels[live], row[live]) for row in spectra])
            self._left_out[_dead_channels(own)] = len(own.dead)
        if own is target or lies_on(own, target.positions):
            return _shortened(spectra)
        try:
            onto, resample = target.target.whole, self._config.resample
            return _shortened(
                align(spectra, own.positions, onto, own.axis_unit, "absorbance", resample=resample)
            )
        except InputError:
            self._left_out[_OTHER_AXIS] += len(spectra)
            return np.empty((0, len(target.axis)))

    def _units(self, samples: Sequence[_Sample]) -> dict[str, str]:
        """Each analyte as it was last spelt, with the latest unit that is known."""
        found: dict[str, tuple[str, str]] = {}
        for value in (value for sample in samples for value in sample.values):
            _, before = found.get(value.analyte.casefold(), ("", ""))
            found[value.analyte.casefold()] = value.analyte, self._unit(value) or before
        return dict(found.values())

    def _unit(self, value: LabValue) -> str:
        if value.unit:
            return value.unit
        if value.prediction is not None:
            return self._models[value.model].analyte(value.analyte).unit
        units = {name.casefold(): unit for name, unit in self._config.collected}
        return units.get(value.analyte.casefold(), "")

    def _in_unit(self, value: LabValue | None, unit: str) -> float | None:
        if value is None or value.value is None:
            return None
        if not is_convertible(own := self._unit(value), unit):
            self._left_out[f"values of {value.analyte} in {own}, which is not {unit}"] += 1
            return None
        return convert_unit(value.value, own, unit)


def _own_ids(samples: Sequence[_Sample]) -> list[str]:
    """`fit` takes rows with one id for one sample, so an id that came again gets its time added."""
    uses = Counter(sample_key(sample.paired.sample_id) for sample in samples)
    return [
        value.sample_id
        if value.sample_id and uses[sample_key(value.sample_id)] == 1
        else f"{value.sample_id} {format_time(value.sampled_at or 0)}".strip()
        for value in (sample.paired for sample in samples)
    ]


def _shortened(spectra: Floats) -> Floats:
    return spectra.round(_DIGITS - int(np.ceil(np.log10(np.abs(spectra).max() or 1))))


def _dead_channels(blank: Blank) -> str:
    places = some(f"{place:g}" for place in blank.positions[~blank.read_channels])
    return (
        f"dead channels, at {places}. They are filled in from their neighbours, and no model may "
        "read them: give `fit` the other parts with --range"
    )

"""Reading each determination as a number in the model's unit."""

import math
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from nirstream.errors import InputError
from nirstream.formats.lab.companions import Companions, looks_like_unit
from nirstream.formats.lab.layouts import Layout, Series
from nirstream.formats.tables.numbers import read_number
from nirstream.formats.tables.record import Table, some
from nirstream.monitor.commands import MAX_VALUE
from nirstream.monitor.lab.analytes import LabAnalyte
from nirstream.monitor.lab.units import convert_unit, is_known_unit, is_same_unit, is_unit

_WITH_UNIT = re.compile(r"(.*?\d)\s*([^\d\s.,].*)")


class Determination(NamedTuple):
    """One determination, in the row at `position`. One in another unit has a `problem`."""

    position: int
    label: str
    analyte: str
    value: float
    problem: str = ""


class Results(NamedTuple):
    """`valid` are in the order of their rows, and `rejected` are those that their status voids.

    `units` are of the analytes that could not be given the model's.
    """

    valid: list[Determination]
    rejected: list[Determination]
    units: dict[str, str]
    notes: list[str]


def read_results(table: Table, layout: Layout, chosen: Collection[str]) -> Results:
    """`chosen` is as for `Companions`."""
    companions = Companions(table, layout, chosen)
    results: list[Determination] = []
    rejected: list[Determination] = []
    notes: list[str] = []
    voided: dict[int, str] = {}
    stated: dict[LabAnalyte, dict[str, None]] = defaultdict(dict)
    for series in layout.series:
        void = companions.voided(series)
        voided |= void
        indices = [index for index in series.indices if index not in void]
        for result, unit in _read_series(table, series, indices, companions, notes):
            results.append(result)
            stated[series.label.analyte] |= dict.fromkeys(unit)
        rejected += _read_rejected(table, series, sorted(void), companions)
    if voided:
        rows = (f"row {table.rows[index]} ({mark})" for index, mark in sorted(voided.items()))
        notes.append(f"{table.source}: left out for their status: {some(rows)}")
    kept = {
        analyte.name: _only_unit(table, analyte, list(found))
        for analyte, found in stated.items()
        if found and not is_unit(analyte.unit)
    }
    notes += [
        f"{table.source}: {name} is taken as it stands, in {unit}. Converting it needs a model "
        "with a unit: see `fit --unit`"
        for name, unit in kept.items()
    ]
    return Results(sorted(results, key=lambda result: result.position), rejected, kept, notes)


def _read_rejected(
    table: Table, series: Series, indices: list[int], companions: Companions
) -> list[Determination]:
    """As far as they can be read: a rejected result never refuses a file."""
    cells = table.columns[series.header]
    if numbers := [index for index in indices if read_number(_split_unit(cells[index])[0])]:
        with suppress(InputError):
            found = _read_series(table, series, numbers, companions, [])
            return [result for result, _ in found if not result.problem]
    return []


def _read_series(
    table: Table, series: Series, indices: list[int], companions: Companions, notes: list[str]
) -> list[tuple[Determination, tuple[str, ...]]]:
    """The numbers in these rows, each with its units."""
    column, own_units = _column(table, series, indices, companions.bounds(series))
    values = column.numbers(series.header).tolist()
    if any(map(math.isnan, values)):
        notes += column.non_values(series.header)
    units = _units(series, companions, indices, own_units)
    return [
        (_result(table, series, index, value, unit), unit)
        for index, value, unit in zip(indices, values, units, strict=True)
        if not math.isnan(value)
    ]


def _column(
    table: Table, series: Series, indices: list[int], bounds: dict[int, str]
) -> tuple[Table, list[str]]:
    """The series as a table of its own, and the units that were in its cells: `115 g/kg`."""
    column = replace(table, columns={series.header: table.columns[series.header]}).take(indices)
    cells, units = [], []
    for index, cell in zip(indices, column.columns[series.header], strict=True):
        if not cell[:1].isdigit() and looks_like_unit(cell):
            raise InputError(
                f"{_place(table, series, index)}: the unit {cell} stands among the values. "
                "Import each part on its own"
            )
        number, unit = _split_unit(cell)
        # The table checks a column that has percent signs in only some of its cells.
        cells.append(bounds.get(index, "") + (cell if unit == "%" else number))
        units.append(unit)
    return replace(column, columns={series.header: cells}), units


def _units(
    series: Series, companions: Companions, indices: list[int], own_units: list[str]
) -> Iterator[tuple[str, ...]]:
    """For each row, every unit that the file states for it."""
    columns, bases = companions.units(series), companions.basis(series)
    wanted = series.label.analyte.unit
    for index, own in zip(indices, own_units, strict=True):
        units = [*filter(is_unit, (*series.units, *(cells[index] for cells in columns)))]
        # A cell's percent sign is its format, and says nothing against `% DM`.
        if own and not (own == "%" and "%" in (units[0] if units else wanted)):
            units.append(own)
        if bases and is_unit(basis := bases[index]):
            units = [f"{unit} {basis}".strip() for unit in units or [wanted]]
        yield tuple(units)


def _result(
    table: Table, series: Series, index: int, value: float, units: Sequence[str]
) -> Determination:
    analyte = series.label.analyte
    try:
        converted = {convert_unit(value, unit, analyte.unit) for unit in units} or {value}
    except InputError as error:
        advice = "Export it in the model's unit, or correct the unit"
        if series.label.doubtful:
            advice += f". If that is no unit, add {series.label.text!r} to the analyte's lab_names"
        problem = f"{_place(table, series, index)}: {error}. {advice}"
        return Determination(index, series.label.text, analyte.name, math.nan, problem)
    if len(converted) > 1:
        raise InputError(
            f"{_place(table, series, index)} is stated both in {' and in '.join(units)}"
        )
    if abs(value := converted.pop()) >= MAX_VALUE:
        raise InputError(f"{_place(table, series, index)}: {value:g} is too large for a lab value")
    return Determination(index, series.label.text, analyte.name, value)


def _split_unit(cell: str) -> tuple[str, str]:
    match = _WITH_UNIT.fullmatch(cell[:80])
    return (match[1], match[2]) if match and is_known_unit(match[2]) else (cell, "")


def _place(table: Table, series: Series, index: int) -> str:
    kind = "column" if series.label.text == series.header else "test"
    return f"{table.source}, row {table.rows[index]}, {kind} {series.label.text}"


def _only_unit(table: Table, analyte: LabAnalyte, units: list[str]) -> str:
    if not all(is_same_unit(unit, units[0]) for unit in units):
        raise InputError(
            f"{table.source} has {analyte.name} in {some(units)}, and the line has no one unit "
            "to convert it to. Export it in one unit, or pick each with --rows"
        )
    return units[0]

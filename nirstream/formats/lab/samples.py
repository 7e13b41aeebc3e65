"""Gathering an export's results into samples."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from nirstream.errors import InputError
from nirstream.formats.lab.duplicates import settle, typed_mean
from nirstream.formats.lab.records import LabRow
from nirstream.formats.lab.results import Determination
from nirstream.formats.lab.sampling_times import Sampled
from nirstream.formats.tables.record import Table
from nirstream.monitor.lab.report import is_rounded
from nirstream.monitor.lab.sample_ids import ID_REACH_S, sample_key

_ROUNDED_ID = re.compile(r"\d[.,]\d+E\+\d+")


class _Sample(NamedTuple):
    """`position` is that of its first row."""

    position: int
    sample_id: str
    sampled: Sampled | None


def gather(
    table: Table,
    results: Sequence[Determination],
    id_header: str | None,
    when: Callable[[int], Sampled | None],
) -> tuple[list[LabRow], list[str]]:
    """Rows with one id and time are one sample. `when` gives the time of the row at an index."""
    positions = dict.fromkeys(result.position for result in results)
    sample_of = _identify(_describe(table, index, id_header, when(index)) for index in positions)
    groups: dict[str, dict[_Sample, list[Determination]]] = defaultdict(lambda: defaultdict(list))
    for result in results:
        groups[result.analyte][sample_of[result.position]].append(result)
    values: dict[_Sample, dict[str, float]] = {sample: {} for sample in sample_of.values()}
    notes = []
    for analyte, by_sample in groups.items():
        settled, said = settle(table, list(by_sample.values()))
        notes += said
        for sample, value in zip(by_sample, settled, strict=True):
            values[sample][analyte] = value
    return [_row(table, sample, found) for sample, found in values.items()], notes


def gather_rejected(
    table: Table,
    rejected: Sequence[Determination],
    id_header: str | None,
    when: Callable[[int], Sampled | None],
    valid: Sequence[LabRow],
) -> list[LabRow]:
    """A row for each value that an earlier export may have given: a determination, or their mean.

    There is none for a value that is also among the `valid` ones, as after a retest.
    """
    groups: dict[tuple[str, str, Sampled | None], list[LabRow]] = defaultdict(list)
    for result in rejected:
        with suppress(InputError):
            sample = _describe(table, result.position, id_header, when(result.position))
            row = _row(table, sample, {result.analyte: result.value})
            groups[sample_key(sample.sample_id), result.analyte, sample.sampled].append(row)
    rows = []
    for (_, analyte, _), group in groups.items():
        rows += group
        if len(group) > 1:
            mean = typed_mean([row.values[analyte] for row in group])
            rows.append(replace(group[0], values={analyte: mean}))
    standing = defaultdict(list)
    for row in valid:
        standing[sample_key(row.sample_id or "") or row.time].append(row)
    return [
        row
        for row in rows
        if not any(
            _repeats(row, other) for other in standing[sample_key(row.sample_id or "") or row.time]
        )
    ]


def _repeats(rejected: LabRow, valid: LabRow) -> bool:
    """Whether the two may be taken for one value of one sample."""
    [(analyte, value)] = rejected.values.items()
    apart_s = abs(rejected.time - valid.time) if rejected.time and valid.time else 0
    return apart_s <= ID_REACH_S and is_rounded(value, valid.values.get(analyte))


def _row(table: Table, sample: _Sample, values: dict[str, float]) -> LabRow:
    time, precision_s, end = sample.sampled or (None, 0, None)
    row = int(table.rows[sample.position])
    return LabRow(row, sample.sample_id or None, time, precision_s, end, values)


def _describe(table: Table, index: int, id_header: str | None, sampled: Sampled | None) -> _Sample:
    sample_id = table.columns[id_header][index] if id_header else ""
    if not sample_id and (sampled is None or (sampled.is_date and not sampled.end)):
        raise InputError(
            f"{table.source}, row {table.rows[index]} has neither a sample id nor a date with a "
            "time of day"
        )
    if _ROUNDED_ID.fullmatch(sample_id):
        raise InputError(
            f"{table.source}, row {table.rows[index]}: a spreadsheet has rounded the sample id to "
            f"{sample_id}. Export it again, with the ids as text"
        )
    return _Sample(index, sample_id, sampled)


def _identify(rows: Iterable[_Sample]) -> dict[int, _Sample]:
    """Each row's sample. A row with no time belongs to its id's sample, if that has only one."""
    described = [(sample_key(row.sample_id), row) for row in rows]
    times: dict[str, set[Sampled]] = defaultdict(set)
    for key, row in described:
        if row.sampled:
            times[key].add(row.sampled)
    samples: dict[tuple[str, Sampled | None], _Sample] = {}
    sample_of = {}
    for key, row in described:
        sample = row
        if row.sampled is None and len(times[key]) == 1:
            sample = row._replace(sampled=next(iter(times[key])))
        sample_of[row.position] = samples.setdefault((key, sample.sampled), sample)
    return sample_of

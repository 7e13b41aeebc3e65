"""What the reader of lab exports gives."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import pairwise
from math import inf

from nirstream.monitor.commands import LabSample
from nirstream.monitor.lab.sample_ids import sample_key


@dataclass(frozen=True, slots=True)
class LabRow:
    """One sample, first met in `row`. It has a `sample_id`, a time of day, or both.

    It was taken at `time`, in epoch seconds, or up to `precision_s` later: 0 for a time with
    seconds, 60 for one to the minute, and the length of the local day for a date alone. A composite
    sample was collected from `time` until `end`. `values` have the model's names and units.
    """

    row: int
    sample_id: str | None
    time: float | None
    precision_s: float
    end: float | None
    values: Mapping[str, float]


@dataclass(frozen=True)
class LabTable:
    """The samples that have a value, and notes for the user on what was left out or averaged.
    `units` are the file's, for the analytes that have none to convert to. The lab has taken back
    the values that are `rejected`."""

    rows: tuple[LabRow, ...]
    notes: tuple[str, ...]
    units: Mapping[str, str] = field(default_factory=dict)
    rejected: tuple[LabRow, ...] = ()

    def samples(self) -> list[LabSample]:
        """The rows as a line takes them. Two with one id are two samples, however near."""
        timed = sorted(
            (sample_key(r.sample_id), r.time, r.row) for r in self.rows if r.sample_id and r.time
        )
        apart_s: dict[int, float] = {}
        for (key, time, row), (next_key, next_time, next_row) in pairwise(timed):
            if key == next_key:
                apart_s[next_row] = next_time - time
                apart_s[row] = min(apart_s.get(row, inf), next_time - time)
        return [
            LabSample(
                values=dict(row.values),
                sample_id=row.sample_id or "",
                time=row.time,
                precision_s=row.precision_s,
                end=row.end,
                units=dict(self.units),
                apart_s=apart_s.get(row.row),
            )
            for row in self.rows
        ]

"""What the reader of lab exports is asked for, and what it gives."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from nirstream.monitor.commands import LabSample
from nirstream.monitor.lab.sample_ids import ID_REACH_S, sample_key


@dataclass(frozen=True)
class LabAnalyte:
    """A model's analyte. `lab_names` are the lab's own names for it, such as `DENS_D4052`."""

    name: str
    unit: str = ""
    lab_names: Sequence[str] = field(default=(), hash=False)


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
    """The samples that have a value, and notes for the user on what was left out or averaged."""

    rows: tuple[LabRow, ...]
    notes: tuple[str, ...]

    def samples(self) -> list[LabSample]:
        """The rows as a line takes them. Two with one id are two samples, however near."""
        timed = sorted(
            (sample_key(r.sample_id), r.time, r.row) for r in self.rows if r.sample_id and r.time
        )
        crowded: set[int] = set()
        for (key, time, row), (next_key, next_time, next_row) in pairwise(timed):
            if key == next_key and next_time - time <= ID_REACH_S:
                crowded |= {row, next_row}
        return [
            LabSample(
                values=dict(row.values),
                sample_id=row.sample_id or "",
                time=row.time,
                precision_s=row.precision_s,
                end=row.end,
                apart=row.row in crowded,
            )
            for row in self.rows
        ]

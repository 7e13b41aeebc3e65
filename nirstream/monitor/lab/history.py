"""What the monitor asks of a line's past. The store answers. Ids are given as their keys."""

from collections.abc import Collection, Sequence
from typing import NamedTuple, Protocol

from nirstream.model.analyte import Analyte
from nirstream.monitor.checks.records import PastChecks
from nirstream.monitor.lab.records import (
    LabChange,
    LabValue,
    Mark,
    Pair,
    Prediction,
    Run,
    Sample,
    Statement,
)


class PastResults(Protocol):
    def between(self, start: float, end: float) -> list[Prediction]:
        """Those with trusted times in this span, made while measuring; of very many, a sample."""

    def run_near(self, key: str, time: float) -> Run | None: ...

    def run_before(self, key: str, place: tuple[float, int]) -> Run | None: ...

    def of_run(self, key: str, run: Run) -> list[Prediction]: ...

    def is_kept(self, serial: int) -> bool:
        """False once it has aged out."""

    def predictor(self, model: str, analyte: str) -> str: ...

    def analyte(self, model: str, name: str) -> Analyte: ...


class Samples(Protocol):
    def get(self, number: int) -> Sample: ...

    def around(self, key: str, time: float) -> list[Sample]:
        """The few with this id that lie nearest on each side of a time, oldest first."""

    def at(self, time: float) -> list[Sample]:
        """Those of any id within a minute of a time."""

    def save(self, sample: Sample) -> Sample:
        """Adds or replaces it, as settled. Returns it with its number."""

    def merge(self, gone: Sample, into: Sample) -> None:
        """Removes one with its values. What was said of it then counts as said of the other."""

    def unsettle(self, key: str, time: float) -> None:
        """Marks for pairing again those that an id, seen at this time, may belong to."""

    def defer(self, sample: Sample) -> None:
        """Marks it for pairing later."""

    def unsettled(self) -> list[Sample]:
        """The latest of those that are so marked."""

    def marks(self, key: str, since: float, until: float) -> list[Mark]:
        """The latest few in a span, oldest first."""

    def mark_near(self, key: str, time: float) -> Mark | None: ...

    def add_mark(self, sample_id: str, mark: Mark) -> None: ...

    def last_taken(self, until: float) -> float:
        """The latest time of any sample, mark or spectrum with a sample's id, or 0."""


class LabValues(Protocol):
    def get(self, number: int) -> LabValue | None: ...

    def of(self, sample: Sample) -> dict[str, LabValue]:
        """By the analyte's name, casefolded: products may spell it differently."""

    def save(self, value: LabValue, spectra: Sequence[int] | None = None) -> LabValue:
        """Adds or replaces it. `spectra` are the serials behind a new or changed pair."""

    def waiting(self, received_since: float) -> int:
        """How many that came by message have not paired."""

    def held(self) -> list[LabValue]: ...

    def pairs(self, predictor: str, analyte: str, most: int) -> list[Pair]:
        """The latest pairs, in sampling order."""

    def collected(self, analyte: str) -> tuple[int, float | None, float | None]:
        """The number, least and most of the values that have a spectrum but no prediction."""

    def hold(self, pairs: Collection[Pair], among: Collection[Pair]) -> None:
        """Of the values `among`, exactly `pairs` are held."""


class SampleLog(Protocol):
    def said_of(self, sample: Sample) -> list[Statement]: ...

    def said_under(self, key: str, time: float | None) -> list[Statement]:
        """The latest under this id: within a minute of a time, or else without one."""

    def add_statement(self, statement: Statement) -> None: ...

    def add_change(self, change: LabChange) -> None: ...

    def changes_of(self, sample: Sample) -> list[LabChange]:
        """The latest first."""


class History(NamedTuple):
    results: PastResults
    samples: Samples
    values: LabValues
    log: SampleLog
    checks: PastChecks

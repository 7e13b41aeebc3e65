"""What a batch or a shift has made, from its usable results alone."""

from math import sqrt
from typing import Literal, TypeAlias

from nirstream.monitor.health import USABLE
from nirstream.monitor.result import Result
from nirstream.monitor.saved import Saved

BatchKind: TypeAlias = Literal["batch", "shift"]


class Tally(Saved):
    """One analyte's `usable` values. `squares` sums their squared distances from the mean."""

    unit: str
    usable: int = 0
    mean: float | None = None
    squares: float = 0.0
    least: float | None = None
    most: float | None = None

    @property
    def sd(self) -> float | None:
        return sqrt(self.squares / (self.usable - 1)) if self.usable > 1 else None

    def add(self, value: float) -> None:
        """By Welford's method, which loses no precision over millions of values."""
        self.usable += 1
        if self.mean is None or self.least is None or self.most is None:
            self.mean = self.least = self.most = value
            return
        step = value - self.mean
        self.mean += step / self.usable
        self.squares += step * (value - self.mean)
        self.least, self.most = min(self.least, value), max(self.most, value)


class BatchRecord(Saved):
    """Of one product. `results` counts all of them but those of an empty belt.

    A batch reaches from its first result to its last, and a shift over its planned hours.
    """

    kind: BatchKind
    name: str
    product: str
    start: float
    end: float
    results: int = 0
    analytes: dict[str, Tally] = {}

    def overlaps(self, since: float, until: float) -> bool:
        return self.start < until and (self.end > since or self.start >= since)

    def add(self, result: Result) -> None:
        self.results += 1
        for analyte in result.scored.model.analytes if result.scored.model else ():
            tally, verdict = (
                self._tally(analyte.name, analyte.unit),
                result.verdicts.get(analyte.name),
            )
            if verdict and verdict.health in USABLE:
                tally.add(verdict.value)

    def _tally(self, name: str, unit: str) -> Tally:
        if name not in self.analytes:
            self.analytes[name] = Tally(unit)
        tally = self.analytes[name]
        # A new model may give another unit, and no mean may mix the two.
        return tally if tally.unit == unit else self._tally(f"{name} ({unit})", unit)

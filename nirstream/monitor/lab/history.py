"""What the monitor asks of a line's past. The store answers."""

from collections.abc import Collection, Sequence
from typing import NamedTuple, Protocol

from msgspec import Struct


class Scored(NamedTuple):
    """A published prediction. `moment` is its time, or its arrival where that is not trusted."""

    serial: int
    moment: float
    product: str
    model: str
    outlier: bool
    values: dict[str, float]


class LabValue(Struct, frozen=True):
    """One analyte of one sample, as it now stands.

    `time` is the sampling time that the lab gave, and `sampled_at` that or the one found from the
    id. `value` is None once withdrawn. A pair has a `prediction`, the mean of `spectra` results
    that begin with the serial `first_result`; otherwise `reason` says why not. `imported` is the
    value that a file last gave.
    """

    sample_id: str
    time: float | None
    analyte: str
    value: float | None
    received: float
    revision: int | None = None
    confirmed: bool = False
    held: bool = False
    sampled_at: float | None = None
    product: str = ""
    model: str = ""
    prediction: float | None = None
    spectra: int = 0
    first_result: int = 0
    with_outliers: bool = False
    reason: str = ""
    imported: float | None = None
    number: int | None = None


class Pair(NamedTuple):
    number: int
    sample_id: str
    sampled_at: float
    lab: float
    prediction: float
    confirmed: bool = False


class History(Protocol):
    def between(self, start: float, end: float) -> list[Scored]:
        """Predictions with trusted times in this span, made while the line was measuring."""

    def run(self, sample_id: str, near: float | None) -> list[Scored]:
        """The unbroken run of predictions with this id nearest to a time, or else the latest."""

    def has_result(self, serial: int) -> bool:
        """False once it has aged out."""

    def sample_time(self, sample_id: str, near: float | None) -> float | None:
        """When a sample with this id was taken: nearest to a time, or else the latest."""

    def add_sample(self, sample_id: str, time: float) -> None: ...

    def lab_values(self, sample_id: str, analyte: str, time: float | None) -> list[LabValue]:
        """Those with this id that a message with this time might correct, likeliest first."""

    def save(self, value: LabValue, spectra: Sequence[int] | None = None) -> None:
        """Adds or replaces a value. `spectra` are the serials behind a new or changed pair."""

    def unsettled(self) -> list[LabValue]:
        """Some of the values for which spectra or a sample time have come since they were saved."""

    def waiting(self, received_since: float) -> int:
        """How many values have not paired."""

    def held(self) -> list[LabValue]: ...

    def pairs(self, product: str, model: str, analyte: str, most: int) -> list[Pair]:
        """The latest pairs, in sampling order."""

    def hold(self, numbers: Collection[int], among: Collection[int]) -> None:
        """Of the values `among`, exactly `numbers` are held."""

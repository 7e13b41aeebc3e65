"""What the monitor asks of a line's past. The store answers."""

from collections.abc import Collection, Sequence
from typing import NamedTuple, Protocol

from msgspec import Struct


class Prediction(NamedTuple):
    """A published result. `moment` is its time, or its arrival where that is not trusted."""

    serial: int
    moment: float
    product: str
    model: str
    values: dict[str, float]
    unfamiliar: Collection[str]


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
    predictor: str = ""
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
    with_outliers: bool = False

    @property
    def residual(self) -> float:
        return self.lab - self.prediction


class History(Protocol):
    def between(self, start: float, end: float) -> list[Prediction]:
        """Predictions with trusted times in this span, made while the line was measuring."""

    def run(self, sample_id: str, near: float | None) -> list[Prediction]:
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

    def predictor(self, model: str, analyte: str) -> str: ...

    def pairs(self, predictor: str, analyte: str, most: int) -> list[Pair]:
        """The latest pairs, in sampling order."""

    def hold(self, pairs: Collection[Pair], among: Collection[Pair]) -> None:
        """Of the values `among`, exactly `pairs` are held."""

"""A lab sample as the line knows it, with its values and its history."""

from collections.abc import Collection
from typing import NamedTuple

from msgspec import Struct

from nirstream.model.figures import figure
from nirstream.monitor.lab.sample_ids import sample_key
from nirstream.monitor.moments import clock_text

# A time that is less precise than this is a date.
MINUTE_S = 60


class Sample(Struct, frozen=True, kw_only=True):
    """One thing that was taken from the line, however many messages and files describe it.

    `time`, `precision_s` and `end` are as in `LabSample`, and `revision` is the highest that gave
    them. They came by the route `timed_by`. It was really taken from `sampled_at` until `until`, by
    that time or by a mark or spectra with its id, and was at `left_at` until its time was
    corrected. `question` says why it could be another sample, until a person has settled that.
    """

    sample_id: str
    time: float | None
    precision_s: float = 0.0
    end: float | None = None
    revision: int | None = None
    received: float
    sampled_at: float | None = None
    until: float | None = None
    left_at: float | None = None
    timed_by: str = ""
    question: str = ""
    number: int = 0

    @property
    def key(self) -> str:
        return sample_key(self.sample_id)

    @property
    def stated_at(self) -> float | None:
        """The time of day that the lab gave, if it gave more than a date."""
        return self.time if self.precision_s <= MINUTE_S else None

    @property
    def near(self) -> float:
        """The best that is known of its time."""
        return self.sampled_at or self.time or self.received

    def __str__(self) -> str:
        name = f"sample {self.sample_id!r}" if self.sample_id else "the sample"
        return f"{name} of {clock_text(self.sampled_at)}" if self.sampled_at else name


class LabValue(Struct, frozen=True, kw_only=True):
    """One analyte of the sample with the number `sample`, as it now stands.

    `value` is None once withdrawn, and came by `route`: a command's source, or `file`. It is
    `corrected` once a person has changed it, whatever has come since. A pair has
    a `prediction`, the mean of `spectra` results that begin with the serial `first_result`.
    One that was collected has such spectra, and no prediction.
    Otherwise `reason` says why not. `sample_id`, `sampled_at` and `until` are its sample's.
    Without a `unit`, none was stated, and it is taken to be in that of the model it pairs with.
    """

    sample: int = 0
    sample_id: str = ""
    analyte: str
    value: float | None
    unit: str = ""
    route: str
    corrected: bool = False
    received: float
    revision: int | None = None
    confirmed: bool = False
    held: bool = False
    sampled_at: float | None = None
    until: float | None = None
    product: str = ""
    model: str = ""
    predictor: str = ""
    prediction: float | None = None
    spectra: int = 0
    first_result: int = 0
    with_outliers: bool = False
    reason: str = ""
    number: int = 0


def amount(value: float | None) -> str:
    """A lab value in a sentence."""
    return "none" if value is None else figure(value, 6)


class Statement(NamedTuple):
    """Something that was once said of a sample, by which a repeat of it is known."""

    sample: int
    key: str
    time: float | None
    precision_s: float
    end: float | None
    analyte: str
    value: float | None


class LabChange(Struct, frozen=True, kw_only=True):
    """A step that changed what was known of a sample, in words as `text`.

    For a change of value, `analyte` names it and `old` is what it was. The sample's time was
    `was_sampled_at`, and is then `sampled_at`.
    """

    time: float
    sample: int
    text: str
    analyte: str = ""
    old: float | None = None
    was_sampled_at: float | None
    sampled_at: float | None
    by: str
    why: str
    user: str


class Mark(NamedTuple):
    """A "sample taken" event. A composite has an `end`."""

    time: float
    end: float | None = None


class Run(NamedTuple):
    """Spectra with one id and nothing between them: the first's and last's moment and serial.

    A very long one is `cut` at its beginning.
    """

    first: tuple[float, int]
    last: tuple[float, int]
    cut: bool = False


class Prediction(NamedTuple):
    """A published result, with the analytes to whose calibration its spectrum was unfamiliar."""

    serial: int
    product: str
    model: str
    values: dict[str, float]
    unfamiliar: Collection[str]


class Pair(NamedTuple):
    number: int
    sample_id: str
    sampled_at: float
    lab: float
    prediction: float
    confirmed: bool = False
    with_outliers: bool = False
    product: str = ""

    @property
    def residual(self) -> float:
        return self.lab - self.prediction

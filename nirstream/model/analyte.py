"""How one analyte is computed from a spectrum, and how well."""

import re
from typing import Self

import numpy as np
from msgspec.structs import replace

from nirstream.model import kernels
from nirstream.model.arrays import Floats
from nirstream.model.head import Head
from nirstream.model.leverage import Leverage
from nirstream.model.record import Record, floats, require
from nirstream.model.term import Projection, Term, channels_of

# A correction of scale beyond these is another calibration.
SLOPES = (0.5, 2.0)


def check_new_name(name: str) -> None:
    """A name goes into MQTT topics, where Unicode's surrogates and non-characters are illegal.

    Only a new model is held to this, so that every stored one still opens.
    """
    for code in map(ord, name):
        require(
            not (0xD800 <= code <= 0xDFFF or 0xFDD0 <= code <= 0xFDEF or code & 0xFFFE == 0xFFFE),
            f"the analyte's name {name!a} holds U+{code:04X}, which an MQTT topic may not",
        )


class Curve(Record, frozen=True, kw_only=True):
    """score + quadratic (score - centre)^2 for scores from low to high; its tangent beyond."""

    centre: float
    quadratic: float
    low: float
    high: float

    def __post_init__(self) -> None:
        require(self.low <= self.high, "low must not be above high")

    def apply(self, scores: Floats) -> Floats:
        shape = floats((self.centre, self.quadratic, self.low, self.high))
        return np.array([kernels.bend(score, *shape) for score in scores])


class Analyte(Record, frozen=True, kw_only=True):
    """prediction = head(curve(intercept + sum of terms)), in `unit`.

    `low` and `high` span the calibration's reference values. `error` is the RMSE on unseen
    samples, from `error_samples` independent ones. The 95% interval is prediction +- `interval`,
    times the widening that `leverage` gives for each spectrum.

    At `changed_at` a changed instrument's spectra were accepted without lab values, so earlier ones
    earn nothing. It is `unchecked` if nobody then said how far the change had moved it.
    """

    name: str
    unit: str = ""
    low: float
    high: float
    error: float
    error_samples: int
    interval: float
    intercept: float
    terms: tuple[Term, ...]
    curve: Curve | None = None
    head: Head | None = None
    leverage: Leverage = Leverage()
    changed_at: float = 0.0
    unchecked: bool = False

    def __post_init__(self) -> None:
        require(
            re.fullmatch(r"[^\x00-\x1f\x7f-\x9f]{1,64}", self.name),
            "name must be 1 to 64 printable characters",
        )
        require(self.low < self.high, "low must be below high")
        require(self.error > 0 and self.interval > 0, "error and interval must be above 0")
        require(2 <= self.error_samples <= 10**9, "error_samples must be from 2 to 1e9")

    @property
    def score(self) -> Projection:
        return Projection(intercept=self.intercept, terms=self.terms)

    @property
    def channels(self) -> frozenset[int]:
        """The selected channels, after pretreatment and once each. Their number is the NSIV."""
        in_head = (self.head.trend, *self.head.inputs) if self.head else ()
        return channels_of((self.score, *in_head))

    def corrected(self, slope: float, offset: float) -> Self:
        """The analyte that predicts slope * prediction + offset, for a slope above 0."""
        curve = self.curve and Curve(
            centre=slope * self.curve.centre + offset,
            quadratic=self.curve.quadratic / slope,
            low=slope * self.curve.low + offset,
            high=slope * self.curve.high + offset,
        )
        score, head = (
            self.score.scaled(slope, offset),
            self.head and self.head.corrected(slope, offset),
        )
        return replace(self, intercept=score.intercept, terms=score.terms, curve=curve, head=head)

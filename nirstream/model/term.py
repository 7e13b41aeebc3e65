"""The dot products that everything about an analyte is computed from."""

from collections.abc import Iterable
from typing import Self

import numpy as np
from msgspec.structs import replace

from nirstream.model.arrays import Floats
from nirstream.model.pretreatment import Pretreatment
from nirstream.model.record import Record, floats, require


class Term(Record, frozen=True, kw_only=True):
    """sum(coefficients * pretreated spectrum at channels). `channels` index the model's axis."""

    pretreatment: Pretreatment = Pretreatment()
    channels: tuple[int, ...]
    coefficients: tuple[float, ...]

    def __post_init__(self) -> None:
        require(len(self.channels) == len(self.coefficients), "each channel needs one coefficient")
        require(len(set(self.channels)) == len(self.channels), "channels must not repeat")

    def contributions(self, spectra: Floats, axis: Floats) -> Floats:
        """Each coefficient times its channel of pretreated absorbance: (n, coefficients)."""
        columns = np.searchsorted(self.pretreatment.channels(axis), self.channels)
        return np.asarray(self.pretreatment.apply(spectra, axis)[:, columns] * self.coefficients)


class Projection(Record, frozen=True, kw_only=True):
    """intercept + sum of terms."""

    intercept: float
    terms: tuple[Term, ...]

    def scaled(self, slope: float, offset: float) -> Self:
        """The projection whose value is slope * this one's + offset."""
        terms = tuple(
            replace(term, coefficients=floats(slope * value for value in term.coefficients))
            for term in self.terms
        )
        return replace(self, intercept=slope * self.intercept + offset, terms=terms)

    def plus(self, other: "Projection") -> Self:
        """The sum, with one term for each pretreatment."""
        sums: dict[Pretreatment, dict[int, float]] = {}
        for term in (*self.terms, *other.terms):
            by_channel = sums.setdefault(term.pretreatment, {})
            for channel, coefficient in zip(term.channels, term.coefficients, strict=True):
                by_channel[channel] = by_channel.get(channel, 0.0) + coefficient
        terms = tuple(
            Term(
                pretreatment=pretreatment,
                channels=tuple(sorted(by_channel)),
                coefficients=tuple(by_channel[channel] for channel in sorted(by_channel)),
            )
            for pretreatment, by_channel in sums.items()
        )
        return replace(self, intercept=self.intercept + other.intercept, terms=terms)


def channels_of(projections: Iterable[Projection]) -> frozenset[int]:
    return frozenset(c for each in projections for term in each.terms for c in term.channels)

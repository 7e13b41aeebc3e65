"""What is done to an absorbance spectrum before its channels are weighted.

The order is fixed: keep the ranges, correct scatter, detrend, filter. The last two are linear,
so `fold` can move them from the spectra into the coefficients.
"""

import operator
from collections.abc import Iterable
from functools import lru_cache
from typing import Literal, NamedTuple, Self, SupportsFloat, TypeAlias

import numpy as np
from msgspec.structs import force_setattr, replace

from nirstream.model import kernels
from nirstream.model.arrays import Floats, Ints
from nirstream.model.record import Record, floats, require

Ranges: TypeAlias = tuple[tuple[float, float], ...]

# Its square must not overflow.
_HUGE = 1e100

_KINDS = {"none": kernels.NO_SCATTER, "snv": kernels.SNV, "msc": kernels.MSC}


def plain_ranges(ranges: Iterable[Iterable[SupportsFloat]]) -> Ranges:
    """As Python's own numbers. Those taken from an axis are NumPy's, which no file can hold."""
    return tuple((float(one), float(other)) for one, other in ranges)


class SavitzkyGolay(Record, frozen=True):
    """A polynomial of `order` fitted over `window` channels, or its derivative.

    The derivative is per axis unit, so neither the axis' direction nor its spacing changes it.
    `by_channel` takes it per channel in the axis' own order, as most other software does.
    """

    window: int
    order: int = 2
    derivative: int = 0
    by_channel: bool = False

    def __post_init__(self) -> None:
        for name in ("window", "order", "derivative"):
            force_setattr(self, name, operator.index(getattr(self, name)))
        require(self.window % 2 and 3 <= self.window <= 201, "window must be odd, from 3 to 201")
        require(0 <= self.order < min(self.window, 7), "order must be below 7 and the window")
        require(0 <= self.derivative <= self.order, "derivative must be from 0 to the order")


class Scatter(NamedTuple):
    """A scatter correction as the kernels take it."""

    kind: int
    mask: Floats
    slope_weights: Floats
    reference_mean: float

    def scale(self, spectrum: Floats) -> float:
        """What it divides this spectrum by, or 1 if that is flat."""
        if self.kind == kernels.NO_SCATTER:
            return 1.0
        spread, slope = spectrum[self.mask > 0].std(ddof=1), self.slope_weights @ spectrum
        return float(spread if self.kind == kernels.SNV else slope) or 1.0


class Pretreatment(Record, frozen=True, kw_only=True):
    """`ranges` are in axis units, and none means all. `detrend` is a polynomial's order.

    SNV divides by the standard deviation with n - 1. MSC's `reference` has one value a kept
    channel, and comes from `learn`.
    """

    ranges: Ranges = ()
    scatter: Literal["none", "snv", "msc"] = "none"
    reference: tuple[float, ...] = ()
    detrend: int | None = None
    savgol: SavitzkyGolay | None = None

    def __post_init__(self) -> None:
        force_setattr(self, "ranges", plain_ranges(self.ranges))
        if self.detrend is not None:
            force_setattr(self, "detrend", operator.index(self.detrend))
        require(self.detrend is None or 0 <= self.detrend <= 6, "detrend must be from 0 to 6")

    def __str__(self) -> str:
        steps = [f"{min(ends):g} to {max(ends):g}" for ends in self.ranges]
        if self.scatter != "none":
            steps.append(self.scatter.upper())
        if self.detrend is not None:
            steps.append(f"detrend of order {self.detrend}")
        if savgol := self.savgol:
            name = f"derivative {savgol.derivative}" if savgol.derivative else "smoothing"
            steps.append(f"{name} ({savgol.window} channels, order {savgol.order})")
        return ", ".join(steps) or "raw"

    def channels(self, axis: Floats) -> Ints:
        """Indices of the channels inside the ranges: the columns that `apply` returns."""
        inside = np.full(len(axis), not self.ranges)
        for ends in self.ranges:
            inside |= (min(ends) <= axis) & (axis <= max(ends))
        require(
            inside.sum() >= 2,
            f"the ranges hold under 2 channels of the axis from {axis[0]:g} to {axis[-1]:g}",
        )
        return np.flatnonzero(inside)

    def learn(self, spectra: Floats, axis: Floats) -> Self:
        """With the mean of spectra (n, channels) as MSC's reference."""
        if self.scatter != "msc":
            return self
        return replace(self, reference=floats(spectra[:, self.channels(axis)].mean(axis=0)))

    def apply(self, spectra: Floats, axis: Floats) -> Floats:
        """Absorbance spectra (n, channels) to (n, kept channels)."""
        kept = self.channels(axis)
        treated = np.ascontiguousarray(spectra, dtype=np.float64)
        if self.scatter != "none":
            treated = kernels.correct_scatter(treated, *self.scatter_on(axis))
        treated = self._detrended(treated.take(kept, axis=1), axis[kept])
        if self.savgol:
            treated = kernels.apply_filter(treated, *self._filter(self.savgol, axis))
        return treated

    def fold(self, coefficients: Floats, axis: Floats) -> Floats:
        """Coefficients (kept channels,) on `apply`'s output, as weights (channels,) on the
        scatter-corrected spectrum that give the same sum."""
        kept = self.channels(axis)
        if self.savgol:
            starts, weights = self._filter(self.savgol, axis)
            sources = starts[:, None] + np.arange(self.savgol.window)
            shares = coefficients[:, None] * weights
            coefficients = np.bincount(sources.ravel(), shares.ravel(), len(kept)).astype(float)
        folded = np.zeros(len(axis))
        folded[kept] = self._detrended(coefficients, axis[kept])  # a projection is symmetric
        return folded

    def scatter_on(self, axis: Floats) -> Scatter:
        kept = self.channels(axis)
        mask, slope_weights, reference_mean = np.zeros(len(axis)), np.zeros(len(axis)), 0.0
        mask[kept] = 1
        if self.scatter == "msc":
            require(len(self.reference) == len(kept), "MSC needs one reference value a channel")
            reference = np.array(self.reference)
            require(np.ptp(reference) > 0, "MSC's reference must not be flat")
            require(np.abs(reference).max() < _HUGE, "MSC's reference is too large for a spectrum")
            reference_mean = float(reference.mean())
            centred = reference - reference_mean
            slope_weights[kept] = centred / (centred @ centred)
        return Scatter(_KINDS[self.scatter], mask, slope_weights, reference_mean)

    def _detrended(self, values: Floats, positions: Floats) -> Floats:
        if self.detrend is None:
            return values
        scaled = (positions - positions.mean()) / np.ptp(positions)
        basis = np.linalg.qr(np.vander(scaled, self.detrend + 1)).Q
        detrended: Floats = values - values @ basis @ basis.T
        return detrended

    def _filter(self, savgol: SavitzkyGolay, axis: Floats) -> tuple[Ints, Floats]:
        kept = self.channels(axis)
        positions = kept if savgol.by_channel else axis[kept]
        return _filter_weights(savgol, kept.tobytes(), positions.astype(np.float64).tobytes())


@lru_cache(maxsize=32)
def _filter_weights(savgol: SavitzkyGolay, kept: bytes, positions: bytes) -> tuple[Ints, Floats]:
    """Each output's first input, and its weights (outputs, window).

    A window never crosses a gap between ranges; near an edge it stays inside and is lopsided.
    """
    channels, x = np.frombuffer(kept, np.int64), np.frombuffer(positions)
    window = savgol.window
    runs = np.split(np.arange(len(x)), np.flatnonzero(np.diff(channels) > 1) + 1)
    shortest = min(map(len, runs))
    require(shortest >= window, f"a range of {shortest} channels is too short for window {window}")
    starts = np.concatenate(
        [(run - window // 2).clip(run[0], run[-1] + 1 - window) for run in runs]
    )
    neighbours = x[starts[:, None] + np.arange(window)]
    middle, half = neighbours.mean(axis=1)[:, None], np.ptp(neighbours, axis=1)[:, None] / 2
    design = np.polynomial.polynomial.polyvander((neighbours - middle) / half, savgol.order)
    powers = np.polynomial.polynomial.polyder(np.eye(savgol.order + 1), savgol.derivative)
    wanted = np.polynomial.polynomial.polyval((x - middle[:, 0]) / half[:, 0], powers).T
    solved = np.linalg.solve(design.mT @ design, wanted[:, :, None])
    return starts, np.ascontiguousarray((design @ solved)[:, :, 0] / half**savgol.derivative)

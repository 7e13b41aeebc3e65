"""Putting spectra on a model's axis: the one way, for files and for messages."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from nirstream.errors import InputError
from nirstream.model.arrays import ABSURD, Bools, Floats
from nirstream.model.axis import check_axis, convert_axis, describe_axis, same_axis
from nirstream.model.interpolation import Interpolation, interpolation
from nirstream.model.quantity import Quantity


class TargetAxis(NamedTuple):
    """Channels that are not `needed` may be left without a value. None means that all are.

    `quantity` is what spectra are taken to hold if they do not say. Messages name its `owner`.
    """

    positions: Floats
    unit: str = ""
    needed: Bools | None = None
    quantity: Quantity = "absorbance"
    owner: str = "the model"

    @property
    def whole(self) -> "TargetAxis":
        return self._replace(needed=None)


def align(
    spectra: Floats,
    axis: Floats,
    target: TargetAxis,
    unit: str = "",
    quantity: Quantity | None = None,
    *,
    resample: bool = False,
) -> Floats:
    """Spectra (..., len(axis)) on `target`: as they are, reversed, or on request interpolated.

    `unit` and `quantity` are theirs, if known. A channel that has no neighbours to go by is NaN.
    """
    given, wanted = _bytes(axis), _bytes(target.positions)
    positions, order = _placed(given, unit, wanted, target.unit)
    if order:
        return spectra[..., ::order]
    if not resample:
        raise InputError(_mismatch(axis, unit, target) + _worst_channel(positions, target))
    whole = _interpolation(positions.tobytes(), wanted, b"\1" * len(axis))
    lacking = ~whole.covered if target.needed is None else ~whole.covered & target.needed
    if lacking.any():
        raise InputError(
            f"{_mismatch(axis, unit, target)}. It does not reach "
            f"{target.positions[lacking][0]:g}, and spectra are never extrapolated"
        )
    spectra = np.asarray(spectra, np.float64)
    with np.errstate(all="ignore"):
        if (quantity or target.quantity) == "absorbance":
            return _resampled(spectra, whole, positions, wanted)
        # Reflectance spans decades, and a polynomial follows its logarithm far better.
        lit = ~(spectra <= 0).any(axis=-1, keepdims=True)
        smooth = np.where(lit & (spectra < ABSURD), np.log(spectra), spectra)
        values = _resampled(smooth, whole, positions, wanted)
        return np.where(lit, np.exp(values), values)


def _resampled(spectra: Floats, whole: Interpolation, axis: Floats, target: bytes) -> Floats:
    """By `whole`, but each spectrum that lacks a value by an interpolation of its own."""
    present, resampled = np.abs(spectra) < ABSURD, whole(spectra)
    for row in map(tuple, np.argwhere(~present.all(axis=-1))):
        around = _interpolation(axis.tobytes(), target, present[row].tobytes())
        resampled[row] = around(np.where(present[row], spectra[row], 0))
    return resampled


def in_unit_of(target: TargetAxis, axis: Floats, unit: str) -> Floats:
    """Without both units, nm and cm-1 are told apart by which of them lies on the target."""
    if unit and target.unit:
        return convert_axis(axis, unit, target.unit)
    low, high = target.positions.min(), target.positions.max()
    if not len(axis) or axis.min() <= 0 or "um" in (unit, target.unit):
        return axis
    other = convert_axis(axis, "nm", "cm-1")
    as_given, converted = (each.min() < high and each.max() > low for each in (axis, other))
    return other if converted and not as_given else axis


def _bytes(axis: Floats) -> bytes:
    return axis.astype(np.float64, copy=False).tobytes()


@lru_cache(maxsize=32)
def _placed(given: bytes, unit: str, wanted: bytes, wanted_unit: str) -> tuple[Floats, int]:
    """The axis in the target's unit, and 1 if it is the target, -1 if its reverse, or else 0."""
    axis, target = np.frombuffer(given), np.frombuffer(wanted)
    check_axis(axis)
    positions = in_unit_of(TargetAxis(target, wanted_unit), axis, unit)
    check_axis(positions)
    return positions, next((step for step in (1, -1) if same_axis(positions[::step], target)), 0)


@lru_cache(maxsize=32)
def _interpolation(axis: bytes, target: bytes, present: bytes) -> Interpolation:
    with np.errstate(all="ignore"):
        return interpolation(
            np.frombuffer(axis), np.frombuffer(target), np.frombuffer(present, np.bool_)
        )


def _mismatch(axis: Floats, unit: str, target: TargetAxis) -> str:
    own, wanted = describe_axis(axis), describe_axis(target.positions)
    if unit != target.unit and unit and target.unit:
        own, wanted = f"{own} {unit}", f"{wanted} {target.unit}"
    return f"the axis has {own}, but {target.owner}'s has {wanted}"


def _worst_channel(positions: Floats, target: TargetAxis) -> str:
    if positions.shape != target.positions.shape:
        return ""
    worst = np.argmax(np.abs(positions - target.positions))
    return f"; channel {worst + 1} is at {positions[worst]:g}, not {target.positions[worst]:g}"

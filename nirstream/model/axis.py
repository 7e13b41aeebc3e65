"""Putting spectra on a model's axis."""

import numpy as np

from nirstream.errors import InputError
from nirstream.model.arrays import Floats

MAX_CHANNELS = 100_000

# Headers are rounded when saved. A twentieth of the spacing covers that and no real shift.
_TOLERANCE = 0.05


def check_axis(axis: Floats) -> None:
    if not 2 <= len(axis) <= MAX_CHANNELS:
        raise InputError(f"the axis has {len(axis)} channels; expected 2 to {MAX_CHANNELS:,}")
    steps = np.diff(axis)
    if not (np.isfinite(axis).all() and ((steps > 0).all() or (steps < 0).all())):
        raise InputError("the axis must rise or fall from each channel to the next")


def same_axis(axis: Floats, other: Floats) -> bool:
    return axis.shape == other.shape and bool(
        (np.abs(axis - other) <= _TOLERANCE * np.abs(np.gradient(other))).all()
    )


def describe_axis(axis: Floats) -> str:
    if len(axis) == 0:
        return "no channels"
    return f"{len(axis)} channels from {axis[0]:g} to {axis[-1]:g}"


def align(spectra: Floats, axis: Floats, target: Floats, *, resample: bool = False) -> Floats:
    """Spectra (..., len(axis)) on `target`: as they are, reversed, or on request interpolated."""
    if same_axis(axis, target):
        return spectra
    if same_axis(axis[::-1], target):
        return spectra[..., ::-1]
    mismatch = f"the axis has {describe_axis(axis)}, but the model's has {describe_axis(target)}"
    if not resample:
        if axis.shape == target.shape:
            worst = np.argmax(np.abs(axis - target))
            mismatch += f"; channel {worst + 1} is at {axis[worst]:g}, not {target[worst]:g}"
        raise InputError(mismatch)
    check_axis(axis)
    if axis[0] > axis[-1]:
        axis, spectra = axis[::-1], spectra[..., ::-1]
    slack = _TOLERANCE * np.diff(axis)[[0, -1]]
    if target.min() < axis[0] - slack[0] or target.max() > axis[-1] + slack[1]:
        raise InputError(f"{mismatch}, and spectra are never extrapolated")
    right = np.searchsorted(axis, target).clip(1, len(axis) - 1)
    share = ((target - axis[right - 1]) / (axis[right] - axis[right - 1])).clip(0, 1)
    resampled: Floats = spectra[..., right - 1] * (1 - share) + spectra[..., right] * share
    return resampled

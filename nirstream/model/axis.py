"""The positions of a spectrum's channels, and their units."""

from typing import Literal, TypeAlias

import numpy as np

from nirstream.errors import InputError
from nirstream.model.arrays import ABSURD, Floats
from nirstream.model.interpolation import TOLERANCE

MAX_CHANNELS = 100_000

AxisUnit: TypeAlias = Literal["nm", "um", "cm-1"]
_NM_IN = {"nm": 1.0, "um": 1e3}
_NM_IN_A_CM = 1e7


def check_axis(axis: Floats) -> None:
    if not 2 <= len(axis) <= MAX_CHANNELS:
        raise InputError(f"the axis has {len(axis)} channels; expected 2 to {MAX_CHANNELS:,}")
    ordered = (axis[1:] > axis[:-1]).all() or (axis[1:] < axis[:-1]).all()
    if not (ordered and (np.abs(axis) < ABSURD).all()):
        raise InputError("the axis must rise or fall from each channel to the next")


def same_axis(axis: Floats, other: Floats) -> bool:
    return axis.shape == other.shape and bool(
        (np.abs(axis - other) <= TOLERANCE * np.abs(np.gradient(other))).all()
    )


def describe_axis(axis: Floats) -> str:
    if len(axis) == 0:
        return "no channels"
    return f"{len(axis)} channels from {axis[0]:g} to {axis[-1]:g}"


def convert_axis(axis: Floats, unit: str, wanted: str) -> Floats:
    if unit == wanted:
        return axis
    if not {unit, wanted} <= {*_NM_IN, "cm-1"} or (axis <= 0).any():
        raise InputError(f"an axis of {describe_axis(axis)} {unit} cannot be put in {wanted}")
    with np.errstate(over="ignore", divide="ignore"):
        nm = axis * _NM_IN[unit] if unit in _NM_IN else _NM_IN_A_CM / axis
        return nm / _NM_IN[wanted] if wanted in _NM_IN else _NM_IN_A_CM / nm

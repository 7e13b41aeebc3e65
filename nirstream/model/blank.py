"""What stands in a model's place on a line that is collecting samples for its first one."""

from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256

import msgspec
import numpy as np
from numpy.typing import ArrayLike

from nirstream.errors import InputError
from nirstream.model.alignment import TargetAxis
from nirstream.model.analyte import Analyte
from nirstream.model.arrays import ABSURD, Bools, Floats
from nirstream.model.axis import same_axis
from nirstream.model.model import Model, Scores
from nirstream.model.quantity import Quantity

BLANK_ID = "none"


@dataclass(frozen=True, slots=True)
class _Levels(Scores):
    sound: Bools

    @property
    def usable(self) -> Bools:
        return self.sound


class Blank(Model, frozen=True, kw_only=True, dict=True):
    """An axis without analytes, so that there is no number which an output could let out.

    Unless its `quantity` was `stated`, spectra are kept as they came. They may lack the `dead`
    channels, which are None until they are known. It is never a file.
    """

    axis: tuple[float, ...] = ()
    analytes: tuple[Analyte, ...] = ()
    stated: bool = False
    dead: tuple[int, ...] | None = None

    def __post_init__(self) -> None:
        """Its axis is a spectrum's, and has been checked as that."""

    @cached_property
    def id(self) -> str:
        if not self.axis:
            return BLANK_ID
        content = msgspec.json.encode(
            [self.axis, self.axis_unit, self.quantity, self.stated, self.dead]
        )
        return f"{BLANK_ID}-{sha256(content).hexdigest()[:12]}"

    @cached_property
    def read_channels(self) -> Bools:
        return np.isin(np.arange(len(self.axis)), self.dead or (), invert=True)

    @cached_property
    def reads_all(self) -> bool:
        """So that no gap is filled in: nothing says yet what is typical there."""
        return True

    @cached_property
    def target(self) -> TargetAxis:
        return TargetAxis(self.positions, self.axis_unit, None, self.quantity, "the line")

    def analyte(self, name: str) -> Analyte:
        raise InputError(f"the line is collecting samples, and has no model of {name} yet")

    def score(self, spectra: ArrayLike, quantity: Quantity | None = None) -> Scores:
        """Only each spectrum's level, and whether it is finite and not flat."""
        absorbance = self._absorbance(spectra, quantity or self.quantity)
        absorbance = absorbance[:, self.read_channels] if self.dead else absorbance
        count = len(absorbance)
        with np.errstate(all="ignore"):
            low, high, level = absorbance.min(axis=1), absorbance.max(axis=1), absorbance.mean(1)
        nothing, unknown = np.empty((count, 0)), np.full(count, np.nan)
        return _Levels(
            values=nothing,
            widening=nothing,
            unsure=nothing.astype(np.bool_),
            level=level,
            t2=unknown,
            q=unknown,
            outlier=np.zeros(count, np.bool_),
            sound=(low > -ABSURD) & (low < high) & (high < ABSURD),
        )


# As the configuration names it, before any spectrum has shown the axis.
NO_MODEL = Blank()


def stated_axis(model: Model) -> Floats | None:
    """Of spectra that were stored under it. Mere channel numbers fit any axis of their length."""
    return None if isinstance(model, Blank) and model.numbered else model.positions


def lies_on(stored_under: Model, axis: Floats) -> bool:
    """Whether spectra that were stored under a model have this axis."""
    own = stated_axis(stored_under)
    return len(stored_under.axis) == len(axis) if own is None else same_axis(own, axis)

"""What follows curvature that an analyte's linear value cannot."""

from typing import Self

from msgspec.structs import replace

from nirstream.model.record import Record, floats, require
from nirstream.model.term import Projection

MAX_INPUTS = 32
MAX_CENTRES = 2000


class Head(Record, frozen=True, kw_only=True):
    """A second opinion on the linear value v, from a few more dot products.

        point    (v * value_scale, *inputs)
        opinion  trend + sum(weights / (1 + |point - centre|^2))
        result   v + share * nearness * (opinion - v)

    `nearness` is 1 within `reach` of a centre, and falls to 0 at twice that. So away from the
    calibration the result is the linear value.
    """

    share: float
    value_scale: float
    inputs: tuple[Projection, ...]
    trend: Projection
    centres: tuple[tuple[float, ...], ...]
    weights: tuple[float, ...]
    reach: float

    def __post_init__(self) -> None:
        require(0 < self.share <= 1 and self.reach > 0, "share must be in (0, 1] and reach above 0")
        require(len(self.inputs) <= MAX_INPUTS, f"a head has at most {MAX_INPUTS} inputs")
        require(
            0 < len(self.centres) == len(self.weights) <= MAX_CENTRES,
            f"a head has 1 to {MAX_CENTRES} centres, each with one weight",
        )
        require(
            {len(centre) for centre in self.centres} == {1 + len(self.inputs)},
            "each centre needs the linear value, and one value for each input",
        )

    def corrected(self, slope: float, offset: float) -> Self:
        """The head that gives slope * result + offset, once the linear value is corrected so."""
        value_scale = self.value_scale / slope
        return replace(
            self,
            value_scale=value_scale,
            trend=self.trend.scaled(slope, offset),
            centres=tuple((value + offset * value_scale, *rest) for value, *rest in self.centres),
            weights=floats(slope * weight for weight in self.weights),
        )

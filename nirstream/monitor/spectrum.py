"""A spectrum on its way to being judged: as decoded, and as scored."""

from math import nan
from typing import TYPE_CHECKING, Literal, TypeAlias

from msgspec import Struct
from numpy import float32
from numpy.typing import NDArray

from nirstream.model.arrays import Floats
from nirstream.model.quantity import Quantity

if TYPE_CHECKING:
    from nirstream.model.model import Model

Belt: TypeAlias = Literal["loaded", "empty"]


class Spectrum(Struct, frozen=True, gc=False):
    """`values` is None where `fault` says why, or if only a `dark` or `white` reference came.

    Text that the message lacks is empty, but an empty `batch` ends one. `waited_s` is the longest
    that it can have been at the broker: infinite where that is unknown. `others` counts what came
    on its topic just before and was not the line's to score. It is the mean of so many `scans`.
    A scan that names a `standard` is of that, and not of the product. `held_s` is how long its
    sender kept it back.
    """

    values: Floats | None
    id: str = ""
    time: float | None = None
    seq: int | None = None
    sample_id: str = ""
    product: str = ""
    belt: Belt | None = None
    axis: Floats | None = None
    fault: str = ""
    waited_s: float = 0.0
    axis_unit: str = ""
    batch: str | None = None
    probe: str = ""
    dark: Floats | None = None
    white: Floats | None = None
    saturated: bool = False
    others: int = 0
    scans: int = 1
    quantity: Quantity | None = None
    standard: str = ""
    held_s: float = 0.0


class ScoredSpectrum(Struct, frozen=True, gc=False):
    """With a `fault` it has no `values`, and perhaps no model or absorbance.

    `values`, `widening` and `unsure` are by analyte, as in `Scores`. `unlisted` is the name of a
    product that is scored as the line's default one. A standard has no product or `values`, and
    its `spectrum` has become absorbance that states its axis.
    """

    spectrum: Spectrum
    product: str
    fault: str
    model: "Model | None" = None
    absorbance: NDArray[float32] | None = None
    values: list[float] = []
    widening: list[float] = []
    unsure: list[bool] = []
    level: float = nan
    t2: float = nan
    q: float = nan
    outlier: bool = False
    unlisted: str = ""

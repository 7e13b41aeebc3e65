"""A spectrum on its way to being judged: as decoded, and as scored."""

from math import nan
from typing import TYPE_CHECKING, Literal, TypeAlias

from msgspec import Struct
from numpy import float32
from numpy.typing import NDArray

from nirstream.model.arrays import Floats

if TYPE_CHECKING:
    from nirstream.model.model import Model

Belt: TypeAlias = Literal["loaded", "empty"]


class Spectrum(Struct, frozen=True, gc=False):
    """`values` is None where `fault` says why. Text that the message lacks is empty.

    `waited_s` is the longest that it can have been at the broker: infinite where that is unknown.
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


class ScoredSpectrum(Struct, frozen=True, gc=False):
    """With a `fault` it has no `values`, and perhaps no model or absorbance.

    `values`, `widening` and `unsure` are by analyte, as in `Scores`.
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

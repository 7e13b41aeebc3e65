"""A spectrum on its way through: as decoded, as scored, and as judged."""

from datetime import UTC, datetime
from typing import TYPE_CHECKING, Literal, NamedTuple, TypeAlias, get_args

from msgspec import Struct
from numpy import float32
from numpy.typing import NDArray

from nirstream.model.arrays import Floats
from nirstream.monitor.health import HealthStatus

if TYPE_CHECKING:
    from nirstream.model.model import Model

Status: TypeAlias = Literal["ok", "outlier", "no_product", "rejected"]
BeltState: TypeAlias = Literal["measuring", "empty", "changeover", "maintenance"]
Belt: TypeAlias = Literal["loaded", "empty"]
RESULT_STATUSES: tuple[Status, ...] = get_args(Status)
BELT_STATES: tuple[BeltState, ...] = get_args(BeltState)


class Now(NamedTuple):
    """Epoch seconds. `steady` starts as `wall` does but ignores its steps, and so times delays."""

    wall: float
    steady: float


def clock_text(time: float) -> str:
    return f"{datetime.fromtimestamp(time, UTC):%Y-%m-%d %H:%M} UTC"


def duration_text(seconds: float) -> str:
    for unit, size in (("days", 86400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * size:
            return f"{seconds / size:.0f} {unit}"
    return f"{seconds:.0f} s"


class Spectrum(Struct, frozen=True, gc=False):
    """`values` is None where `fault` says why. Text that the message lacks is empty."""

    values: Floats | None
    id: str = ""
    time: float | None = None
    seq: int | None = None
    sample_id: str = ""
    product: str = ""
    belt: Belt | None = None
    axis: Floats | None = None
    fault: str = ""


class Reading(Struct, frozen=True, gc=False):
    """A scored spectrum. With a `fault` it has no `values`, and perhaps no model or absorbance.

    `waited_s` is the longest that it can have been at the broker: infinite where that is unknown.
    """

    spectrum: Spectrum
    waited_s: float
    product: str
    fault: str
    model: "Model | None" = None
    absorbance: NDArray[float32] | None = None
    values: list[float] = []
    level: float = float("nan")
    t2: float = float("nan")
    q: float = float("nan")
    outlier: bool = False


class Result(Struct, frozen=True, gc=False):
    """What is stored and published. `timed` says that a lab value may pair by `time`.

    `distrust_from` is the serial of the first earlier result whose time this one proves wrong.
    """

    reading: Reading
    time: float
    timed: bool
    live: bool
    status: Status
    reason: str
    state: BeltState
    health: HealthStatus
    values: dict[str, float]
    out_of_range: list[str]
    distrust_from: int | None

"""What the monitor decides about a spectrum. It is stored, and every output shows it."""

from typing import Literal, Self, TypeAlias, get_args

from msgspec import Struct
from msgspec.structs import replace

from nirstream.monitor.health import RANK, Health, HealthStatus, doubtful
from nirstream.monitor.spectrum import ScoredSpectrum

ResultStatus: TypeAlias = Literal[
    "ok", "outlier", "no_product", "rejected", "collected", "standard"
]
BeltState: TypeAlias = Literal["measuring", "empty", "changeover", "maintenance", "checking"]
RESULT_STATUSES: tuple[ResultStatus, ...] = get_args(ResultStatus)
BELT_STATES: tuple[BeltState, ...] = get_args(BeltState)

BACKLOG = doubtful("These spectra are a backlog, not live.")


class Verdict(Struct, frozen=True, gc=False):
    """One analyte's number, half the width of its 95% interval, and how far to trust it.

    An `indicative` analyte stays out of its result's health. `unfamiliar` says that the spectrum
    lies outside what this analyte's calibration knows.
    """

    value: float
    interval: float
    health: HealthStatus
    reason: str = ""
    indicative: bool = False
    unfamiliar: bool = False
    out_of_range: bool = False

    def at_best(self, ceiling: Health) -> Self:
        """The only way in which a verdict changes: for the worse."""
        if RANK[ceiling.status] <= RANK[self.health]:
            return self
        return replace(self, health=ceiling.status, reason=ceiling.reason)


class Result(Struct, frozen=True, gc=False, kw_only=True):
    """`verdicts` is by analyte, and empty unless the status is `ok` or `outlier`.

    `health` is the worst of them. `reason` says why a spectrum was rejected. `timed` says that a
    lab value may pair by `time`, and `product_sure` that it may pair at all. `distrust_from` is
    the serial of the first earlier result whose time this one proves wrong.
    """

    serial: int
    line: str
    id: str
    time: float
    received: float
    timed: bool
    live: bool
    product_sure: bool
    status: ResultStatus
    reason: str
    state: BeltState
    batch: str
    health: HealthStatus
    verdicts: dict[str, Verdict]
    scored: ScoredSpectrum
    distrust_from: int | None

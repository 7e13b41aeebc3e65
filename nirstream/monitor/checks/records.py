"""What a check found, as it is stored and shown."""

from collections.abc import Iterable
from typing import Literal, Protocol, TypeAlias, get_args

from msgspec import Struct

from nirstream.model.arrays import Floats

# From best to worst. `baseline` has passed too, and became part of the baseline. `suspect` is
# beyond the limit, but not so far that one check proves it. A `void` check shows nothing.
CheckOutcome: TypeAlias = Literal["baseline", "passed", "suspect", "void", "failed"]
OUTCOMES: tuple[CheckOutcome, ...] = get_args(CheckOutcome)


class CheckRecord(Struct, frozen=True):
    """One check, for one analyte of one product. The records of a check share its `time`.

    `move` is by how much predictions read higher than at the baseline, and matters beyond
    +- `limit`. A check that is void, or that no model could judge, has one record: with a `reason`,
    and with no analyte or figures. On any other, a `reason` says why its move may mislead.
    """

    time: float
    standard: str
    scans: int
    outcome: CheckOutcome
    reason: str = ""
    product: str = ""
    analyte: str = ""
    unit: str = ""
    move: float | None = None
    limit: float | None = None
    sigma: float | None = None


class StandardStatus(Struct, frozen=True):
    """`outcome` is the worst of the `moves` and the last attempt. `reason` asks for a check now.

    `moves` are those of the latest check that counted, at `checked`, for the models now active.
    """

    name: str
    outcome: CheckOutcome
    reason: str
    checked: float
    due: float
    overdue: bool
    baseline_time: float
    baseline_checks: int
    moves: list[CheckRecord]


class PastChecks(Protocol):
    """What the monitor asks of the store."""

    def add(self, records: Iterable[CheckRecord]) -> None: ...

    def hold(self, name: str, array: Floats) -> None: ...

    def held(self, name: str) -> Floats:
        """Empty if there is none."""

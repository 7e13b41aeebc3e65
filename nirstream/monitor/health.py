"""Whether a number can be trusted, in the terms of NAMUR NE 107."""

from collections.abc import Iterable
from typing import Literal, NamedTuple, TypeAlias, get_args

# From best to worst.
HealthStatus: TypeAlias = Literal[
    "good", "maintenance_required", "out_of_specification", "function_check", "failure"
]
STATUSES: tuple[HealthStatus, ...] = get_args(HealthStatus)
RANK = {status: rank for rank, status in enumerate(STATUSES)}

# A plant acts on a number under these alone.
USABLE = frozenset(STATUSES[:2])


class Health(NamedTuple):
    status: HealthStatus
    reason: str = ""

    @property
    def usable(self) -> bool:
        return self.status in USABLE


GOOD = Health("good")


def doubtful(reason: str) -> Health:
    return Health("out_of_specification", reason)


def worst(healths: Iterable[Health]) -> Health:
    """Of several that are equally bad, the first."""
    found = GOOD
    for health in healths:
        if RANK[health.status] > RANK[found.status]:
            found = health
    return found

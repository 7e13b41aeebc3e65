"""Whether a number can be trusted, in the terms of NAMUR NE 107."""

from typing import Literal, NamedTuple, TypeAlias, get_args

# From best to worst. Only under the first two is the number valid.
HealthStatus: TypeAlias = Literal[
    "good", "maintenance_required", "out_of_specification", "function_check", "failure"
]
STATUSES: tuple[HealthStatus, ...] = get_args(HealthStatus)
RANK = {status: rank for rank, status in enumerate(STATUSES)}


class Health(NamedTuple):
    status: HealthStatus
    reason: str = ""


def at_best(status: HealthStatus, ceiling: HealthStatus) -> HealthStatus:
    return status if RANK[status] > RANK[ceiling] else ceiling

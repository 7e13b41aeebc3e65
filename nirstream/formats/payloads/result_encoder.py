"""A result as it is published."""

from collections.abc import Mapping
from datetime import UTC, datetime

import msgspec

from nirstream.monitor.health import HealthStatus, at_best
from nirstream.monitor.records import BeltState, Result, Status


class ResultPayload(msgspec.Struct, omit_defaults=True, gc=False):
    id: str
    time: datetime
    status: Status
    health: HealthStatus
    live: bool
    state: BeltState
    model: str = ""
    product: str = ""
    sample_id: str = ""
    seq: int | None = None
    reason: str = ""
    values: dict[str, float] = {}
    intervals: dict[str, tuple[float, float]] = {}
    out_of_range: list[str] = []
    t2: float | None = None
    q: float | None = None
    time_trusted: bool = True


_encode = msgspec.json.Encoder().encode


def encode_result(result: Result, id: str, intervals: Mapping[str, float]) -> bytes:
    """`intervals` holds each analyte's half width."""
    reading, values = result.reading, result.values
    screened = bool(values) and reading.t2 >= 0
    return _encode(
        ResultPayload(
            id,
            datetime.fromtimestamp(result.time, UTC),
            result.status,
            result.health,
            result.live,
            result.state,
            reading.model.id if reading.model else "",
            reading.product,
            reading.spectrum.sample_id,
            reading.spectrum.seq,
            result.reason,
            values,
            {name: (v - intervals[name], v + intervals[name]) for name, v in values.items()},
            result.out_of_range,
            reading.t2 if screened else None,
            reading.q if screened else None,
            result.timed,
        )
    )


def as_backlog(payload: bytes) -> bytes:
    """A result that was live when it was scored, but could not be published in time."""
    result = msgspec.json.decode(payload, type=ResultPayload)
    result.live, result.health = False, at_best(result.health, "out_of_specification")
    return _encode(result)

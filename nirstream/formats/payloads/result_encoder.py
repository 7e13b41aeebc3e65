"""A result as it is published."""

from datetime import UTC, datetime

import msgspec

from nirstream.monitor.health import Health, HealthStatus, worst
from nirstream.monitor.result import BACKLOG, BeltState, Result, ResultStatus


class ResultPayload(msgspec.Struct, omit_defaults=True, gc=False):
    id: str
    time: datetime
    status: ResultStatus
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
    analyte_health: dict[str, HealthStatus] = {}
    analyte_reasons: dict[str, str] = {}
    indicative: list[str] = []
    out_of_range: list[str] = []
    t2: float | None = None
    q: float | None = None
    time_trusted: bool = True
    batch: str = ""
    scans: int = 1
    scored_as: str = ""
    standard: str = ""


_encode = msgspec.json.Encoder().encode


def encode_result(result: Result) -> bytes:
    scored = result.scored
    screened = bool(result.verdicts) and scored.t2 >= 0
    payload = ResultPayload(
        id=result.id,
        time=datetime.fromtimestamp(result.time, UTC),
        status=result.status,
        health=result.health,
        live=result.live,
        state=result.state,
        model=scored.model.id if scored.model and scored.model.analytes else "",
        product=scored.unlisted or scored.product,
        sample_id=scored.spectrum.sample_id,
        seq=scored.spectrum.seq,
        reason=result.reason,
        t2=scored.t2 if screened else None,
        q=scored.q if screened else None,
        time_trusted=result.timed,
        batch=result.batch,
        standard=scored.spectrum.standard,
        scans=scored.spectrum.scans,
        scored_as=scored.product if scored.unlisted else "",
    )
    for name, verdict in result.verdicts.items():
        payload.values[name] = verdict.value
        payload.intervals[name] = verdict.value - verdict.interval, verdict.value + verdict.interval
        payload.analyte_health[name] = verdict.health
        if verdict.reason:
            payload.analyte_reasons[name] = verdict.reason
        if verdict.indicative:
            payload.indicative.append(name)
        if verdict.out_of_range:
            payload.out_of_range.append(name)
    return _encode(payload)


def as_backlog(content: bytes) -> bytes:
    """A result that was live when it was scored, but could not be published in time."""
    payload = msgspec.json.decode(content, type=ResultPayload)
    for name in payload.values:
        own = payload.analyte_health.get(name, payload.health)
        health = worst([Health(own, payload.analyte_reasons.get(name, "")), BACKLOG])
        payload.analyte_health[name], payload.analyte_reasons[name] = health
    payload.live, payload.health = False, worst([Health(payload.health), BACKLOG]).status
    return _encode(payload)

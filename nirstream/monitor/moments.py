"""The time as the monitor is told it, and times in words."""

from datetime import UTC, datetime
from typing import NamedTuple


class Now(NamedTuple):
    """Epoch seconds. `steady` starts as `wall` does but ignores its steps, and so times delays."""

    wall: float
    steady: float


def clock_text(time: float, *, seconds: bool = False) -> str:
    form = "%Y-%m-%d %H:%M:%S UTC" if seconds else "%Y-%m-%d %H:%M UTC"
    return datetime.fromtimestamp(time, UTC).strftime(form)


def duration_text(seconds: float) -> str:
    for unit, size in (("days", 86400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * size:
            return f"{seconds / size:.0f} {unit}"
    return f"{seconds:.0f} s"

"""A plan of shifts that follow each other round the clock, in local time."""

from collections.abc import Mapping
from datetime import datetime, time, timedelta, tzinfo
from typing import NamedTuple


class Shift(NamedTuple):
    """`name` begins with the date on which it starts."""

    name: str
    start: float
    end: float


def shift_at(moment: float, starts: Mapping[str, time], zone: tzinfo) -> Shift:
    """A shift in which the clocks change is an hour longer or shorter."""
    today = datetime.fromtimestamp(moment, zone).date()
    planned = sorted(
        (datetime.combine(day, start, zone).timestamp(), f"{day} {name}")
        for day in (today + timedelta(days) for days in range(-2, 3))
        for name, start in starts.items()
    )
    start, name = max(each for each in planned if each[0] <= moment)
    return Shift(name, start, min(later for later, _ in planned if later > moment))

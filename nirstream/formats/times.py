"""Times in messages: RFC 3339 or a count since 1970, to epoch seconds and back."""

import re
from collections.abc import Callable
from datetime import UTC, datetime, timedelta, tzinfo
from typing import TypeAlias

from nirstream.errors import InputError
from nirstream.monitor.commands import EARLIEST, LATEST

# Chooses between the two instants of a local time in the hour that daylight saving repeats.
Chooser: TypeAlias = Callable[[float, float], float | None]


def parse_time(
    value: object, zone: tzinfo | None = None, per_second: float = 1, choose: Chooser | None = None
) -> float:
    """A number counts in units of 1 / `per_second` seconds. Text without an offset is in `zone`."""
    if isinstance(value, str):
        try:
            if not 16 <= len(value) <= 40:
                raise ValueError
            moment = datetime.fromisoformat(value.upper())
        except ValueError:
            raise InputError(
                f"the time {value[:40]!r} is not of the form 2027-01-02T08:00:00Z"
            ) from None
        seconds = localise(moment, zone, choose).timestamp()
    elif isinstance(value, int | float) and not isinstance(value, bool):
        seconds = value / per_second if abs(value) < 1e30 else 0
    else:
        raise InputError("the time must be RFC 3339 text or a number")
    if not EARLIEST <= seconds < LATEST:
        hint = "" if isinstance(value, str) else "; is time_unit right?"
        raise InputError(f"the time {value!r:.40} lies outside the years 2000 to 2099{hint}")
    return seconds


def parse_day(value: object, zone: tzinfo | None) -> tuple[float, float] | None:
    """For a date alone: its local midnight and its length in seconds."""
    if not (isinstance(value, str) and re.fullmatch(r"20\d\d-\d\d-\d\d", value, re.ASCII)):
        return None
    start = parse_time(f"{value}T00:00", zone)
    following = datetime.fromtimestamp(start, zone) + timedelta(days=1)
    return start, following.timestamp() - start


def localise(moment: datetime, zone: tzinfo | None, choose: Chooser | None = None) -> datetime:
    """A time without an offset is in `zone`, unless daylight saving repeats or skips it."""
    if moment.tzinfo:
        return moment
    if zone is None:
        raise InputError(f"the time {moment} has no offset from UTC, and no time_zone is set")
    early, late = moment.replace(tzinfo=zone), moment.replace(tzinfo=zone, fold=1)
    if early.timestamp() < late.timestamp():
        if choose and (chosen := choose(early.timestamp(), late.timestamp())):
            return early if chosen == early.timestamp() else late
        raise InputError(
            f"{moment} came twice in {zone}, as the clocks went back. "
            f"Write {early.isoformat(' ')} for the first or {late.isoformat(' ')} for the second"
        )
    if early.timestamp() > late.timestamp():
        raise InputError(f"{moment} does not exist in {zone}: the clocks went forward over it")
    return early


def format_time(seconds: float) -> str:
    text = datetime.fromtimestamp(seconds, UTC).isoformat(timespec="milliseconds")
    return text.replace("+00:00", "Z")

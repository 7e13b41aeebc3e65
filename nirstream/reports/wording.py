"""Shares, times in a report's one zone, and stored texts made to agree with it."""

import re
from datetime import UTC, datetime, tzinfo

from nirstream.model.figures import figure

# As `clock_text` and the format `g` write them. In quotes they are part of a name.
_STORED = re.compile(
    r"""(?<!\w)(?P<quote>['"]).*?(?P=quote)
    |(?P<time>\b2\d{3}-\d\d-\d\d\ \d\d:\d\d(?P<seconds>:\d\d)?)\ UTC\b
    |(?<![\w./])(?P<power>\d(\.\d+)?e[+-]\d\d)\b""",
    re.VERBOSE | re.ASCII,
)


def when(time: float, zone: tzinfo = UTC, *, seconds: bool = False) -> str:
    """With the zone's abbreviation, which tells the two halves of a repeated hour apart."""
    form = "%Y-%m-%d %H:%M:%S %Z" if seconds else "%Y-%m-%d %H:%M %Z"
    return datetime.fromtimestamp(time, zone).strftime(form)


def reworded(text: str, zone: tzinfo = UTC) -> str:
    """A text that nirstream stored, with its times in the zone, and 4.272e+04 as 42720."""

    def reword(found: re.Match[str]) -> str:
        if found["power"]:
            return figure(float(found["power"]), 6)
        try:
            moment = datetime.fromisoformat(f"{found['time']}Z")
        except ValueError:
            return found[0]
        return when(moment.timestamp(), zone, seconds=bool(found["seconds"]))

    return _STORED.sub(reword, text)


def share(part: int, whole: int) -> str:
    """In percent. Only none and all are rounded to 0 and 100."""
    if part in (0, whole):
        return "100%" if part else "0%"
    if not 0.001 <= part / whole <= 0.999:
        return "<0.1%" if part < whole / 2 else ">99.9%"
    return f"{part / whole:.1%}"

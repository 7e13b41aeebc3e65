"""Time zones in a header or after a time: UTC, +01:00, Europe/Berlin or CET."""

import re
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from functools import lru_cache
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from nirstream.errors import InputError
from nirstream.formats.times import localise

# Abbreviations with one meaning, and a zone that uses each. CST, IST or BST have several.
_HOMES = {
    abbreviation: zone
    for zone, abbreviations in {
        "Europe/Lisbon": "WET WEST",
        "Europe/Berlin": "CET CEST",
        "Europe/Athens": "EET EEST",
        "Europe/Moscow": "MSK",
        "Africa/Johannesburg": "SAST",
        "America/New_York": "EST EDT",
        "America/Denver": "MDT",
        "America/Los_Angeles": "PDT",
        "Asia/Hong_Kong": "HKT",
        "Asia/Seoul": "KST",
        "Asia/Tokyo": "JST",
        "Australia/Perth": "AWST",
        "Australia/Sydney": "AEST AEDT",
        "Pacific/Auckland": "NZST NZDT",
    }.items()
    for abbreviation in abbreviations.split()
}
_GERMAN = {"MEZ": "CET", "MESZ": "CEST"}

_OFFSET = r"(?:utc|gmt)? ?([-+])(\d\d?)(?::?([0-5]\d))?"
_PLACE = r"(?:africa|america|asia|atlantic|australia|europe|indian|pacific|etc|us)/[\w/+-]+"
_LOCAL = r"local(?:[ _]time)?|lokal|ortszeit|uhr|lt"
_ABBREVIATIONS = "|".join([*_HOMES, *_GERMAN, "[cmpi]st", "cdt", "bst"])
_KNOWN = f"(?!(?-i:[Ee]st))(?:{_ABBREVIATIONS})"  # in small letters, est is an estimate
_NAME = rf"{_PLACE}|(?=utc|gmt){_OFFSET}|utc|gmt|{_LOCAL}|{_KNOWN}(?:/{_KNOWN})?"
_IN_HEADER = re.compile(
    rf"(?:(?<![a-z])|(?-i:(?<=[a-z])(?=[A-Z])))(?:in )?(?P<name>{_NAME})(?![a-z])"
    rf"|(?<=[(\[])(?P<bracketed>{_OFFSET}|z|(?-i:[A-Z]{{1,3}}T))(?=[)\]])",
    re.IGNORECASE,
)
_AFTER_TIME = re.compile(
    rf"(.*\d[:.h]\d\d(?: ?[ap]m)?) ?[(\[]?({_NAME}|[a-z]{{1,4}}t)[)\]]?", re.IGNORECASE
)


def split_header_zone(header: str) -> tuple[str, str]:
    """`sampled_utc` gives `sampled_` and `utc`."""
    if not (match := _IN_HEADER.search(header)):
        return header, ""
    return header[: match.start()] + header[match.end() :], match["name"] or match["bracketed"]


def split_time_zone(text: str) -> tuple[str, str]:
    """`08:15 CET` gives `08:15` and `CET`. A bare offset stays with its time."""
    match = _AFTER_TIME.fullmatch(text)
    return (match[1], match[2]) if match else (text, "")


def zone_named(name: str) -> tzinfo:
    try:
        return ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise InputError(f"{name!r} is not a time zone, such as Europe/Berlin") from None


def in_zone(moment: datetime, name: str, local: tzinfo | None) -> datetime:
    """A time in the zone `name`, else in the line's. An offset of its own comes before both."""
    if moment.tzinfo or not name:
        return localise(moment, local)
    if stated := _stated_zone(name, local):
        return localise(moment, stated)
    abbreviations = [_GERMAN.get(part, part) for part in name.upper().split("/")]
    home = _HOMES.get(abbreviations[0])
    for zone in filter(None, (local, zone_named(home) if home else None)):
        readings = [moment.replace(tzinfo=zone, fold=fold) for fold in (0, 1)]
        fitting = [reading for reading in readings if reading.tzname() in abbreviations]
        if fitting:
            # The abbreviation settles the hour that comes twice.
            return fitting[0] if len(fitting) == 1 else localise(moment, zone)
    if home:
        raise InputError(
            f"{name} is not in force on {moment:%Y-%m-%d}, so the time could be an hour out. "
            f"Write an offset such as +01:00 in its place, or a zone such as {home}"
        )
    raise InputError(
        f"{name} could be several zones, and is not the line's. Write an offset such as +01:00 "
        "in its place, or a zone such as Europe/Berlin"
    )


@lru_cache(maxsize=64)
def _stated_zone(name: str, local: tzinfo | None) -> tzinfo | None:
    """None for an abbreviation, whose meaning depends on the date."""
    if name.upper() in ("UTC", "GMT", "Z"):
        return UTC
    if re.fullmatch(_LOCAL, name, re.IGNORECASE):
        return local
    if (offset := re.fullmatch(_OFFSET, name, re.IGNORECASE)) and int(offset[2]) <= 14:
        size = timedelta(hours=int(offset[2]), minutes=int(offset[3] or 0))
        return timezone(-size if offset[1] == "-" else size)
    if re.fullmatch(_PLACE, name, re.IGNORECASE):
        return zone_named(name.title() if name.isupper() or name.islower() else name)
    return None

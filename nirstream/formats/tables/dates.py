"""Dates and times as labs and spreadsheets write them. What could be read two ways is refused."""

import re
from collections.abc import Iterable
from datetime import UTC, date, datetime, time, timedelta
from typing import Literal, TypeAlias

from nirstream.errors import InputError
from nirstream.formats.tables.numbers import read_number

DateOrder: TypeAlias = Literal["dmy", "mdy", "ymd"]

# In English, German, French, Spanish, Italian, Portuguese and Dutch.
_MONTHS = [
    "january januari jänner janvier enero gennaio janeiro",
    "february februari février febrero febbraio fevereiro",
    "march märz mrz mars marzo março maart mrt",
    "april avril abril aprile",
    "mayo maio maggio mei",
    "june junio juin giugno junho",
    "july julio juillet luglio julho",
    "augustus août agosto",
    "september septembre septiembre settembre setembro",
    "october oktober octobre octubre ottobre outubro",
    "november novembre noviembre novembro",
    "december dezember décembre diciembre dicembre dezembro",
]
_MONTH = "[a-zäçéû]{3,10}"
_DATE = re.compile(
    rf"(\d{{1,4}}|{_MONTH})([-/., ]+)(\d\d?|{_MONTH})[-/., ]+(\d{{1,4}})(?:[t ,_]+(.+))?"
)
_COMPACT = re.compile(r"(20\d{6})(?:[t _]?(\d{4}(?:\d\d)?z?))?")
_CLOCK = re.compile(
    r"(\d{1,2})[:.h](\d\d)(?:[:.](\d\d)([.,]\d+)?)? ?([ap]m)? ?(z|utc|[-+]\d\d(?::?\d\d)?)?"
)
_YEARS = range(2000, 2100)

# A spreadsheet counts days from here, and no year of ours can be both that and epoch seconds.
_DAY_ZERO = datetime.fromisoformat("1899-12-30")
_LAST_SERIAL = 100_000


def shown_order(cells: Iterable[str]) -> DateOrder | None:
    """The order that a column's dates settle between them, by a day above 12."""
    orders: set[DateOrder] = set()
    for cell in cells:
        match = _DATE.fullmatch(cell.lower())
        if match and len(match[4]) == 4 and match[1].isdigit() and match[3].isdigit():
            if int(match[1]) > 12:
                orders.add("dmy")
            if int(match[3]) > 12:
                orders.add("mdy")
    return orders.pop() if len(orders) == 1 else None


def read_moment(text: str, order: DateOrder | None) -> tuple[date, time | None]:
    """A date, with its time of day if it has one. Also a spreadsheet serial or epoch seconds."""
    try:
        day, clock = _read_moment(" ".join(text.lower().split()), order)
    except InputError as error:
        raise InputError(f"{text[:40]!r} {error}") from None
    except (ValueError, OverflowError, OSError):
        raise InputError(f"{text[:40]!r} is not a date. Write it as 2027-01-31 14:30") from None
    if day.year not in _YEARS:
        raise InputError(f"{text[:40]!r} is not a date from {_YEARS[0]} to {_YEARS[-1]}")
    return day, clock


def read_clock(text: str) -> time:
    """A time of day, with an offset if it has one. 0.5 is noon, as a spreadsheet has it."""
    try:
        if re.fullmatch(r"0([.,](\d|\d{3,}))?", text):
            return _serial(float(text.replace(",", "."))).time()
        if not re.match(r"0[.,]\d\d$", text):
            return _read_clock(" ".join(text.lower().split()))
    except ValueError:
        pass
    raise InputError(f"{text[:40]!r} is not a time of day. Write it as 14:30")


def _read_moment(text: str, order: DateOrder | None) -> tuple[date, time | None]:
    # Ten digits are epoch seconds, and never match.
    if compact := _COMPACT.fullmatch(text):
        day, clock = compact.groups()
        return date.fromisoformat(day), time.fromisoformat(clock.upper()) if clock else None
    if number := read_number(text):
        value = number[0]
        if value > _LAST_SERIAL:
            moment = datetime.fromtimestamp(value, UTC)
            return moment.date(), moment.timetz()
        return _serial(value).date(), _serial(value).time() if value % 1 else None
    if not (match := _DATE.fullmatch(text)):
        raise ValueError(text)
    first, mark, second, third, clock = match.groups()
    return _read_date(first, second, third, mark, order), _read_clock(clock) if clock else None


def _read_date(first: str, second: str, third: str, mark: str, order: DateOrder | None) -> date:
    if first.isalpha():
        order = "mdy"
    elif len(first) == 4:
        order = "ymd"
    elif second.isalpha():
        order = "ymd" if order == "ymd" and len(third) < 4 else "dmy"
    elif order is None:
        if len(third) < 4:
            raise InputError("has a two-digit year. Give --date-order dmy or mdy")
        # Nobody writes the month first with dots.
        if mark != "." and int(first) != int(second):
            raise InputError("could have its day or its month first. Give --date-order dmy or mdy")
        order = "dmy"
    parts = dict(zip(order, (first, second, third), strict=True))
    return date(
        int(parts["y"]) + 2000 * (len(parts["y"]) == 2), _month(parts["m"]), int(parts["d"])
    )


def _month(text: str) -> int:
    if text.isdigit():
        return int(text)
    [month] = (n for n, names in enumerate(_MONTHS, 1) if f" {text}" in f" {names}")
    return month


def _read_clock(text: str) -> time:
    if not (match := _CLOCK.fullmatch(text)):
        raise ValueError(text)
    hour, minute, second, fraction, half, offset = match.groups("")
    if half:
        if not 1 <= int(hour) <= 12:
            raise ValueError(text)
        hour = str(int(hour) % 12 + 12 * (half == "pm"))
    offset = "Z" if offset in ("z", "utc") else offset
    return time.fromisoformat(f"{hour:0>2}:{minute}:{second or '00'}{fraction}{offset}")


def _serial(days: float) -> datetime:
    return _DAY_ZERO + timedelta(seconds=round(days * 86400))

"""Which columns say when a sample was taken."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from nirstream.errors import InputError
from nirstream.formats.lab import vocabulary as words
from nirstream.formats.lab.vocabulary import word_key
from nirstream.formats.lab.zones import split_header_zone, split_time_zone
from nirstream.formats.tables.record import Table, some

_CLOCK_ONLY = re.compile(
    r"\d{1,2}[:.h]\d\d(:\d\d([.,]\d+)?|\.\d\d)?( ?[ap]m)?( ?(z|[-+][\d:]+))?|0([.,]\d+)?", re.I
)
_ANY_TIME = re.compile(r".*\d[:h]\d\d.*|\d+[-/. ]+\w+[-/. ]+\d+.*|\d{5,10}([.,]\d+)?|0[.,]\d+")


class TimeColumns(NamedTuple):
    """`date` holds the time of day too, unless there is a `clock`."""

    date: str | None = None
    clock: str | None = None


def find_time_columns(
    table: Table,
    date_column: str | None = None,
    time_column: str | None = None,
    end_column: str | None = None,
) -> tuple[TimeColumns, TimeColumns]:
    """Those of the sampling time and, for composite samples, those of its end."""
    given = [table.header(name) for name in (date_column, time_column) if name]
    given_end = [table.header(end_column)] if end_column else []
    sampled, general = _usual(table, words.SAMPLED), _usual(table, words.WHEN)
    starts, ends = _timed(table, words.SAMPLING_START), _timed(table, words.SAMPLING_END)
    bare_starts, bare_ends = _timed(table, words.START), _timed(table, words.END)
    # Beside a sampling time, a bare start and end are likelier those of the analysis.
    day_only = not any(":" in _first(table, header) for header in sampled)
    shift = day_only and all(_holds_clocks(table, header) for header in bare_starts)
    composite = bool(set(given) & set(bare_starts)) or (not time_column and (shift or not sampled))
    if (composite and bare_starts and bare_ends) or given_end:
        starts, ends = starts or bare_starts, ends or bare_ends

    if date_column and time_column:
        start = TimeColumns(*given)
    else:
        tiers = [given, starts, sampled, general] if ends or given_end else [given, sampled]
        tiers = [[h for h in tier if h not in given_end] for tier in (*tiers, general, starts)]
        start = _best(table, tiers, "when the sample was taken", "--time-column")
    end = _best(table, [given_end, ends], "when its sampling ended", "--end-column")
    if start.clock and not start.date:
        raise InputError(
            f"{table.source}: column {start.clock} has times but no dates. "
            "Name theirs: --date-column"
        )
    if any(end) and not start.date:
        raise InputError(
            f"{table.source}: column {end.date or end.clock} has ends but no starts. "
            "Name theirs: --time-column"
        )
    return start, end


def unused_periods(table: Table, columns: tuple[TimeColumns, TimeColumns]) -> list[str]:
    """Columns such as `Start` and `End` that were not taken for a composite sample's."""
    edges = words.START, words.END
    found = [] if any(columns[1]) else [header for edge in edges for header in _timed(table, edge)]
    return [header for header in found if header not in columns[0]]


def _usual(table: Table, pattern: re.Pattern[str]) -> list[str]:
    def key(header: str) -> str:
        """`UTC` or `Local time` is all zone."""
        name, zone = split_header_zone(header)
        return word_key(name) or ("time" if zone and _holds_times(table, header) else "")

    return [h for h, cells in table.columns.items() if pattern.fullmatch(key(h)) and any(cells)]


def _timed(table: Table, pattern: re.Pattern[str]) -> list[str]:
    """`From` and `To` may as well hold tanks."""
    return [h for h in _usual(table, pattern) if _holds_times(table, h)]


def _best(table: Table, tiers: Sequence[list[str]], meaning: str, option: str) -> TimeColumns:
    """The dates of the first tier that has any, and likewise the times of day."""
    clocks = {h for tier in tiers for h in tier if _holds_clocks(table, h)}
    found = []
    for is_clock in (False, True):
        kinds = ([h for h in tier if (h in clocks) == is_clock] for tier in tiers)
        best = next(filter(None, kinds), [])
        if len(best) > 1:
            raise InputError(
                f"{table.source}: the columns {some(best)} could each say {meaning}. "
                f"Name one: {option}"
            )
        found.append(best[0] if best else None)
    return TimeColumns(*found)


def _holds_times(table: Table, header: str) -> bool:
    return bool(_ANY_TIME.fullmatch(_first(table, header)))


def _holds_clocks(table: Table, header: str) -> bool:
    return bool(_CLOCK_ONLY.fullmatch(_first(table, header)))


def _first(table: Table, header: str) -> str:
    """The first cell with a digit, less its zone."""
    cells = (cell for cell in table.columns[header] if any(map(str.isdigit, cell)))
    return split_time_zone(next(cells, ""))[0]

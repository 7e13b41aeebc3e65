"""Each minute's and each hour's `ok` predictions in a few figures, which are kept for good."""

import sqlite3
from collections import Counter, defaultdict
from itertools import chain

from nirstream.store.pauses import add_pauses_of_results
from nirstream.store.results import Judged, last_serial, measured
from nirstream.store.rows import PAGE
from nirstream.store.settings import save_setting, setting

# The table, and its column of times, by the seconds that one row covers.
UNITS = {60: ("summaries", "minute"), 3600: ("hours", "hour")}


def summarised_upto(db: sqlite3.Connection) -> int:
    """The serial of the last result that the summaries hold."""
    return int(setting(db, "summarised") or 0)


def summarise(db: sqlite3.Connection) -> bool:
    """Adds a step of new results. True if more are waiting."""
    done, last = summarised_upto(db), last_serial(db)
    if done == last:
        return False
    upto = min(last, done + PAGE)
    span = range(done + 1, upto + 1)
    groups: dict[tuple[str, float, str], list[Judged]] = defaultdict(list)
    for result in measured(db, span):
        groups[result.line, result.moment // 60 * 60, result.product].append(result)
    for key, group in groups.items():
        _add_minute(db, key, group)
    add_pauses_of_results(db, span)
    save_setting(db, "summarised", str(upto))
    return upto < last


def _add_minute(db: sqlite3.Connection, key: tuple[str, float, str], results: list[Judged]) -> None:
    line, minute, product = key
    unusable = Counter(chain.from_iterable(result.unusable for result in results))
    for analyte in set().union(*(result.values for result in results)):
        values = [result.values[analyte] for result in results if analyte in result.values]
        usable = len(values) - unusable[analyte]
        figures = len(values), usable, sum(values), min(values), max(values)
        for unit_s, (table, time) in UNITS.items():
            db.execute(
                f"""INSERT INTO {table}
                    (line, {time}, product, analyte, count, usable, total, low, high)
                VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)
                ON CONFLICT (line, {time}, product, analyte) DO UPDATE
                SET count = count + excluded.count, usable = usable + excluded.usable,
                    total = total + excluded.total,
                    low = min(low, excluded.low), high = max(high, excluded.high)""",
                (line, minute // unit_s * unit_s, product, analyte, *figures),
            )


def summarised_analytes(
    db: sqlite3.Connection, line: str, since: float, until: float
) -> set[tuple[str, str]]:
    """Each product and analyte that has predictions in a period."""
    query = """SELECT DISTINCT product, analyte FROM summaries
        WHERE line = ? AND minute >= ? AND minute < ?"""
    return set(db.execute(query, (line, since, until)))

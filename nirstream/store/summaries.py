"""Each minute's `ok` predictions in a few figures, which are kept for good."""

import sqlite3
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

from nirstream.store.results import Judged, last_serial, measured
from nirstream.store.rows import PAGE
from nirstream.store.settings import save_setting, setting


class Summary(NamedTuple):
    """One analyte over a minute or more. `usable` is None where it was not recorded."""

    time: float
    product: str
    analyte: str
    spectra: int
    usable: int | None
    total: float
    low: float
    high: float


def summarised_upto(db: sqlite3.Connection) -> int:
    """The serial of the last result that the summaries hold."""
    return int(setting(db, "summarised") or 0)


def summarise(db: sqlite3.Connection) -> bool:
    """Adds a step of new results. True if more are waiting."""
    done, last = summarised_upto(db), last_serial(db)
    if done == last:
        return False
    upto = min(last, done + PAGE)
    groups: dict[tuple[str, float, str], list[Judged]] = defaultdict(list)
    for result in measured(db, range(done + 1, upto + 1)):
        groups[result.line, result.moment // 60 * 60, result.product].append(result)
    for key, group in groups.items():
        _add_minute(db, key, group)
    save_setting(db, "summarised", str(upto))
    return upto < last


def _add_minute(db: sqlite3.Connection, key: tuple[str, float, str], results: list[Judged]) -> None:
    unusable = Counter(chain.from_iterable(result.unusable for result in results))
    for analyte in set().union(*(result.values for result in results)):
        values = [result.values[analyte] for result in results if analyte in result.values]
        usable = len(values) - unusable[analyte]
        db.execute(
            """INSERT INTO summaries
                (line, minute, product, analyte, count, usable, total, low, high)
            VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)
            ON CONFLICT (line, minute, product, analyte) DO UPDATE
            SET count = count + excluded.count, usable = usable + excluded.usable,
                total = total + excluded.total,
                low = min(low, excluded.low), high = max(high, excluded.high)""",
            (*key, analyte, len(values), usable, sum(values), min(values), max(values)),
        )


def minutes(db: sqlite3.Connection, line: str, since: float, until: float) -> Iterator[Summary]:
    query = f"""SELECT minute, product, analyte, count, usable, total, low, high FROM summaries
        WHERE line = ? AND (minute, product, analyte) > (?, ?, ?) AND minute < ?
        ORDER BY minute, product, analyte LIMIT {PAGE}"""
    after = since, "", ""
    while page := db.execute(query, (line, *after, until)).fetchall():
        yield from map(Summary._make, page)
        after = page[-1][:3]


def in_steps(
    db: sqlite3.Connection, subject: tuple[str, str, str], start: float, end: float, step_s: float
) -> list[Summary]:
    """One for each step of a line, product and analyte, at the middle of its minutes."""
    query = """SELECT avg(minute) + 30, product, analyte, sum(count),
            sum(coalesce(usable, count)), sum(total), min(low), max(high)
        FROM summaries WHERE line = ? AND product = ? AND analyte = ? AND minute BETWEEN ? AND ?
        GROUP BY CAST(minute / ? AS INTEGER) ORDER BY 1"""
    return list(map(Summary._make, db.execute(query, (*subject, start, end, step_s))))

"""The stored records as tables, read a page at a time."""

import sqlite3
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import inf
from typing import Any, NamedTuple

from nirstream.formats.times import format_time
from nirstream.model.blank import BLANK_ID
from nirstream.store.lab_values import LAB_STATUS
from nirstream.store.models import analyte_names
from nirstream.store.rows import PAGE
from nirstream.store.verdicts import VerdictCodec


class _Export(NamedTuple):
    """`key` orders the rows, and `time` is what a period selects by."""

    table: str
    key: str
    time: str
    columns: str
    condition: str = "1"


EXPORTS = {
    "results": _Export(
        "results",
        "serial",
        "time",
        f"""id, time, line, coalesce(nullif(unlisted, ''), product) AS product, sample_id, status,
        state, health, live, timed AS time_trusted,
        iif(model LIKE '{BLANK_ID}%', '', model) AS model, t2, q, level, seq, received, reason,
        predictions, trust, batch, scans, iif(unlisted = '', '', product) AS scored_as,
        standard""",
    ),
    "pairs": _Export(
        "lab_values",
        "number",
        "sampled_at",
        """sample_id, sampled_at AS time, line, product, analyte, value AS lab, prediction,
        value - prediction AS residual, model, spectra, with_outliers""",
        "value IS NOT NULL AND prediction IS NOT NULL AND NOT held",
    ),
    "lab": _Export(
        "lab_values",
        "number",
        "coalesce(sampled_at, received)",
        f"""number, sample_id, sampled_at AS time, line, analyte, value AS lab,
        {LAB_STATUS} AS status, prediction, reason, received,
        nullif(until, sampled_at) AS end""",
    ),
    "alarms": _Export(
        "alarm_events",
        "number",
        "time",
        "time, line, alarm, product, analyte, change, state, severity, message, by, why",
    ),
    "summaries": _Export(
        "summaries",
        "line, minute, product, analyte",
        "minute",
        "minute AS time, line, product, analyte, count, total / count AS mean, low, high, usable",
    ),
    "batches": _Export(
        "batches",
        "number",
        '"end"',
        """batch, kind, line, product, start, "end", analyte, unit, mean, sd, least AS min,
        most AS max, usable, results, 1.0 * usable / results AS usable_share""",
    ),
    "checks": _Export(
        "checks",
        "number",
        "time",
        """time, line, standard, outcome, product, analyte, unit, move, "limit", sigma, scans,
        reason""",
    ),
    "audit": _Export(
        "journal",
        "number",
        "time",
        """time, line, json_extract(command, '$.command') AS action,
        json_extract(command, '$.by') AS by, json_extract(command, '$.why') AS why, outcome,
        json_remove(command, '$.command', '$.by', '$.why', '$.user', '$.source') AS detail,
        json_extract(command, '$.user') AS user""",
    ),
    "refusals": _Export("refusals", "number", "time", "time, line, topic, reason, payload"),
}
_TIMES, _FLAGS = ("time", "received", "start", "end"), ("live", "time_trusted", "with_outliers")


@dataclass(frozen=True, slots=True)
class Selection:
    line: str | None = None
    since: float = -inf
    until: float = inf


def export(
    db: sqlite3.Connection, what: str, selection: Selection
) -> tuple[list[str], Iterator[list[Any]]]:
    """The header and the rows, with times as text. Results have a column for each analyte."""
    spec = EXPORTS[what]
    description = db.execute(f"SELECT {spec.columns} FROM {spec.table} LIMIT 0").description
    header = [column[0] for column in description]
    rows = _readable(_pages(db, spec, selection), header)
    return _with_verdicts(db, header, rows) if what == "results" else (header, rows)


def _pages(db: sqlite3.Connection, spec: _Export, selection: Selection) -> Iterator[Sequence[Any]]:
    width = spec.key.count(",") + 1
    after: Sequence[Any] = [-inf] * width  # in SQLite, any number sorts before any text
    # The unary plus keeps SQLite to the key's order, so that each page starts where the last ended.
    query = f"""SELECT {spec.key}, {spec.columns} FROM {spec.table}
        WHERE ({spec.key}) > ({", ".join("?" * width)}) AND {spec.condition}
        AND +line = coalesce(?, line) AND +{spec.time} >= ? AND +{spec.time} < ?
        ORDER BY {spec.key} LIMIT {PAGE}"""
    chosen = selection.line, selection.since, selection.until
    while page := db.execute(query, (*after, *chosen)).fetchall():
        yield from (row[width:] for row in page)
        if len(page) < PAGE:
            return
        after = page[-1][:width]


def _readable(rows: Iterator[Sequence[Any]], header: list[str]) -> Iterator[list[Any]]:
    times = [i for i, name in enumerate(header) if name in _TIMES]
    flags = [i for i, name in enumerate(header) if name in _FLAGS]
    for row in map(list, rows):
        for i in times:
            row[i] = row[i] and format_time(row[i])
        for i in flags:
            row[i] = bool(row[i])
        yield row


def _with_verdicts(
    db: sqlite3.Connection, header: list[str], rows: Iterator[list[Any]]
) -> tuple[list[str], Iterator[list[Any]]]:
    """The values follow the sample's id. The rest of each verdict stands where it is stored."""
    analytes, decode = analyte_names(db), VerdictCodec(db).decode
    split, health = header.index("sample_id") + 1, header.index("health")
    stored = header.index("predictions")

    def spread(row: list[Any]) -> list[Any]:
        predictions, trust, *after = row[stored:]
        verdicts = decode(predictions, trust, row[health])
        found = [verdicts.get(name) for name in analytes]
        cells = [*row[:split], *(each and each.value for each in found), *row[split:stored]]
        for verdict in found:
            cells += (verdict.health, verdict.interval, verdict.reason) if verdict else (None,) * 3
        return [*cells, " ".join(name for name, v in verdicts.items() if v.indicative), *after]

    parts = [f"{name}_{part}" for name in analytes for part in ("health", "interval", "reason")]
    before = [*header[:split], *analytes, *header[split:stored]]
    return [*before, *parts, "indicative", *header[stored + 2 :]], map(spread, rows)

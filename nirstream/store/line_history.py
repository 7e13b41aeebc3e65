"""A line's past, as the monitor asks for it: see `nirstream.monitor.history.History`."""

import sqlite3
from collections.abc import Collection, Iterable, Sequence
from functools import lru_cache, partial
from math import inf
from typing import Any

import msgspec

from nirstream.monitor.lab.history import LabValue, Pair, Prediction
from nirstream.monitor.lab.pairing import ID_REACH_S
from nirstream.store.lab_values import LAB_COLUMNS, LAB_STATUS
from nirstream.store.models import predictor_of
from nirstream.store.spectra import keep_pair_spectrum, typical_spectrum
from nirstream.store.verdicts import decode_values, unfamiliar

# A pause this long ends a run of spectra with one id, as does a spectrum with another id.
_RUN_GAP_S = 600

# Bounds on the work for one pair, and for one turn of pairing again.
_RUN_SIDE = 10_000
_MEAN_OF = 500
_SETTLE = 200

_SCORED = "serial, moment, product, model, status = 'outlier', predictions, trust"
_USABLE = "status IN ('ok', 'outlier') AND state != 'maintenance' AND product_sure"


class StoredHistory:
    def __init__(self, db: sqlite3.Connection, line: str) -> None:
        self._db, self._line = db, line
        self._typical = lru_cache(1)(partial(typical_spectrum, db))  # analytes share it
        self._predictor = lru_cache(None)(partial(predictor_of, db))

    def between(self, start: float, end: float) -> list[Prediction]:
        return _scored(
            self._query(
                f"""SELECT {_SCORED} FROM results WHERE line = ? AND time BETWEEN ? AND ?
                AND timed AND state = 'measuring' AND {_USABLE} ORDER BY time, id""",
                start,
                end,
            )
        )

    def run(self, sample_id: str, near: float | None) -> list[Prediction]:
        tagged = "FROM results WHERE line = ? AND sample_id != ''"
        near = inf if near is None else near
        seeds = [
            seed
            for side, order in (("<=", "DESC"), (">", "ASC"))
            for seed in self._query(
                f"""SELECT moment, serial {tagged} AND sample_id = ? AND moment {side} ?
                ORDER BY moment {order}, serial {order} LIMIT 1""",
                sample_id,
                near,
            )
        ]
        if not seeds:
            return []
        seed = min(seeds, key=lambda seed: abs(seed[0] - near))
        sides: list[list[Any]] = []
        for side, order in (("<=", "DESC"), (">", "ASC")):
            rows, moment = [], seed[0]
            cursor = self._query(
                f"""SELECT sample_id, {_USABLE}, {_SCORED} {tagged}
                AND (moment, serial) {side} (?, ?)
                ORDER BY moment {order}, serial {order} LIMIT {_RUN_SIDE}""",
                *seed,
            )
            for tag, usable, *row in cursor:
                if tag != sample_id or abs(row[1] - moment) > _RUN_GAP_S:
                    break
                moment = row[1]
                rows += [row] * usable
            cursor.close()
            sides.append(rows)
        return _scored([*reversed(sides[0]), *sides[1]])

    def has_result(self, serial: int) -> bool:
        query = "SELECT 1 FROM results WHERE serial = ?"
        return self._db.execute(query, (serial,)).fetchone() is not None

    def distrust_times(self, since_serial: int) -> None:
        """No result from this one on may be paired by its time."""
        # The unary plus keeps SQLite to the serials, rather than all of the line's results.
        since = "+line = ? AND serial >= ?"
        self._query(
            f"""UPDATE lab_values SET unsettled = 1 WHERE line = ?1 AND sampled_at >=
            (SELECT min(+time) FROM results WHERE +line = ?1 AND serial >= ?2) - {2 * 86400}""",
            since_serial,
        )
        self._query(f"UPDATE results SET timed = 0 WHERE {since}", since_serial)

    def sample_time(self, sample_id: str, near: float | None) -> float | None:
        query = "SELECT time FROM samples WHERE line = ? AND sample_id = ?"
        times: list[float] = [time for (time,) in self._query(query, sample_id)]
        return max(times, key=lambda t: t if near is None else -abs(t - near), default=None)

    def add_sample(self, sample_id: str, time: float) -> None:
        self._query("INSERT OR IGNORE INTO samples VALUES (?, ?, ?)", sample_id, time)
        self.unsettle_ids([(sample_id, time)])

    def lab_values(self, sample_id: str, analyte: str, time: float | None) -> list[LabValue]:
        if time is None:
            clause = "ORDER BY sampled_at DESC NULLS FIRST LIMIT 10"
            return self._values(f"sample_id = ? AND analyte = ? {clause}", sample_id, analyte)
        where = "sample_id = ? AND analyte = ? AND"
        exact = self._values(f"{where} sampled_at = ?4 AND time = ?4", sample_id, analyte, time)
        if exact or not sample_id:
            return exact
        return self._values(
            f"{where} time IS NULL ORDER BY number DESC LIMIT 10", sample_id, analyte
        )

    def save(self, value: LabValue, spectra: Sequence[int] | None = None) -> None:
        row = msgspec.structs.astuple(value)
        number = self._query(
            f"INSERT OR REPLACE INTO lab_values (line, {LAB_COLUMNS}) VALUES (?{', ?' * len(row)})",
            *row,
        ).lastrowid
        if spectra is None:
            return
        some = tuple(spectra[:: len(spectra) // _MEAN_OF + 1])
        typical = self._typical(some, value.with_outliers) if some else None
        if typical or not some:
            keep_pair_spectrum(self._db, number or 0, typical)

    def unsettle_times(self, start: float, end: float) -> None:
        """Marks the values sampled in this span to be paired again."""
        self._query(
            "UPDATE lab_values SET unsettled = 1 WHERE line = ? AND sampled_at BETWEEN ? AND ?",
            start,
            end,
        )

    def unsettle_ids(self, seen: Iterable[tuple[str, float]]) -> None:
        """Marks the values that a sample id, seen at a moment, may belong to."""
        self._db.executemany(
            f"""UPDATE lab_values SET unsettled = 1 WHERE line = ?1 AND sample_id = ?2
            AND (sampled_at IS NULL OR abs(sampled_at - ?3) <= {ID_REACH_S})""",
            [(self._line, sample_id, moment) for sample_id, moment in seen],
        )

    def unsettled(self) -> list[LabValue]:
        return self._values(f"unsettled LIMIT {_SETTLE}")

    def waiting(self, received_since: float) -> int:
        query = """SELECT count(*) FROM lab_values
            WHERE line = ? AND prediction IS NULL AND received >= ?"""
        count: int = self._query(query, received_since).fetchone()[0]
        return count

    def count_values(self) -> dict[str, int]:
        """The lab values by their status."""
        query = f"SELECT {LAB_STATUS}, count(*) FROM lab_values WHERE line = ? GROUP BY 1"
        return dict(self._query(query))

    def held(self) -> list[LabValue]:
        return self._values("held")

    def predictor(self, model: str, analyte: str) -> str:
        return self._predictor(model, analyte)

    def pairs(self, predictor: str, analyte: str, most: int) -> list[Pair]:
        rows = self._query(
            """SELECT number, sample_id, sampled_at, value, prediction, confirmed, with_outliers
            FROM lab_values WHERE line = ? AND predictor = ? AND analyte = ?
            AND prediction IS NOT NULL AND value IS NOT NULL
            ORDER BY sampled_at DESC, sample_id DESC LIMIT ?""",
            predictor,
            analyte,
            most,
        )
        return list(map(Pair._make, rows))[::-1]

    def hold(self, pairs: Collection[Pair], among: Collection[Pair]) -> None:
        numbers = {pair.number for pair in pairs}
        before = {value.number for value in self.held()} & {pair.number for pair in among}
        self._db.executemany(
            "UPDATE lab_values SET held = ? WHERE number = ?",
            [(number in numbers, number) for number in before ^ numbers],
        )

    def _values(self, condition: str, *parameters: object) -> list[LabValue]:
        query = f"SELECT {LAB_COLUMNS} FROM lab_values WHERE line = ? AND {condition}"
        return [LabValue(*row) for row in self._query(query, *parameters)]

    def _query(self, query: str, *parameters: object) -> sqlite3.Cursor:
        """The line is the first parameter."""
        return self._db.execute(query, (self._line, *parameters))


def _scored(rows: Iterable[Sequence[Any]]) -> list[Prediction]:
    found = []
    for serial, moment, product, model, outlier, predictions, trust in rows:
        values = decode_values(predictions)
        strange = values if outlier else unfamiliar(trust)
        found.append(Prediction(serial, moment, product, model, values, strange))
    return found

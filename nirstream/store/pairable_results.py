"""The results that a lab sample may pair with: see `PastResults`."""

import sqlite3
from collections.abc import Iterable
from functools import lru_cache, partial
from typing import Any

from nirstream.model.analyte import Analyte
from nirstream.monitor.lab.records import Prediction, Run
from nirstream.store.models import Models, predictor_of
from nirstream.store.results import first_serial
from nirstream.store.rows import LineRows
from nirstream.store.verdicts import decode_values, unfamiliar

# A pause this long ends a run of spectra with one id, as does a spectrum with another id.
_RUN_GAP_S = 600

# Bounds on the work for one pair.
_RUN_SIDE = 10_000
_MOST_IN_A_SPAN, _SLOTS = 20_000, 5_000

_COLUMNS = "serial, product, model, status = 'outlier', predictions, trust"
_PAIRABLE = "status IN ('ok', 'outlier', 'collected') AND state != 'maintenance' AND product_sure"
_BY_TIME = f"timed AND state = 'measuring' AND {_PAIRABLE}"
_TAGGED = "FROM results WHERE line = ? AND sample_key != ''"


class PairableResults(LineRows):
    def __init__(self, db: sqlite3.Connection, line: str) -> None:
        super().__init__(db, line)
        self._predictor = lru_cache(None)(partial(predictor_of, db))
        self._models = Models(db)

    def between(self, start: float, end: float) -> list[Prediction]:
        span = "FROM results WHERE line = ? AND time BETWEEN ? AND ?"
        if not self.query(
            f"SELECT 1 {span} LIMIT 1 OFFSET {_MOST_IN_A_SPAN}", start, end
        ).fetchone():
            query = f"SELECT {_COLUMNS} {span} AND {_BY_TIME} ORDER BY time, id"
            return _predictions(self.query(query, start, end)) or self._awaited(start, end)
        query = f"""WITH RECURSIVE
            slots(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM slots LIMIT {_SLOTS})
            SELECT {_COLUMNS} FROM slots CROSS JOIN results ON serial = (
                SELECT serial FROM results WHERE line = ?1
                AND time >= ?2 + (n - 1) * ?3 AND time < ?2 + n * ?3 ORDER BY time LIMIT 1)
            WHERE {_BY_TIME}"""
        return _predictions(self.query(query, start, (end - start) / _SLOTS))

    def run_near(self, key: str, time: float) -> Run | None:
        seeds = [seed for later in (False, True) if (seed := self._seed(key, (time, 0), later))]
        return self._run(key, min(seeds, key=lambda seed: abs(seed[0] - time))) if seeds else None

    def run_before(self, key: str, place: tuple[float, int]) -> Run | None:
        seed = self._seed(key, place, later=False)
        return seed and self._run(key, seed)

    def of_run(self, key: str, run: Run) -> list[Prediction]:
        query = f"""SELECT {_COLUMNS} {_TAGGED} AND sample_key = ?
            AND (moment, serial) >= (?, ?) AND (moment, serial) <= (?, ?) AND {_PAIRABLE}
            ORDER BY moment, serial"""
        return _predictions(self.query(query, key, *run.first, *run.last))

    def is_kept(self, serial: int) -> bool:
        return bool(self.db.execute("SELECT 1 FROM results WHERE serial = ?", (serial,)).fetchone())

    def predictor(self, model: str, analyte: str) -> str:
        return self._predictor(model, analyte)

    def analyte(self, model: str, name: str) -> Analyte:
        return next(each for each in self._models[model].analytes if each.name == name)

    def _awaited(self, start: float, end: float) -> list[Prediction]:
        """What is left round a mark on a collecting line, once its results have aged out."""
        query = """SELECT serial, product, model FROM awaited_spectra
            WHERE line = ? AND time BETWEEN ? AND ? AND serial < ? ORDER BY time"""
        rows = self.query(query, start, end, first_serial(self.db))
        return [Prediction(serial, product, model, {}, ()) for serial, product, model in rows]

    def _seed(self, key: str, place: tuple[float, int], later: bool) -> tuple[float, int] | None:
        side, order = (">=", "ASC") if later else ("<", "DESC")
        query = f"""SELECT moment, serial {_TAGGED} AND sample_key = ?
            AND (moment, serial) {side} (?, ?) ORDER BY moment {order}, serial {order} LIMIT 1"""
        seed: tuple[float, int] | None = self.query(query, key, *place).fetchone()
        return seed

    def _run(self, key: str, seed: tuple[float, int]) -> Run:
        first, cut = self._end(key, seed, later=False)
        return Run(first, self._end(key, seed, later=True)[0], cut)

    def _end(
        self, key: str, seed: tuple[float, int], later: bool
    ) -> tuple[tuple[float, int], bool]:
        """Where the run ends on one side, and whether it really goes on."""
        side, order = (">", "ASC") if later else ("<", "DESC")
        query = f"""SELECT sample_key, moment, serial {_TAGGED} AND (moment, serial) {side} (?, ?)
            ORDER BY moment {order}, serial {order} LIMIT {_RUN_SIDE}"""
        end, steps, cursor = seed, 0, self.query(query, *seed)
        for tag, moment, serial in cursor:
            if tag != key or abs(moment - end[0]) > _RUN_GAP_S:
                break
            end, steps = (moment, serial), steps + 1
        cursor.close()
        return end, steps == _RUN_SIDE


def _predictions(rows: Iterable[Any]) -> list[Prediction]:
    found = []
    for serial, product, model, outlier, predictions, trust in rows:
        values = decode_values(predictions)
        found.append(
            Prediction(serial, product, model, values, values if outlier else unfamiliar(trust))
        )
    return found

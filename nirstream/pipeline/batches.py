"""A line's batches and shifts: adding up their results, and ending them."""

import sqlite3

from nirstream.config.schema import LineConfig
from nirstream.monitor.batch_record import BatchKind, BatchRecord
from nirstream.monitor.moments import Now
from nirstream.monitor.result import Result
from nirstream.monitor.shifts import Shift, shift_at
from nirstream.monitor.timing import BACKLOG_S
from nirstream.store.batches import put_batch, stored_shift


class BatchKeeper:
    """`running` has the records that are open, and is changed in place.

    Those that have `ended` are stored, and wait to be published.
    """

    def __init__(
        self, line: str, config: LineConfig, running: list[BatchRecord], db: sqlite3.Connection
    ) -> None:
        self._line, self._config, self._running, self._db = line, config, running, db
        self._shift = Shift("", 0, 0)
        self.ended: list[BatchRecord] = []

    def take(self, result: Result) -> None:
        counting = result.batch or self._running or self._config.shifts
        if not counting or result.scored.spectrum.standard:
            return
        moment = result.time if result.timed else result.received
        self._end_others(result.batch, moment)
        if result.status == "no_product":
            return
        if result.batch:
            record = self._record("batch", Shift(result.batch, moment, moment), result)
            record.start, record.end = min(record.start, moment), max(record.end, moment)
            record.add(result)
        if self._config.shifts and self._config.time_zone:
            if not self._shift.start <= moment < self._shift.end:
                self._shift = shift_at(moment, self._config.shifts, self._config.time_zone)
            record = self._record("shift", self._shift, result)
            record.start, record.end = self._shift.start, self._shift.end  # the plan may be new
            record.add(result)

    def tick(self, batch: str, quiet_s: float, now: Now) -> None:
        """While scans are coming, they end a shift themselves: they may be a backlog."""
        self._end_others(batch, now.wall - self._config.max_age_s if quiet_s > BACKLOG_S else 0)

    def _end_others(self, batch: str, moment: float) -> None:
        for record in list(self._running):
            if record.name != batch if record.kind == "batch" else record.end <= moment:
                self._running.remove(record)
                put_batch(self._db, self._line, record)
                self.ended.append(record)

    def _record(self, kind: BatchKind, span: Shift, result: Result) -> BatchRecord:
        """A spectrum of no known product counts against the one that was last begun."""
        product, known = result.scored.product, result.scored.model is not None
        for record in reversed(self._running):
            same = record.kind == kind and record.name == span.name
            if same and (record.product == product or not known):
                return record
        late = stored_shift(self._db, self._line, span.name, product) if kind == "shift" else None
        self._running.append(late or BatchRecord(kind, span.name, product, span.start, span.end))
        return self._running[-1]

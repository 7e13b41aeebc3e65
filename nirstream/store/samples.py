"""A line's lab samples, and its "sample taken" marks: see `Samples`."""

from collections.abc import Iterable

from msgspec.structs import asdict, replace

from nirstream.monitor.commands import MAX_COMPOSITE_S
from nirstream.monitor.lab.occasions import RECENT_S, TOGETHER_S
from nirstream.monitor.lab.records import MINUTE_S, Mark, Sample
from nirstream.monitor.lab.sample_ids import ID_REACH_S, sample_key
from nirstream.store.rows import LineRows

_ON_EACH_SIDE = 5
_SETTLED_AT_ONCE = 200
_MOST_LISTED = 20


class StoredSamples(LineRows):
    def get(self, number: int) -> Sample:
        return self._samples("number = ?", number)[0]

    def around(self, key: str, time: float) -> list[Sample]:
        before = f"key = ? AND near < ? ORDER BY near DESC, number DESC LIMIT {_ON_EACH_SIDE}"
        after = f"key = ? AND near >= ? ORDER BY near, number LIMIT {_ON_EACH_SIDE}"
        return self._samples(before, key, time)[::-1] + self._samples(after, key, time)

    def at(self, time: float) -> list[Sample]:
        # Without a limit, a file of many samples at one time would take quadratic work.
        span = f"until BETWEEN ? AND ? LIMIT {_MOST_LISTED}"
        return self._samples(span, time - MINUTE_S, time + MINUTE_S)

    def save(self, sample: Sample) -> Sample:
        row = asdict(sample) | {"key": sample.key, "near": sample.near}
        return replace(sample, number=self.put("samples", row))

    def merge(self, gone: Sample, into: Sample) -> None:
        own = "SELECT number FROM lab_values WHERE sample = ?"
        self.db.execute(f"DELETE FROM pair_spectra WHERE number IN ({own})", (gone.number,))
        self.db.execute("DELETE FROM lab_values WHERE sample = ?", (gone.number,))
        self.db.execute("DELETE FROM samples WHERE number = ?", (gone.number,))
        for table in "lab_statements", "lab_changes":
            self.db.execute(
                f"UPDATE {table} SET sample = ? WHERE sample = ?", (into.number, gone.number)
            )

    def unsettle(self, key: str, time: float) -> None:
        self.unsettle_ids([(key, time)])

    def unsettle_ids(self, seen: Iterable[tuple[str, float]]) -> None:
        self.db.executemany(
            f"""UPDATE samples INDEXED BY samples_by_id SET unsettled = 1
            WHERE line = ?1 AND key = ?2 AND near BETWEEN ?3 - {RECENT_S} AND ?3 + {RECENT_S}
            AND (sampled_at IS NULL OR abs(sampled_at - ?3) <= {ID_REACH_S})""",
            [(self.line, key, time) for key, time in seen],
        )

    def unsettle_times(self, start: float, end: float) -> None:
        """Marks those that were being taken at any time in this span."""
        query = f"""UPDATE samples INDEXED BY samples_by_time SET unsettled = 1
            WHERE line = ?1 AND until BETWEEN ?2 AND ?3 + {MAX_COMPOSITE_S} AND sampled_at <= ?3"""
        self.query(query, start, end)

    def defer(self, sample: Sample) -> None:
        self.query("UPDATE samples SET unsettled = 1 WHERE line = ? AND number = ?", sample.number)

    def unsettled(self) -> list[Sample]:
        return self._samples(f"unsettled ORDER BY number DESC LIMIT {_SETTLED_AT_ONCE}")

    def last_sampling(self) -> float:
        """When the latest sample was taken, or 0."""
        return self.query("SELECT max(until) FROM samples WHERE line = ?").fetchone()[0] or 0.0

    def last_taken(self, until: float) -> float:
        query = """SELECT
            (SELECT max(until) FROM samples WHERE line = ?1 AND until <= ?2),
            (SELECT max(time) FROM marks INDEXED BY marks_by_time WHERE line = ?1 AND time <= ?2),
            (SELECT max(moment) FROM results
                WHERE line = ?1 AND sample_key != '' AND moment <= ?2)"""
        return max(time or 0.0 for time in self.query(query, until).fetchone())

    def marks(self, key: str, since: float, until: float) -> list[Mark]:
        latest = f"time >= ? AND time < ? ORDER BY time DESC LIMIT {_ON_EACH_SIDE}"
        return self._marks(latest, key, since, until)[::-1]

    def mark_near(self, key: str, time: float) -> Mark | None:
        before = self._marks("time < ? ORDER BY time DESC LIMIT 1", key, time)
        after = self._marks("time >= ? ORDER BY time LIMIT 1", key, time)
        return min([*before, *after], key=lambda mark: abs(mark.time - time), default=None)

    def add_mark(self, sample_id: str, mark: Mark) -> None:
        self.put("marks", {"key": sample_key(sample_id), "sample_id": sample_id, **mark._asdict()})

    def awaited(self, since: float) -> list[tuple[str, float]]:
        """The id and time of the latest marks that have no lab value yet."""
        query = f"""SELECT sample_id, time FROM marks INDEXED BY marks_by_time
            WHERE line = ?1 AND time > ?2 AND NOT EXISTS (
                SELECT 1 FROM samples WHERE line = ?1 AND key = marks.key AND question = ''
                AND near BETWEEN marks.time - {RECENT_S} AND marks.time + {RECENT_S}
                AND min(abs(near - marks.time), abs(coalesce(left_at, near) - marks.time))
                    <= {TOGETHER_S})
            ORDER BY time DESC LIMIT {_MOST_LISTED}"""
        return self.query(query, since).fetchall()

    def _samples(self, condition: str, *parameters: object) -> list[Sample]:
        return self.records(Sample, "samples", condition, *parameters)

    def _marks(self, condition: str, key: str, *parameters: object) -> list[Mark]:
        query = f'SELECT time, "end" FROM marks WHERE line = ? AND key = ? AND {condition}'
        return list(map(Mark._make, self.query(query, key, *parameters)))

"""What has been said of a line's samples, and what has changed: see `SampleLog`."""

from msgspec.structs import asdict

from nirstream.monitor.lab.records import MINUTE_S, LabChange, Sample, Statement
from nirstream.store.rows import LineRows

# Enough for a few messages of a hundred analytes.
_MOST_SAID = 1000


class StoredSampleLog(LineRows):
    def said_of(self, sample: Sample) -> list[Statement]:
        return self._statements("+line = ? AND sample = ?", sample.number)

    def said_under(self, key: str, time: float | None) -> list[Statement]:
        if time is None:
            return self._statements("line = ? AND key = ? AND time IS NULL", key)
        span = time - MINUTE_S, time + MINUTE_S
        return self._statements("line = ? AND key = ? AND time BETWEEN ? AND ?", key, *span)

    def add_statement(self, statement: Statement) -> None:
        self.put("lab_statements", statement._asdict())

    def add_change(self, change: LabChange) -> None:
        self.put("lab_changes", asdict(change))

    def changes_of(self, sample: Sample) -> list[LabChange]:
        condition = "sample = ? ORDER BY number DESC"
        return self.records(LabChange, "lab_changes", condition, sample.number)

    def changes_to(self, since: float, until: float) -> list[LabChange]:
        """Those made in a period, and later ones to its samples."""
        columns = "time", "sampled_at", "was_sampled_at"
        inside = " OR ".join(f"{column} >= ?2 AND {column} < ?3" for column in columns)
        return self.records(LabChange, "lab_changes", f"({inside}) ORDER BY number", since, until)

    def made_since(self, time: float) -> list[LabChange]:
        return self.records(LabChange, "lab_changes", "time >= ? ORDER BY number", time)

    def _statements(self, condition: str, *parameters: object) -> list[Statement]:
        query = f"""SELECT sample, key, time, precision_s, "end", analyte, value FROM lab_statements
            WHERE {condition} ORDER BY number DESC LIMIT {_MOST_SAID}"""
        return list(map(Statement._make, self.query(query, *parameters)))

"""Each lab value as it now stands, with its pair: see `LabValues`."""

import sqlite3
from collections.abc import Collection, Sequence
from functools import lru_cache, partial

from msgspec.structs import asdict, replace

from nirstream.monitor.lab.records import LabValue, Pair, Sample
from nirstream.store.collected_spectra import keep_sample_scans
from nirstream.store.rows import LineRows, rows_of_line
from nirstream.store.spectra import keep_pair_spectrum, spectra_of, typical_spectrum

LAB_STATUS = """CASE WHEN value IS NULL THEN 'withdrawn' WHEN held THEN 'held'
    WHEN NOT spectra THEN 'unpaired' ELSE 'paired' END"""

_TYPICAL_OF = 500
_MOST_LISTED = 20


class StoredLabValues(LineRows):
    def __init__(self, db: sqlite3.Connection, line: str) -> None:
        super().__init__(db, line)
        self._behind = lru_cache(1)(partial(_spectra_behind, db))  # analytes share them

    def get(self, number: int) -> LabValue | None:
        return next(iter(self._values("number = ?", number)), None)

    def of(self, sample: Sample) -> dict[str, LabValue]:
        values = self._values("sample = ? ORDER BY number", sample.number, index="lab_by_sample")
        return {value.analyte.casefold(): value for value in values}

    def save(self, value: LabValue, spectra: Sequence[int] | None = None) -> LabValue:
        before = self.get(value.number) if value.number and spectra is not None else None
        number = self.put("lab_values", asdict(value))
        if spectra is not None:
            some = tuple(spectra[:: len(spectra) // _TYPICAL_OF + 1])
            found, typical = self._behind(some, value.with_outliers)
            # Once its spectra have aged out, what is kept stays for as long as the pair does.
            same = before is not None and before.first_result == value.first_result
            if found == len(some) > 0 or (not same and (before or found)):
                keep_pair_spectrum(self.db, number, typical)
                if value.prediction is None:
                    keep_sample_scans(self.db, value.sample, spectra_of(self.db, some))
        return replace(value, number=number)

    def waiting(self, received_since: float) -> int:
        query = """SELECT count(*) FROM lab_values INDEXED BY lab_messages_waiting
            WHERE line = ? AND prediction IS NULL AND route != 'file' AND received >= ?
            AND NOT spectra"""
        count: int = self.query(query, received_since).fetchone()[0]
        return count

    def held(self) -> list[LabValue]:
        return self._values("held", index="lab_held")

    def pairs(self, predictor: str, analyte: str, most: int) -> list[Pair]:
        query = """SELECT number, sample_id, sampled_at, value, prediction, confirmed,
            with_outliers, product FROM lab_values WHERE line = ? AND predictor = ? AND analyte = ?
            AND prediction IS NOT NULL AND value IS NOT NULL
            ORDER BY sampled_at DESC, sample_id DESC LIMIT ?"""
        return list(map(Pair._make, self.query(query, predictor, analyte, most)))[::-1]

    def collected(self, analyte: str) -> tuple[int, float | None, float | None]:
        query = """SELECT count(*), min(value), max(value) FROM lab_values INDEXED BY lab_waiting
            WHERE line = ? AND prediction IS NULL AND analyte = ? COLLATE NOCASE
            AND value IS NOT NULL AND NOT held AND sample IN (SELECT sample FROM sample_scans)"""
        count, low, high = self.query(query, analyte).fetchone()
        return count, low, high

    def hold(self, pairs: Collection[Pair], among: Collection[Pair]) -> None:
        numbers = {pair.number for pair in pairs}
        before = {value.number for value in self.held()} & {pair.number for pair in among}
        self.db.executemany(
            "UPDATE lab_values SET held = ? WHERE number = ?",
            [(number in numbers, number) for number in before ^ numbers],
        )

    def count(self) -> dict[str, int]:
        """By their status."""
        query = f"SELECT {LAB_STATUS}, count(*) FROM lab_values WHERE line = ? GROUP BY 1"
        return dict(self.query(query))

    def of_period(self, since: float, until: float) -> list[LabValue]:
        """Those sampled in it, or received in it where that time is unknown."""
        period = "coalesce(sampled_at, received) >= ? AND coalesce(sampled_at, received) < ?"
        names = LabValue.__struct_fields__
        rows = rows_of_line(self.db, "lab_values", names, self.line, period, since, until)
        return [LabValue(**dict(zip(names, row, strict=True))) for row in rows]

    def needing_attention(self, since: float) -> list[LabValue]:
        """The latest that are held, and then the latest received since a time that did not pair."""
        latest = f"value IS NOT NULL ORDER BY received DESC LIMIT {_MOST_LISTED}"
        unpaired = f"prediction IS NULL AND NOT (spectra OR held) AND received > ? AND {latest}"
        return [
            *self._values(f"held AND {latest}", index="lab_held"),
            *self._values(unpaired, since, index="lab_waiting"),
        ]

    def _values(self, condition: str, *parameters: object, index: str = "") -> list[LabValue]:
        table = f"lab_values INDEXED BY {index}" if index else "lab_values"
        return self.records(LabValue, table, condition, *parameters)


def _spectra_behind(
    db: sqlite3.Connection, serials: Sequence[int], robust: bool
) -> tuple[int, bytes | None]:
    """How many of them are still kept, and the one that is typical of those."""
    scans = spectra_of(db, serials) if serials else []
    return len(scans), typical_spectrum(scans, robust) if scans else None

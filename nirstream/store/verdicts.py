"""How a result's verdicts are kept: its values in one column, and the rest in another.

Most results repeat the reason of the one before, so each reason is kept once, by number.
"""

import sqlite3
from collections.abc import Collection, Mapping
from math import nan

import msgspec

from nirstream.monitor.health import RANK, STATUSES, USABLE, HealthStatus
from nirstream.monitor.result import Verdict
from nirstream.store.rows import insert


class _Trust(msgspec.Struct, array_like=True, gc=False):
    interval: float
    rank: int
    reason: int
    indicative: bool
    unfamiliar: bool
    out_of_range: bool


# In SQL, for a row of `json_each(trust)`.
RANK_IN_TRUST = f"json_extract(value, '$[{_Trust.__struct_fields__.index('rank')}]')"

_encode = msgspec.json.Encoder().encode
_decode_trust = msgspec.json.Decoder(dict[str, _Trust]).decode
decode_values = msgspec.json.Decoder(dict[str, float]).decode


class VerdictCodec:
    """For use within one transaction or read, since it remembers reasons by their numbers."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self._numbers, self._reasons = {"": 0}, {0: ""}

    def encode(self, verdicts: Mapping[str, Verdict]) -> tuple[str, str]:
        """The columns `predictions` and `trust`."""
        values, trust = {}, {}
        for name, verdict in verdicts.items():
            values[name] = verdict.value
            trust[name] = _Trust(
                interval=verdict.interval,
                rank=RANK[verdict.health],
                reason=self._numbers.get(verdict.reason) or self._number(verdict.reason),
                indicative=verdict.indicative,
                unfamiliar=verdict.unfamiliar,
                out_of_range=verdict.out_of_range,
            )
        return _encode(values).decode(), _encode(trust).decode()

    def decode(self, predictions: str, trust: str, health: HealthStatus) -> dict[str, Verdict]:
        """A value without an entry in `trust` has the result's `health`, and no known interval."""
        entries, verdicts = _decode_trust(trust), {}
        for name, value in decode_values(predictions).items():
            if entry := entries.get(name):
                verdicts[name] = Verdict(
                    value=value,
                    interval=entry.interval,
                    health=STATUSES[entry.rank],
                    reason=self._reason(entry.reason),
                    indicative=entry.indicative,
                    unfamiliar=entry.unfamiliar,
                    out_of_range=entry.out_of_range,
                )
            else:
                verdicts[name] = Verdict(value, nan, health)
        return verdicts

    def _number(self, reason: str) -> int:
        if reason not in self._numbers:
            row = self._db.execute(
                "SELECT number FROM reasons WHERE text = ?", (reason,)
            ).fetchone()
            self._numbers[reason] = row[0] if row else insert(self._db, "reasons", text=reason)
        return self._numbers[reason]

    def _reason(self, number: int) -> str:
        if number not in self._reasons:
            query = "SELECT text FROM reasons WHERE number = ?"
            self._reasons[number] = self._db.execute(query, (number,)).fetchone()[0]
        return self._reasons[number]


def unfamiliar(trust: str) -> list[str]:
    """The analytes whose calibration does not know such a spectrum."""
    return [name for name, entry in _decode_trust(trust).items() if entry.unfamiliar]


def unusable(values: Mapping[str, float], trust: str, health: HealthStatus) -> Collection[str]:
    """The analytes whose values were not to be acted on."""
    if entries := _decode_trust(trust):
        return [name for name, entry in entries.items() if STATUSES[entry.rank] not in USABLE]
    return () if health in USABLE else values

"""What a control system is shown of each line: one status, turned into the values of its tags.

A reading is taken when it is asked for, so a number's age counts however busy the loop has been.
It then serves every request until the next commit, or for a moment at most.
"""

from collections import Counter
from collections.abc import Mapping
from math import nan
from typing import NamedTuple

from nirstream.monitor.health import USABLE, HealthStatus
from nirstream.monitor.result import Result
from nirstream.monitor.status import AnalyteStatus, LineStatus
from nirstream.service import clock
from nirstream.service.plc.tag_map import LineMap, map_lines
from nirstream.service.plc.tags import (
    ALARM_BITS,
    HEALTH_CODES,
    REQUEST_CODES,
    STATE_CODES,
    TagValue,
)
from nirstream.service.ports import Output, StatusSource
from nirstream.store.addresses import Address
from nirstream.store.committed import Committed

_FRESH_S = 0.05
_MAX_UINT16, _MAX_FLOAT32 = 2**16 - 1, 3.4e38


class AnalyteReading(NamedTuple):
    """`values` is by tag, with NaN for no number. The times are those of the values' spectra."""

    health: HealthStatus
    values: Mapping[str, TagValue]
    time: float | None
    last_usable_time: float | None


class LineReading(NamedTuple):
    """`values` is by tag, and `analytes` by label."""

    health: HealthStatus
    values: Mapping[str, TagValue]
    analytes: Mapping[str, AnalyteReading]


class _Scored(NamedTuple):
    """A result with values, and when it was scored on the steady clock."""

    result: Result
    at: float


class Panel(Output):
    """`lines` has every line that there has ever been. One that has gone reads as a failure."""

    def __init__(self, source: StatusSource) -> None:
        self.lines: dict[str, LineMap] = {}
        self._source, self._stopped = source, False
        self._readings: dict[str, tuple[float, LineReading]] = {}
        self._results: Counter[str] = Counter()
        self._latest: dict[str, _Scored] = {}
        self._last_usable: dict[tuple[str, str], _Scored] = {}

    def deliver(self, committed: Committed) -> None:
        self._readings.clear()
        if committed.addresses:
            self.lines = map_lines(committed.addresses)
        for result in committed.results:
            if result.verdicts:
                self._results[result.line] += 1
                self._latest[result.line] = scored = _Scored(result, committed.began.steady)
                for name, verdict in result.verdicts.items():
                    if verdict.health in USABLE:
                        self._last_usable[result.line, name] = scored

    async def close(self) -> None:
        self._stopped = True
        self._readings.clear()

    def read(self, line: str) -> LineReading:
        now = clock.steady()
        if line not in self._readings or now - self._readings[line][0] > _FRESH_S:
            running = line in self._source.config.lines and not self._stopped
            status = self._source.line_status(line) if running else None
            self._readings[line] = now, self._line(self.lines[line], status, now)
        return self._readings[line][1]

    def _line(self, line: LineMap, status: LineStatus | None, now: float) -> LineReading:
        health = status.health if status else "failure"
        product = (status.product if status else None) or ""
        alarms = {alarm.alarm for alarm in status.alarms if alarm.active} if status else set()
        request = status and status.sample_request
        values: dict[str, TagValue] = {
            "heartbeat": int(now) & _MAX_UINT16 if status else 0,
            "health": HEALTH_CODES[health],
            "state": STATE_CODES[status.state] if status else 0,
            "product": line.product_code(product),
            "results": self._results[line.name] & _MAX_UINT16,
            "sample_request": REQUEST_CODES[request.reason] if request else 0,
            "alarms": sum(1 << ALARM_BITS[alarm] for alarm in alarms),
            "product_name": product,
            "batch": status.batch if status else "",
        }
        shown = _by_identity(status) if status else {}
        analytes = {
            label: self._analyte(line.name, product, shown.get(address.identity), now)
            for label, address in line.analytes.items()
        }
        return LineReading(health, values, analytes)

    def _analyte(
        self, line: str, product: str, status: AnalyteStatus | None, now: float
    ) -> AnalyteReading:
        latest = last_usable = None
        health: HealthStatus = "failure"
        value = smoothed = interval = held = nan
        if status:
            health = status.health
            latest = _if_alike(self._latest.get(line), product, status)
            last_usable = _if_alike(self._last_usable.get((line, status.name)), product, status)
            if status.value is not None:
                value, interval = _float32(status.value), _float32(status.interval)
                smoothed = _float32(status.smoothed)
            if last_usable:
                held = _float32(last_usable.result.verdicts[status.name].value)
        values: dict[str, TagValue] = {
            "value": value,
            "usable": int(health in USABLE),
            "health": HEALTH_CODES[health],
            "smoothed": smoothed,
            "interval": interval,
            "last_usable": held,
            "age_s": _age_s(latest, now),
            "last_usable_age_s": _age_s(last_usable, now),
        }
        return AnalyteReading(health, values, _time(latest), _time(last_usable))


def _by_identity(line: LineStatus) -> dict[tuple[str, ...], AnalyteStatus]:
    """The running product's analytes, and those that only other products have."""
    running = line.products[0].name if line.product is None else line.product
    return {
        Address(line.name, "analyte", 0, analyte.name, analyte.unit).identity: analyte
        for product in sorted(line.products, key=lambda product: product.name == running)
        for analyte in product.analytes
    }


def _if_alike(scored: _Scored | None, product: str, analyte: AnalyteStatus) -> _Scored | None:
    """Unless it is of another product, or does not have this analyte in this unit."""
    if scored is None or scored.result.scored.product != product:
        return None
    model = scored.result.scored.model
    alike = model and any((a.name, a.unit) == (analyte.name, analyte.unit) for a in model.analytes)
    return scored if alike else None


def _float32(value: float | None) -> float:
    return value if value is not None and abs(value) < _MAX_FLOAT32 else nan


def _age_s(scored: _Scored | None, now: float) -> int:
    return min(int(now - scored.at), _MAX_UINT16) if scored else _MAX_UINT16


def _time(scored: _Scored | None) -> float | None:
    if scored is None:
        return None
    return scored.result.time if scored.result.timed else scored.result.received

"""The alarms that concern a whole line: its feed, its clock, its belt and its surroundings."""

from typing import NamedTuple

from nirstream.monitor.alarms.machine import Alarms, Key
from nirstream.monitor.feed import Feed
from nirstream.monitor.records import Now, duration_text
from nirstream.monitor.settings import MonitorSettings
from nirstream.monitor.signals import Conveyor
from nirstream.monitor.timing import InstrumentClock

_BAD, _SILENT, _EMPTY = Key("bad_spectra"), Key("no_spectra"), Key("no_product")
_GAP, _SKEW = Key("data_gap"), Key("clock_skew")
_BROKER, _STORAGE = Key("broker_down"), Key("storage_low")


class Surroundings(NamedTuple):
    """What is wrong outside the line, in words. Empty means nothing."""

    broker: str = ""
    storage_low: str = ""
    storage_failed: str = ""


class LineAlarms:
    def __init__(
        self,
        alarms: Alarms,
        conveyor: Conveyor,
        feed: Feed,
        clock: InstrumentClock,
        settings: MonitorSettings,
    ) -> None:
        self._alarms, self._settings = alarms, settings
        self._conveyor, self._feed, self._clock = conveyor, feed, clock

    def spectrum_arrived(self, now: Now) -> None:
        self._alarms.silence(_SILENT, now)
        self._report_feed(now)

    def gap(self, message: str, now: Now) -> None:
        """An event rather than a condition: the next tick starts its clear delay."""
        self._alarms.state(_GAP, message, now)

    def surround(self, surroundings: Surroundings, now: Now) -> None:
        self._alarms.state(_BROKER, surroundings.broker, now)
        storage = surroundings.storage_failed or surroundings.storage_low
        self._alarms.state(_STORAGE, storage, now, urgent=bool(surroundings.storage_failed))

    def tick(self, quiet_s: float, now: Now) -> None:
        """`quiet_s` is how long a spectrum has been expected."""
        alarms, conveyor = self._alarms, self._conveyor
        alarms.state(_GAP, "", now)
        self._report_feed(now)
        if conveyor.at_rest:
            alarms.silence(_SILENT, now)
        elif quiet_s > self._settings.no_spectra_s:
            message = f"No spectrum has arrived for {duration_text(quiet_s)}."
            alarms.report(_SILENT, True, lambda: message, now)

        empty_s = now.steady - (conveyor.empty_since or now.steady)
        suspect = conveyor.contradicted or empty_s > self._settings.empty_belt.max_s
        signal = ", but its signal says loaded" if conveyor.contradicted else ""
        alarms.report(
            _EMPTY,
            suspect and not conveyor.maintenance,
            lambda: f"The belt has seemed empty for {duration_text(empty_s)}{signal}.",
            now,
        )

    def _report_feed(self, now: Now) -> None:
        alarms = self._alarms
        bad = self._feed.bad(alarms.present(_BAD)) and not self._conveyor.maintenance
        alarms.report(_BAD, bad, self._describe_rejections, now)
        alarms.report(_SKEW, self._clock.behind_s is not None, self._describe_skew, now)

    def _describe_rejections(self) -> str:
        return f"Spectra are being rejected, the latest because {self._feed.last_fault}."

    def _describe_skew(self) -> str:
        behind_s = self._clock.behind_s or 0.0
        distance = f"{duration_text(abs(behind_s))} {'behind' if behind_s > 0 else 'ahead of'}"
        effect = " Lab values pair by sample id only." if self._clock.wrong else ""
        return f"The instrument's clock is {distance} this computer's.{effect}"

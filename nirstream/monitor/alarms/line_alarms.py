"""The alarms that concern a whole line: its feed, its clock, its belt and its surroundings."""

from typing import NamedTuple

from nirstream.monitor.alarms.kinds import AlarmName
from nirstream.monitor.alarms.machine import AlarmKey, Alarms
from nirstream.monitor.line_state import LineState
from nirstream.monitor.moments import Now, clock_text, duration_text
from nirstream.monitor.settings import MonitorSettings

_BAD, _SILENT, _EMPTY = AlarmKey("bad_spectra"), AlarmKey("no_spectra"), AlarmKey("no_product")
_SKEW, _UNSURE = AlarmKey("clock_skew"), AlarmKey("product_unsure")
_LIMITED = AlarmKey("broker_limited")
_OLD, _WHITE = AlarmKey("reference_old"), AlarmKey("white_changed")
_EVENTS = AlarmKey("data_gap"), AlarmKey("messages_refused"), AlarmKey("message_set_aside")
_BROKER, _STORAGE = AlarmKey("broker_down"), AlarmKey("storage_low")


class Surroundings(NamedTuple):
    """What is wrong outside the line, in words. Empty means nothing."""

    broker: str = ""
    storage_low: str = ""
    storage_failed: str = ""
    broker_limits: str = ""


class LineAlarms:
    def __init__(self, alarms: Alarms, state: LineState, settings: MonitorSettings) -> None:
        self._alarms, self._settings = alarms, settings
        self._signals, self._feed, self._clock = state.signals, state.feed, state.clock
        self._state = state

    def start(self) -> None:
        """The time in which the daemon was stopped is none in which the broker was away."""
        self._alarms.restart_delay(_BROKER)

    def spectrum_arrived(self, now: Now) -> None:
        self._alarms.silence(_SILENT, now)
        self._report_feed(now)

    def befall(self, name: AlarmName, message: str, now: Now) -> None:
        """An event rather than a condition: the next tick starts its clear delay."""
        self._alarms.state(AlarmKey(name), message, now)

    def surround(self, surroundings: Surroundings, now: Now) -> None:
        self._alarms.state(_BROKER, surroundings.broker, now)
        self._alarms.state(_LIMITED, surroundings.broker_limits, now)
        storage = surroundings.storage_failed or surroundings.storage_low
        self._alarms.state(_STORAGE, storage, now, urgent=bool(surroundings.storage_failed))

    def report_references(self, now: Now) -> None:
        references, limit_s = self._state.references, self._settings.references.max_age_h * 3600
        old = [
            f"The {name} reference dates from {clock_text(time)}."
            for name, time in references.times.items()
            if now.wall - time > limit_s
        ]
        self._alarms.state(_OLD, " ".join(old), now)
        self._alarms.state(_WHITE, references.doubt, now)

    def tick(self, quiet_s: float, now: Now) -> None:
        """`quiet_s` is how long a spectrum has been expected."""
        alarms, signals = self._alarms, self._signals
        for key in _EVENTS:
            alarms.state(key, "", now)
        alarms.state(_UNSURE, signals.product_doubt, now)
        self.report_references(now)
        self._report_feed(now)
        if signals.at_rest:
            alarms.silence(_SILENT, now)
        elif quiet_s > self._settings.no_spectra_s and not alarms.present(_SILENT):
            message = f"No spectrum has arrived since {clock_text(now.wall - quiet_s)}."
            alarms.report(_SILENT, True, lambda: message, now)

        empty_s = now.steady - (signals.empty_since or now.steady)
        suspect = signals.contradicted or empty_s > self._settings.empty_belt.max_s
        signal = ", but its signal says loaded" if signals.contradicted else ""
        alarms.report(
            _EMPTY,
            suspect and not signals.maintenance,
            lambda: f"The belt has seemed empty since {clock_text(now.wall - empty_s)}{signal}.",
            now,
        )

    def _report_feed(self, now: Now) -> None:
        alarms = self._alarms
        bad = self._feed.bad(alarms.present(_BAD)) and not self._signals.maintenance
        alarms.report(_BAD, bad, self._describe_rejections, now)
        alarms.report(_SKEW, self._clock.behind_s is not None, self._describe_skew, now)

    def _describe_rejections(self) -> str:
        return f"Spectra are being rejected, the latest because {self._feed.last_fault}."

    def _describe_skew(self) -> str:
        behind_s = self._clock.behind_s or 0.0
        distance = f"{duration_text(abs(behind_s))} {'behind' if behind_s > 0 else 'ahead of'}"
        effect = " Lab values pair by sample id only." if self._clock.wrong else ""
        return f"The instrument's clock is {distance} this computer's.{effect}"

"""A record of why a line sends nothing, for which there are no results to tell it."""

import sqlite3

from nirstream.monitor.alarms.machine import AlarmKey
from nirstream.monitor.line_monitor import LineMonitor
from nirstream.monitor.moments import Now
from nirstream.store.pauses import RENEWED_S, Stretch, add_pause

_SILENT = AlarmKey("no_spectra")


class IdleLog:
    def __init__(self, line: str, db: sqlite3.Connection) -> None:
        self._line, self._db = line, db
        self._kind, self._noted = "", 0.0

    def tick(self, monitor: LineMonitor, now: Now) -> None:
        signals = monitor.state.signals
        silent = "silent" if monitor.alarms.present(_SILENT) else ""
        kind = signals.state if signals.at_rest else silent
        if kind == self._kind and now.steady - self._noted < RENEWED_S:
            return
        if self._kind:
            since = now.wall - (now.steady - self._noted)
            add_pause(self._db, self._line, Stretch(since, now.wall, self._kind))
        if kind and kind != self._kind:
            add_pause(self._db, self._line, Stretch(now.wall, now.wall, kind))
        self._kind, self._noted = kind, now.steady

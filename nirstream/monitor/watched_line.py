"""What all of a line's watches share."""

from typing import NamedTuple

from nirstream.monitor.alarms.machine import Alarms
from nirstream.monitor.lab.history import History
from nirstream.monitor.line_state import LineState
from nirstream.monitor.settings import MonitorSettings


class WatchedLine(NamedTuple):
    settings: MonitorSettings
    state: LineState
    history: History
    alarms: Alarms

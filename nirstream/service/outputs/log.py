"""The log: alarms, commands, and complaints about messages."""

import logging

from nirstream.service.logs import Throttle
from nirstream.service.ports import Output
from nirstream.store.alarm_events import LoggedEvent
from nirstream.store.committed import Committed

log = logging.getLogger(__name__)


class LogOutput(Output):
    def __init__(self) -> None:
        self._throttle = Throttle(log)

    def deliver(self, committed: Committed) -> None:
        for line, texts in committed.complaints.items():
            self._throttle.write(line, logging.WARNING, f"{line}: {texts[-1]}", len(texts))
        if executed := committed.executed:
            by = executed.command.by or "someone unnamed"
            log.info("%s: %s (by %s)", executed.line, executed.outcome, by)
        for logged in committed.events:
            self._log_event(logged)

    def _log_event(self, logged: LoggedEvent) -> None:
        event, level = logged.event, logging.INFO
        text = f"{logged.subject} {event.change}"
        if event.change == "raised":
            level = logging.ERROR if event.severity == "critical" else logging.WARNING
            text += f". {event.message}"
        self._throttle.write((logged.subject, event.change, event.severity), level, text)

"""Spreading the news of alarms and health: to the log, the notifier and the retained topics."""

import logging
from collections.abc import Iterable

from nirstream.monitor.health import Health
from nirstream.pipeline.pipeline import Pipeline
from nirstream.service import clock
from nirstream.service.logs import Throttle
from nirstream.service.mqtt.publisher import Publisher
from nirstream.service.mqtt.retained import alarm_messages, daemon_message, health_message
from nirstream.service.outputs.notifications import Notifier
from nirstream.store.journal import LoggedEvent


class Announcer:
    def __init__(
        self, pipeline: Pipeline, publisher: Publisher, notifier: Notifier, daemon_id: str
    ) -> None:
        self._pipeline, self._publisher, self._notifier = pipeline, publisher, notifier
        self._daemon_id = daemon_id
        self._throttle = Throttle(logging.getLogger(__name__))
        self._stopped = False

    def announce(self, names: Iterable[str] | None = None) -> None:
        """Passes on the new alarm events, and renews these lines' retained topics, or all."""
        if events := self._pipeline.events:
            for logged in events:
                self._log(logged)
            events.clear()
            self._notifier.wake()
        if self._stopped:
            return
        now, lines = clock.now(), self._pipeline.lines
        messages = dict([daemon_message(self._daemon_id, online=True)])
        for line in (lines[name] for name in names or lines):
            messages |= alarm_messages(line)
            messages.update([health_message(line, line.monitor.health(now), self._daemon_id, now)])
        self._publisher.retain(messages, complete=names is None)

    def announce_stop(self) -> None:
        self._stopped = True
        now, health = clock.now(), Health("failure", "The daemon has stopped.")
        lines = self._pipeline.lines.values()
        messages = [health_message(line, health, self._daemon_id, now) for line in lines]
        self._publisher.retain(dict([*messages, daemon_message(self._daemon_id, online=False)]))

    def _log(self, logged: LoggedEvent) -> None:
        event, level = logged.event, logging.INFO
        text = f"{logged.subject} {event.change}"
        if event.change == "raised":
            level = logging.ERROR if event.severity == "critical" else logging.WARNING
            text += f". {event.message}"
        self._throttle.write((logged.subject, event.change, event.severity), level, text)

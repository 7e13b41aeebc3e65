"""The running daemon: messages in, one transaction, acknowledgements and results out.

Whatever has arrived is handled as one batch, with no timer. So a quiet line has low latency, and
a busy one, whose messages gather during each commit, has high throughput.
"""

import asyncio
import logging
from collections.abc import Mapping

from nirstream import __version__
from nirstream.config.schema import Config
from nirstream.config.setup import Setup
from nirstream.model.model import Model
from nirstream.monitor.alarms.line_alarms import Surroundings
from nirstream.monitor.commands import Command
from nirstream.pipeline.pipeline import Pipeline, StorageError
from nirstream.service import clock, systemd
from nirstream.service.housekeeping import Housekeeper
from nirstream.service.logs import Throttle
from nirstream.service.mqtt.broker import Broker
from nirstream.service.mqtt.publisher import Publisher
from nirstream.service.mqtt.retained import daemon_message
from nirstream.service.mqtt.subscriber import Delivery, Subscriber
from nirstream.service.outputs.log import Announcer
from nirstream.service.outputs.notifications import Channel, Notifier
from nirstream.service.outputs.prometheus import Metrics
from nirstream.service.ports import DaemonStatus
from nirstream.service.snapshot import line_status
from nirstream.store.database import setting

log = logging.getLogger(__name__)

_TICK_S = 1.0
_RETRY_S = 1.0
_CATCH_UP_S = 0.25

# Another program may lock the database for this long without an alarm.
_BRIEF_FAULT_S = 2.0

# What all lines together may read ahead of the store.
_READ_AHEAD_BYTES = 4_000_000


class Daemon:
    def __init__(self, pipeline: Pipeline, setup: Setup, broker: Broker) -> None:
        self.pipeline, self.config, self._broker = pipeline, setup.config, broker
        self.id = self.config.mqtt.client_id or f"nirstream-{setting(pipeline.db, 'daemon')}"
        self.metrics, self.notifier = Metrics(self), Notifier(pipeline)
        self.reloading, self.reload_error = False, ""
        will = daemon_message(self.id, online=False)
        self._publisher = Publisher(pipeline, self.id, broker, will, self._log_publisher)
        self._announcer = Announcer(pipeline, self._publisher, self.notifier, self.id)
        self._housekeeper = Housekeeper(pipeline, self.config)
        self._subscribers: dict[str, tuple[Subscriber, asyncio.Task[None]]] = {}
        self._waiting: dict[str, None] = {}
        self._work = asyncio.Event()
        self._storage_faults: dict[str, str] = {}
        self._failing_since = 0.0
        self._throttle = Throttle(log)
        self._stopping = False

    def start(self, channels: Mapping[str, Channel], tasks: asyncio.TaskGroup) -> None:
        self.follow(self.config, channels, tasks)
        for job in (self._publisher.run, self._housekeeper.run, self._process, self._tick):
            tasks.create_task(job())

    def follow(
        self, config: Config, channels: Mapping[str, Channel], tasks: asyncio.TaskGroup
    ) -> None:
        """Brings the connections and routes into line with the pipeline's configuration."""
        self.config = self._housekeeper.config = config
        for name in self._subscribers.keys() - config.lines.keys():
            self._subscribers.pop(name)[1].cancel()
            self._waiting.pop(name, None)
        for name, line in config.lines.items():
            if name not in self._subscribers:
                known = setting(self.pipeline.db, f"session:{name}") == f"{self.id}@{self._broker}"
                new = Subscriber(
                    name,
                    self.id,
                    self._broker,
                    known,
                    self._arrived,
                    self._log_line,
                    lambda: "batch" in self._storage_faults,
                )
                self._subscribers[name] = new, tasks.create_task(new.run())
            self._subscribers[name][0].configure(line, _READ_AHEAD_BYTES // len(config.lines))
        self.notifier.configure(channels, tasks)
        self._announcer.announce()

    async def finish(self) -> None:
        """Takes no more messages, and publishes what is left. The broker keeps the rest."""
        self._stopping = True
        for _, task in self._subscribers.values():
            task.cancel()
        self._announcer.announce_stop()
        await self._publisher.catch_up(2, acknowledged=True)

    def execute(self, line: str, command: Command, model: Model | None = None) -> str:
        outcome = self.pipeline.execute(line, command, clock.now(), model)
        log.info("%s: %s (by %s)", line, outcome, command.by or "someone unnamed")
        self._announcer.announce([line])
        return outcome

    def obstacle(self) -> str:
        """Why the daemon is not ready to score, if so."""
        problems = [subscriber.problem for subscriber, _ in self._subscribers.values()]
        problems += [self._publisher.problem, *self._storage_faults.values()]
        return next(filter(None, problems), "")

    def status(self) -> DaemonStatus:
        now, lines = clock.now(), []
        for name, line in self.pipeline.lines.items():
            lag_s = now.steady - self._subscribers[name][0].not_before
            lines.append(line_status(line, not self._broker_problem(name), lag_s, now))
        return DaemonStatus(
            id=self.id,
            version=__version__,
            time=now.wall,
            ready=not self.obstacle(),
            reloading=self.reloading,
            reload_error=self.reload_error,
            outbox=self._housekeeper.outbox,
            storage=self._housekeeper.usage,
            lines=lines,
        )

    def _arrived(self, line: str) -> None:
        if line in self._subscribers:  # one that a reload has removed may still be reading
            self._waiting[line] = None
            self._work.set()

    async def _process(self) -> None:
        while await self._work.wait() and not self._stopping:
            self._work.clear()
            deliveries = {name: self._subscribers[name][0].take() for name in self._waiting}
            self._waiting.clear()
            while not self._commit(deliveries):
                await asyncio.sleep(_RETRY_S)
            await self._publisher.catch_up(_CATCH_UP_S)

    def _commit(self, deliveries: dict[str, Delivery]) -> bool:
        """Only what is committed is acknowledged."""
        for name in deliveries.keys() - self.pipeline.lines.keys():
            del deliveries[name]  # removed by a reload while the store was failing
        batches = {name: d.messages for name, d in deliveries.items() if d.messages}
        if batches:
            now, missing = clock.now(), {name: self._missing(name) for name in batches}
            try:
                complaints = self.pipeline.process(batches, now)
            except StorageError as error:
                self._storage_failed("batch", error)
                return False
            self._publisher.send_new()
            self.metrics.batch_seconds.observe(clock.steady() - now.steady)
            for name, texts in complaints.items():
                if self._missing(name) > missing[name]:
                    self._subscribers[name][0].suspect_loss()
                if texts:
                    self._throttle.write(name, logging.WARNING, f"{name}: {texts[-1]}", len(texts))
        self._storage_faults.pop("batch", None)
        for delivery in deliveries.values():
            delivery.acknowledge()
        if self.pipeline.events:
            self._announcer.announce({logged.line for logged in self.pipeline.events})
        return True

    def _missing(self, line: str) -> int:
        return self.pipeline.lines[line].monitor.state.feed.missing

    async def _tick(self) -> None:
        while True:
            try:
                self.pipeline.tick(self._surroundings(), clock.now())
                self._storage_faults.pop("tick", None)
            except StorageError as error:
                self._storage_failed("tick", error)
            self._announcer.announce()
            # All work is on this loop, so a tick shows that none of it hangs.
            systemd.notify(f"WATCHDOG=1\nSTATUS={self.obstacle() or 'Scoring'}")
            await asyncio.sleep(_TICK_S)

    def _storage_failed(self, work: str, error: StorageError) -> None:
        if not self._storage_faults:
            self._failing_since = clock.steady()
        self._storage_faults[work] = (
            f"Nothing can be stored ({error}), so no spectrum is scored. They wait at the broker."
        )
        self.pipeline.alarm_from_memory(self._surroundings(), clock.now())
        self._announcer.announce()

    def _surroundings(self) -> dict[str, Surroundings]:
        lasting = clock.steady() - self._failing_since >= _BRIEF_FAULT_S
        failed = next(iter(self._storage_faults.values()), "") if lasting else ""
        return {
            name: Surroundings(self._broker_problem(name), self._housekeeper.warning, failed)
            for name in self.pipeline.lines
        }

    def _broker_problem(self, name: str) -> str:
        config = self.config.lines[name]
        own = config.topic(name, "result"), config.topic(name, "health")
        refusals = (
            f"The broker refuses messages on {topic}: {reason}."
            for topic, reason in self._publisher.refused.items()
            if topic in own or topic.startswith(config.topic(name, "alarm") + "/")
        )
        return self._subscribers[name][0].problem or self._publisher.problem or next(refusals, "")

    def _log_line(self, name: str) -> None:
        if name not in self._subscribers:
            return
        subscriber = self._subscribers[name][0]
        if subscriber.has_session:
            self.pipeline.settings[f"session:{name}"] = f"{self.id}@{self._broker}"
        if subscriber.problem:
            self._throttle.write("broker", logging.WARNING, f"{name}: {subscriber.problem}")
        else:
            topic = self.config.lines[name].topic(name, "spectrum")
            self._throttle.write((name, "broker"), logging.INFO, f"{name}: listening on {topic}")

    def _log_publisher(self) -> None:
        refused = [f"The broker refuses {t}: {why}." for t, why in self._publisher.refused.items()]
        if problem := self._publisher.problem or next(iter(refused), ""):
            self._throttle.write("broker", logging.WARNING, problem)

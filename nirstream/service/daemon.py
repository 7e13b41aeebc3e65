"""The running daemon: messages in, one transaction, acknowledgements and results out.

Whatever has arrived is handled as one batch, with no timer. So a quiet line has low latency, and
a busy one, whose messages gather during each commit, has high throughput.
"""

import asyncio
import sqlite3
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

from nirstream import __version__
from nirstream.config.schema import Config
from nirstream.config.setup import Setup
from nirstream.model.model import Model
from nirstream.monitor import snapshot
from nirstream.monitor.alarms.line_alarms import Surroundings
from nirstream.monitor.batch_record import BatchRecord
from nirstream.monitor.commands import Command, SetState
from nirstream.monitor.status import AlarmStatus, AnalyteDetail, LineStatus, Link
from nirstream.pipeline.crash_guard import CrashGuard
from nirstream.pipeline.pipeline import Pipeline
from nirstream.service import clock, systemd
from nirstream.service.housekeeping import Housekeeper
from nirstream.service.mqtt.broker import Broker
from nirstream.service.mqtt.inputs import Inputs
from nirstream.service.mqtt.publisher import Publisher
from nirstream.service.mqtt.subscriber import Delivery
from nirstream.service.outputs.log import LogOutput
from nirstream.service.outputs.mqtt_topics import MqttOutput, daemon_message, encode_results
from nirstream.service.outputs.notifications import Notifier
from nirstream.service.outputs.prometheus.output import Metrics
from nirstream.service.plc.panel import Panel
from nirstream.service.plc.writes import Writes
from nirstream.service.ports import Controls, DaemonStatus, Output
from nirstream.service.steps import in_steps
from nirstream.store.committed import Committed
from nirstream.store.settings import setting
from nirstream.store.transaction import StorageError

_TICK_S = 1.0
_ALARMS_A_TICK = 2000
_RETRY_S = 1.0
_CATCH_UP_S = 0.25

# Another program may lock the database for this long without an alarm.
_BRIEF_FAULT_S = 2.0


class Daemon(Controls):
    def __init__(self, db: sqlite3.Connection, setup: Setup, guard: CrashGuard) -> None:
        """Starts the lines, within the caller's transaction. Nothing moves until `run`."""
        self.config, self._guard = setup.config, guard
        self.reloading, self.reload_error = False, ""
        self._pipeline, broker = Pipeline(db, encode_results), Broker(setup.config.mqtt)
        self._notifier = Notifier(db)
        self._started = self._pipeline.start(setup, clock.now())
        self._id = self.config.mqtt.client_id or f"nirstream-{setting(db, 'daemon')}"
        self._storage_faults: dict[str, str] = {}
        self._failing_since = 0.0
        self._inputs = Inputs(db, self._id, broker, lambda: "batch" in self._storage_faults)
        self._publisher = Publisher(db, self._id, broker, daemon_message(self._id, online=False))
        self._housekeeper, self._metrics = Housekeeper(db, self.config), Metrics(self)
        self._outputs: list[Output] = [
            *self._control_systems(db),
            MqttOutput(self._publisher, self, self._id),
            self._metrics,
            self._notifier,
            LogOutput(),
        ]
        self._follow(self.config, self.prepare(self.config))

    async def open(self) -> None:
        """Takes the outputs' ports, but answers nobody before `run`."""
        for output in self._outputs:
            await output.open()

    async def run(self) -> None:
        self._deliver(self._started)
        async with asyncio.TaskGroup() as tasks:
            jobs = self._inputs.run, self._housekeeper.run, self._process, self._tick
            for job in (*(output.run for output in self._outputs), *jobs):
                tasks.create_task(job())

    async def finish(self) -> None:
        """Takes no more messages, and publishes what is left. The broker keeps the rest."""
        self._inputs.close()
        await asyncio.gather(*(output.close() for output in self._outputs))

    def prepare(self, config: Config) -> list[Callable[[], None]]:
        """For `reload`. It changes nothing, and may block or raise InputError."""
        return [output.prepare(config) for output in self._outputs]

    def reload(self, setup: Setup, prepared: list[Callable[[], None]]) -> None:
        """All of it, or none if this raises."""
        committed = self._pipeline.configure(setup, clock.now())
        self._follow(setup.config, prepared)
        self._deliver(committed)

    def execute(self, line: str, command: Command, model: Model | None = None) -> str:
        committed = self._pipeline.execute(line, command, clock.now(), model)
        self._deliver(committed)
        assert committed.executed
        return committed.executed.outcome

    def is_news(self, line: str, command: SetState) -> bool:
        return self._pipeline.lines[line].saved.monitor.signals.would_change(command)

    def obstacle(self) -> str:
        problems = [self._inputs[name].problem for name in self.config.lines]
        problems += [self._publisher.problem, *self._storage_faults.values()]
        return next(filter(None, problems), "")

    def status(self, *, with_lines: bool = True) -> DaemonStatus:
        return DaemonStatus(
            id=self._id,
            version=__version__,
            time=clock.now().wall,
            ready=not self.obstacle(),
            reloading=self.reloading,
            reload_error=self.reload_error,
            outbox=self._publisher.waiting,
            storage=self._housekeeper.usage,
            routes=dict(self._notifier.routes),
            lines=list(map(self.line_status, self.config.lines)) if with_lines else [],
        )

    def line_status(self, line: str) -> LineStatus:
        running = self._pipeline.lines[line]
        link = Link(not self._broker_problem(line), self._inputs[line].lag_s)
        return snapshot.line_status(running.monitor, link, running.saved.counts, clock.now())

    def alarm_statuses(self, line: str, *, ever_stirred: bool = False) -> Sequence[AlarmStatus]:
        return snapshot.alarm_statuses(self._pipeline.lines[line].monitor, ever_stirred)

    def detail(self, line: str, product: str, analyte: str) -> AnalyteDetail:
        monitor = self._pipeline.lines[line].monitor
        return snapshot.analyte_detail(monitor, product, analyte, clock.now())

    def running_batches(self, line: str) -> Sequence[BatchRecord]:
        return self._pipeline.lines[line].saved.batches

    async def metrics_text(self) -> list[bytes]:
        return await self._metrics.render()

    def _control_systems(self, db: sqlite3.Connection) -> list[Output]:
        """Each is imported only if it is configured, for the sake of memory and a quick start."""
        panel, servers = Panel(self), list[Output]()
        if self.config.modbus:
            from nirstream.service.outputs.modbus import ModbusOutput

            servers.append(ModbusOutput(self.config.modbus, panel, Writes(db, self, "modbus")))
        if self.config.opcua:
            from nirstream.service.outputs.opcua.output import OpcUaOutput

            writes = Writes(db, self, "opcua")
            servers.append(OpcUaOutput(self.config.opcua, self.config.state_dir, panel, writes))
        return [panel, *servers] if servers else []

    def _follow(self, config: Config, prepared: list[Callable[[], None]]) -> None:
        self.config = self._housekeeper.config = config
        self._inputs.configure(config)
        for put_into_effect in prepared:
            put_into_effect()

    def _deliver(self, committed: Committed) -> None:
        for output in self._outputs:
            output.deliver(committed)

    async def _process(self) -> None:
        while True:
            deliveries = await self._inputs.take()
            while not self._commit(deliveries):
                await asyncio.sleep(_RETRY_S)
            await self._publisher.catch_up(_CATCH_UP_S)

    def _commit(self, deliveries: dict[str, Delivery]) -> bool:
        """Only what is committed is acknowledged."""
        for name in deliveries.keys() - self.config.lines.keys():
            del deliveries[name]  # removed by a reload while the store was failing
        if batches := {name: d.messages for name, d in deliveries.items() if d.messages}:
            try:
                committed = self._guard.watch(
                    lambda: self._pipeline.process(batches, clock.now(), self._guard.parts)
                )
            except StorageError as error:
                self._storage_failed("batch", error)
                return False
            self._deliver(committed)
            for name in committed.signals_wanted:
                self._inputs[name].ask_for_signals()
        self._storage_faults.pop("batch", None)
        for delivery in deliveries.values():
            delivery.acknowledge()
        return True

    async def _tick(self) -> None:
        while True:
            try:
                async for lines in in_steps(self._lines_to_tick()):
                    self._deliver(self._pipeline.tick(self._surroundings(lines), clock.now()))
                self._inputs.keep_sessions()
                self._storage_faults.pop("tick", None)
            except StorageError as error:
                self._storage_failed("tick", error)
            # All work is on this loop, so a tick shows that none of it hangs.
            systemd.notify(f"WATCHDOG=1\nSTATUS={self.obstacle() or 'Scoring'}")
            await asyncio.sleep(_TICK_S)

    def _lines_to_tick(self) -> list[list[str]]:
        """In groups, each for one transaction. Only a very large site has more than one."""
        groups, alarms = defaultdict(list), 0
        for name, line in self._pipeline.lines.items():
            groups[alarms // _ALARMS_A_TICK].append(name)
            alarms += len(line.monitor.alarm_keys)
        return list(groups.values())

    def _storage_failed(self, work: str, error: StorageError) -> None:
        if not self._storage_faults:
            self._failing_since = clock.steady()
        self._storage_faults[work] = (
            f"Nothing can be stored ({error}), so no spectrum is scored. They wait at the broker."
        )
        self._deliver(
            self._pipeline.alarm_from_memory(self._surroundings(self.config.lines), clock.now())
        )

    def _surroundings(self, lines: Iterable[str]) -> dict[str, Surroundings]:
        lasting = clock.steady() - self._failing_since >= _BRIEF_FAULT_S
        failed = next(iter(self._storage_faults.values()), "") if lasting else ""
        return {
            name: Surroundings(
                broker=self._broker_problem(name),
                storage_low=self._housekeeper.warning,
                storage_failed=failed,
                broker_limits=self._inputs[name].limits,
            )
            for name in lines
            if name in self.config.lines
        }

    def _broker_problem(self, name: str) -> str:
        config = self.config.lines[name]
        own = config.topic(name, "result"), config.topic(name, "health")
        refusals = (
            f"The broker refuses messages on {topic}: {reason}."
            for topic, reason in self._publisher.refused.items()
            if topic in own or topic.startswith(config.topic(name, "alarm") + "/")
        )
        return self._inputs[name].problem or self._publisher.problem or next(refusals, "")

"""All lines over one database, where every change is one transaction.

The monitors change as they work. If the transaction fails they are rebuilt from the state last
committed, so that the same batch can be tried again as if for the first time.
"""

import sqlite3
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from typing import TypeAlias

from msgspec import Struct
from msgspec.structs import replace

from nirstream.config.schema import LineConfig
from nirstream.config.setup import Setup
from nirstream.model.model import Model
from nirstream.monitor.alarms.line_alarms import Surroundings
from nirstream.monitor.batch_record import BatchRecord
from nirstream.monitor.commands import Activate, Command, Rollback
from nirstream.monitor.moments import Now
from nirstream.monitor.result import Result
from nirstream.pipeline.addressing import keep_addresses, wanted_addresses
from nirstream.pipeline.intake import Intake, Message
from nirstream.pipeline.renaming import check_new_lines
from nirstream.pipeline.running_line import RunningLine
from nirstream.pipeline.saved_line import decode_line, encode_line
from nirstream.pipeline.starting import check_setup, start_line
from nirstream.store.addresses import Address
from nirstream.store.alarm_events import LoggedEvent, add_events, last_event_number
from nirstream.store.committed import Committed, Executed
from nirstream.store.lines import line_state, save_line_state
from nirstream.store.migrations import migrate
from nirstream.store.model_data import keep_data
from nirstream.store.models import Models
from nirstream.store.outbox import Outgoing, add_outgoing, last_outgoing
from nirstream.store.transaction import StorageError, passing_faults, transaction

# Gives a line's news as a durable output will send them, numbered from a serial, for the outbox of
# the same commit.
Encoder: TypeAlias = Callable[
    [str, LineConfig, Sequence[Result | BatchRecord], int, Now], Sequence[Outgoing]
]

# Gives a line's messages in the parts in which they are to be taken.
Splitter: TypeAlias = Callable[[str, Sequence[Message]], Iterable[Sequence[Message]]]


class _News(Struct):
    """What the lines have brought forth in the transaction that is under way."""

    results: list[Result] = []
    outgoing: list[Outgoing] = []


class Pipeline:
    """Each method that changes anything returns what it committed, or raises and changes nothing.

    StorageError means that it is worth trying again.
    """

    def __init__(self, db: sqlite3.Connection, encode: Encoder | None = None) -> None:
        self.lines: dict[str, RunningLine] = {}
        self._db, self._models, self._encode = db, Models(db), encode
        self._last_event = self._last_outgoing = 0
        self._news = _News()
        self._unsaved_events: list[LoggedEvent] = []
        self._good: dict[str, bytes] = {}
        self._stored: dict[str, bytes] = {}
        self._broken: set[str] = set()

    def start(self, setup: Setup, now: Now) -> Committed:
        """Migrates an old database and starts the lines, within the caller's transaction.

        So a start that fails for any reason leaves a database that the old release can open.
        """
        migrate(self._db)
        self._last_event = last_event_number(self._db)
        self._last_outgoing = last_outgoing(self._db)
        check_new_lines(self._db, setup)
        self.lines = self._start_lines(setup, now)
        started = Committed(now, addresses=self._keep_addresses(self.lines))
        return self._keep(*self._save(self.lines, now), started)

    def configure(self, setup: Setup, now: Now) -> Committed:
        """Starts, changes or drops lines: all of them, or none."""
        lines: dict[str, RunningLine] = {}

        def work() -> Committed:
            check_setup(self._db, setup)
            lines.update(self._start_lines(setup, now))
            return Committed(now, addresses=self._keep_addresses(lines))

        committed = self.change([], now, work, starting=lines)
        self.lines = lines
        return committed

    def process(
        self, batches: Mapping[str, Sequence[Message]], now: Now, split: Splitter | None = None
    ) -> Committed:
        """Takes each line's messages."""

        def work() -> Committed:
            intakes = {name: Intake(self.lines[name], self._db, now) for name in batches}
            for name, messages in batches.items():
                for part in split(name, messages) if split else [messages]:
                    intakes[name].take(part)
                    self._gather(self.lines[name], now)
            return Committed(
                now,
                messages=sum(map(len, batches.values())),
                complaints={
                    name: each.complaints for name, each in intakes.items() if each.complaints
                },
                signals_wanted=[name for name, each in intakes.items() if each.signals_wanted],
            )

        return self.change(batches, now, work)

    def execute(
        self, line: str, command: Command, now: Now, model: Model | None = None
    ) -> Committed:
        """`model` is stored first, for a command that names it."""

        def work() -> Committed:
            if model:
                self._models.add(model)
            outcome = self.lines[line].execute(command, now)
            switched = isinstance(command, Activate | Rollback)
            addresses = self._keep_addresses(self.lines) if switched else []
            return Committed(now, executed=Executed(line, command, outcome), addresses=addresses)

        return self.change([line], now, work)

    def tick(self, surroundings: Mapping[str, Surroundings], now: Now) -> Committed:
        """Lets time pass on these lines."""

        def work() -> Committed:
            for name, around in surroundings.items():
                line = self.lines[name]
                line.monitor.surround(around, now)
                line.tick(now, connected=not (around.broker or around.storage_failed))
            return Committed(now)

        return self.change(surroundings, now, work)

    def settle(self, line: str, now: Now) -> Committed:
        def work() -> Committed:
            self.lines[line].settle(now)
            return Committed(now)

        return self.change([line], now, work)

    def alarm_from_memory(self, surroundings: Mapping[str, Surroundings], now: Now) -> Committed:
        """While nothing can be stored. The events are saved with the next commit."""
        for name, line in self.lines.items():
            line.monitor.surround(surroundings[name], now)
            self._good[name] = encode_line(line.saved)
        events = self._collect_events(self.lines)
        self._unsaved_events += events
        self._last_event += len(events)
        return Committed(now, events=events)

    def change(
        self,
        names: Iterable[str],
        now: Now,
        work: Callable[[], Committed],
        starting: Mapping[str, RunningLine] | None = None,
    ) -> Committed:
        """Commits what `work` does to the named lines, or to those that it is `starting`."""
        names, begun = list(names), False
        try:
            with transaction(self._db):
                self._rebuild(now)
                begun = True
                done = work()
                changed = starting or {name: self.lines[name] for name in names}
                states, events = self._save(changed, now)
        except BaseException:
            self._news = _News()
            self._models.settle(committed=False)
            self._broken.update(names if begun else [])
            with suppress(StorageError), passing_faults():  # or else the next transaction will
                self._rebuild(now)
            raise
        return self._keep(states, events, done)

    def _start_lines(self, setup: Setup, now: Now) -> dict[str, RunningLine]:
        for model, kept in setup.data.items():
            keep_data(self._db, model, kept)
        lines = {}
        for name in setup.config.lines:
            earlier = self.lines.get(name)
            saved = decode_line(self._good[name] if earlier else line_state(self._db, name))
            lines[name] = start_line(self._db, self._models, setup, name, saved, earlier, now)
        return lines

    def _keep_addresses(self, lines: Mapping[str, RunningLine]) -> list[Address]:
        wanted: list[Address] = []
        for name, line in lines.items():
            models = {product: watch.model for product, watch in line.monitor.products.items()}
            wanted += wanted_addresses(name, line.config, models)
        return keep_addresses(self._db, wanted)

    def _gather(self, line: RunningLine, now: Now) -> None:
        results, batches = line.take_news()
        if not (results or batches):
            return
        self._news.results += results
        records: list[Result | BatchRecord] = [*results, *batches]
        if self._encode:
            first = self._last_outgoing + 1
            self._news.outgoing += self._encode(line.name, line.config, records, first, now)
            self._last_outgoing += len(records)

    def _save(
        self, lines: Mapping[str, RunningLine], now: Now
    ) -> tuple[dict[str, bytes], list[LoggedEvent]]:
        for line in lines.values():
            self._gather(line, now)
        add_outgoing(self._db, self._news.outgoing)
        states = {name: encode_line(line.saved) for name, line in lines.items()}
        events = self._collect_events(lines)
        if self._unsaved_events:
            states = self._good | states
        for name, state in states.items():
            if state != self._stored.get(name):
                save_line_state(self._db, name, state)
        add_events(self._db, self._unsaved_events + events)
        return states, events

    def _keep(
        self, states: dict[str, bytes], events: list[LoggedEvent], done: Committed
    ) -> Committed:
        self._good |= states
        self._stored |= states
        self._models.settle(committed=True)
        self._unsaved_events.clear()
        self._last_event += len(events)
        news, self._news = self._news, _News()
        return replace(done, events=events, results=news.results, outgoing=news.outgoing)

    def _rebuild(self, now: Now) -> None:
        for name in self._broken & self.lines.keys():
            old, saved = self.lines[name], decode_line(self._good[name])
            self.lines[name] = line = RunningLine(
                name, old.config, saved, self._db, self._models, now, old.files
            )
            old.monitor.alarms.events.clear()
            line.monitor.take_over(old.monitor)
        self._broken.clear()

    def _collect_events(self, lines: Mapping[str, RunningLine]) -> list[LoggedEvent]:
        events: list[LoggedEvent] = []
        for name, line in lines.items():
            for event in line.monitor.alarms.events:
                events.append(LoggedEvent(self._last_event + len(events) + 1, name, event))
            line.monitor.alarms.events.clear()
        return events


def started_pipeline(
    db: sqlite3.Connection, setup: Setup, now: Now, encode: Encoder | None = None
) -> Pipeline:
    pipeline = Pipeline(db, encode)
    with transaction(db):
        pipeline.start(setup, now)
    return pipeline

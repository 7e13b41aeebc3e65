"""All lines over one database, where every change is one transaction.

The monitors change as they work. If the transaction fails they are rebuilt from the state last
committed, so that the same batch can be tried again as if for the first time.
"""

import logging
import sqlite3
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager

import msgspec

from nirstream.config.setup import Setup
from nirstream.model.model import Model
from nirstream.monitor.alarms.line_alarms import Surroundings
from nirstream.monitor.commands import Command
from nirstream.monitor.records import Now
from nirstream.pipeline.activation import Models
from nirstream.pipeline.intake import Message, take_messages
from nirstream.pipeline.running_line import Line, decode_line, follow_files
from nirstream.store import journal
from nirstream.store.database import is_passing, save_setting
from nirstream.store.journal import LoggedEvent
from nirstream.store.lines import line_state, save_line_state, take_restored_mark
from nirstream.store.results import last_serial, remove_outgoing

log = logging.getLogger(__name__)
_encode = msgspec.json.Encoder().encode


class StorageError(OSError):
    """The disk is full or failing, or the database is locked. Nothing was changed."""


class Pipeline:
    """`published` and `settings` are written with the next transaction, and so cost no commit.

    `events` collects the alarm events that have taken effect, for the caller to empty.
    """

    def __init__(self, db: sqlite3.Connection, setup: Setup, now: Now) -> None:
        self.db, self.models = db, Models(db)
        self.lines: dict[str, Line] = {}
        self.published: set[int] = set()
        self.settings: dict[str, str] = {}
        self.events: list[LoggedEvent] = []
        self.last_event = journal.last_event_number(db)
        self._unsaved_events: list[LoggedEvent] = []
        self._good: dict[str, bytes] = {}
        self._stored: dict[str, bytes] = {}
        self._broken: set[str] = set()
        self.configure(setup, now)

    def configure(self, setup: Setup, now: Now) -> None:
        """Starts, changes or drops lines: all of them, or none if this raises."""
        lines: dict[str, Line] = {}
        with self.transaction([], now, starting=lines):
            for name in setup.config.lines:
                lines[name] = self._start(name, setup, self.lines.get(name), now)
        self.lines = lines

    def process(self, batches: Mapping[str, Sequence[Message]], now: Now) -> dict[str, list[str]]:
        """Takes each line's messages, and returns its complaints about them."""
        with self.transaction(batches, now):
            return {
                name: take_messages(self.lines[name], messages, self.db, now)
                for name, messages in batches.items()
            }

    def execute(self, line: str, command: Command, now: Now, model: Model | None = None) -> str:
        """`model` is stored first, for a command that activates it."""
        with self.transaction([line], now):
            if model:
                self.models.add(model)
            return self.lines[line].execute(command, now)

    def tick(self, surroundings: Mapping[str, Surroundings], now: Now) -> None:
        with self.transaction(self.lines, now):
            for name, line in self.lines.items():
                around = surroundings[name]
                line.monitor.surround(around, now)
                line.monitor.tick(now, connected=not (around.broker or around.storage_failed))

    def alarm_from_memory(self, surroundings: Mapping[str, Surroundings], now: Now) -> None:
        """While nothing can be stored. The events are saved with the next commit."""
        for name, line in self.lines.items():
            line.monitor.surround(surroundings[name], now)
            self._good[name] = _encode(line.saved)
        events = self._collect_events(self.lines)
        self._unsaved_events += events
        self._announce(events)

    def events_after(self, number: int, most: int) -> list[LoggedEvent]:
        unsaved = [logged for logged in self._unsaved_events if logged.number > number]
        try:
            return (journal.events_after(self.db, number, most) + unsaved)[:most]
        except sqlite3.Error as error:
            if not is_passing(error):
                raise
            return unsaved if unsaved and unsaved[0].number == number + 1 else []

    @contextmanager
    def transaction(
        self, names: Iterable[str], now: Now, starting: Mapping[str, Line] | None = None
    ) -> Iterator[None]:
        """Commits what the block does to the named lines, or to those that it is `starting`.

        Raises StorageError if it cannot.
        """
        db, names, begun = self.db, list(names), False
        try:
            db.execute("BEGIN IMMEDIATE")
            self._rebuild(now)
            begun = True
            yield
            lines = starting or {name: self.lines[name] for name in names}
            states = {name: _encode(line.saved) for name, line in lines.items()}
            events = self._collect_events(lines)
            if self._unsaved_events:
                states = self._good | states
            self._save(states, events)
            db.execute("COMMIT")
        except BaseException as error:
            self._undo(names if begun else [], now)
            if isinstance(error, sqlite3.Error) and is_passing(error):
                raise StorageError(str(error)) from None
            raise
        self._good |= states
        self._stored |= states
        self.published.clear()
        self.settings.clear()
        self._unsaved_events.clear()
        self._announce(events)

    def _save(self, states: dict[str, bytes], events: list[LoggedEvent]) -> None:
        db = self.db
        for name, state in states.items():
            if state != self._stored.get(name):
                save_line_state(db, name, state)
        if events or self._unsaved_events:
            journal.add_events(db, self._unsaved_events + events)
        if self.published:
            remove_outgoing(db, self.published)
        for key, value in self.settings.items():
            save_setting(db, key, value)

    def _undo(self, names: Iterable[str], now: Now) -> None:
        self._broken.update(names)
        try:
            if self.db.in_transaction:
                self.db.execute("ROLLBACK")
            self._rebuild(now)
        except sqlite3.Error as error:
            log.debug("cannot read the database either: %s", error)  # the next transaction will

    def _rebuild(self, now: Now) -> None:
        for name in self._broken & self.lines.keys():
            old, saved = self.lines[name], decode_line(self._good[name])
            self.lines[name] = Line(name, old.config, saved, self.db, self.models, now)
            old.monitor.alarms.events.clear()
            self.lines[name].monitor.take_over(old.monitor)
        self._broken.clear()

    def _start(self, name: str, setup: Setup, old: Line | None, now: Now) -> Line:
        saved = decode_line(self._good.get(name) or line_state(self.db, name))
        for model in setup.models[name].values():
            self.models.add(model)
        for command, outcome in follow_files(saved, setup.models[name]):
            journal.add_command(self.db, name, now.wall, last_serial(self.db), command, outcome)
        line = Line(name, setup.config.lines[name], saved, self.db, self.models, now)
        if old:
            line.monitor.take_over(old.monitor)
        line.monitor.start(now)
        if take_restored_mark(self.db, name):
            line.forget_signals(now)
        return line

    def _collect_events(self, lines: Mapping[str, Line]) -> list[LoggedEvent]:
        events: list[LoggedEvent] = []
        for name, line in lines.items():
            for event in line.monitor.alarms.events:
                events.append(LoggedEvent(self.last_event + len(events) + 1, name, event))
            line.monitor.alarms.events.clear()
        return events

    def _announce(self, events: list[LoggedEvent]) -> None:
        self.events += events
        self.last_event += len(events)

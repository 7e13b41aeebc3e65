"""The subscribers of all lines, and what has arrived through them."""

import asyncio
import logging
import sqlite3
from collections.abc import Callable
from contextlib import suppress

from nirstream.config.schema import Config
from nirstream.service.logs import Throttle
from nirstream.service.mqtt.broker import Broker
from nirstream.service.mqtt.subscriber import Delivery, Subscriber
from nirstream.store.sessions import Session, save_session, stored_session
from nirstream.store.transaction import StorageError, transaction

# What all lines together may read ahead of the store.
_READ_AHEAD_BYTES = 4_000_000


class Inputs:
    def __init__(
        self, db: sqlite3.Connection, daemon_id: str, broker: Broker, stalled: Callable[[], bool]
    ) -> None:
        """`stalled` says that nothing is being stored."""
        self._db, self._daemon_id, self._broker, self._stalled = db, daemon_id, broker, stalled
        self._subscribers: dict[str, Subscriber] = {}
        self._tasks: dict[str, asyncio.Task[None]] = {}
        self._kept: dict[str, Session] = {}
        self._spectrum_topics: dict[str, str] = {}
        self._waiting: dict[str, None] = {}
        self._arrival, self._new_lines = asyncio.Event(), asyncio.Event()
        self._throttle, self._closed = Throttle(logging.getLogger(__name__)), False

    def __getitem__(self, line: str) -> Subscriber:
        return self._subscribers[line]

    def configure(self, config: Config) -> None:
        for name in self._subscribers.keys() - config.lines.keys():
            del self._subscribers[name]
            self._waiting.pop(name, None)
            if task := self._tasks.pop(name, None):
                task.cancel()
        for name, line in config.lines.items():
            if name not in self._subscribers:
                session = self._kept[name] = stored_session(self._db, name)
                self._subscribers[name] = Subscriber(
                    name,
                    self._daemon_id,
                    self._broker,
                    session,
                    self._arrived,
                    self._changed,
                    self._stalled,
                )
            self._subscribers[name].configure(line, _READ_AHEAD_BYTES // len(config.lines))
            self._spectrum_topics[name] = line.topic(name, "spectrum")
        self._new_lines.set()

    async def run(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            while await self._new_lines.wait():
                self._new_lines.clear()
                for name, subscriber in self._subscribers.items():
                    if name not in self._tasks:
                        self._tasks[name] = tasks.create_task(subscriber.run())

    def close(self) -> None:
        self._closed = True
        for task in self._tasks.values():
            task.cancel()

    async def take(self) -> dict[str, Delivery]:
        """All that has arrived, by line, as soon as there is anything."""
        while await self._arrival.wait() and self._closed:
            self._arrival.clear()
        self._arrival.clear()
        deliveries = {name: self._subscribers[name].take() for name in self._waiting}
        self._waiting.clear()
        return deliveries

    def keep_sessions(self) -> None:
        """So that the next run knows a lost session, and messages under a topic it has left."""
        sessions = {name: each.session for name, each in self._subscribers.items()}
        changed = {name: s for name, s in sessions.items() if s.owner and s != self._kept[name]}
        if changed:
            with transaction(self._db):
                for name, session in changed.items():
                    save_session(self._db, name, session)
            self._kept |= changed

    def _arrived(self, line: str) -> None:
        if line in self._subscribers:  # one that a reload has removed may still be reading
            self._waiting[line] = None
            self._arrival.set()

    def _changed(self, line: str) -> None:
        if line not in self._subscribers:
            return
        with suppress(StorageError):  # each tick tries again
            self.keep_sessions()
        if problem := self._subscribers[line].problem:
            self._throttle.write("broker", logging.WARNING, f"{line}: {problem}")
        else:
            self._throttle.write(
                line, logging.INFO, f"{line}: listening on {self._spectrum_topics[line]}"
            )

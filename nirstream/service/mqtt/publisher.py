"""The way out to the broker: results from the outbox, and the retained topics.

It has a connection of its own. On a line's, the broker's acknowledgements would queue behind the
unread spectra.
"""

import asyncio
import json
import logging
import sqlite3
from collections import deque
from collections.abc import Mapping, Sequence
from contextlib import suppress
from math import inf

from nirstream.formats.payloads.result_encoder import as_backlog
from nirstream.service.clock import steady
from nirstream.service.logs import Throttle
from nirstream.service.mqtt.broker import Broker, BrokerError, reconnecting
from nirstream.service.mqtt.connection import Connection
from nirstream.store.outbox import (
    Outgoing,
    count_outgoing,
    last_outgoing,
    outgoing,
    remove_outgoing,
)
from nirstream.store.settings import save_setting, setting
from nirstream.store.transaction import StorageError, passing_faults, transaction

_READ_AHEAD = 1000
_RETRY_REFUSED_S = 5.0

# A broker that has not acknowledged a message after this long never will.
_ACKNOWLEDGED_WITHIN_S = 10.0


class Publisher:
    """`problem` says why nothing gets out, and `refused` which topics the broker rejects.

    `waiting` counts the results in the outbox. A message in flight is a result or a retained topic.
    """

    def __init__(
        self, db: sqlite3.Connection, daemon_id: str, broker: Broker, will: tuple[str, bytes]
    ) -> None:
        self._db, self._client_id, self._broker, self._will = db, daemon_id, broker, will
        self._connection: Connection | None = None
        # The clock may have been set back since an earlier run, as after a power cut.
        self._inherited_upto = last_outgoing(db)
        self._cursor, self._more = 0, True
        self._ready: deque[Outgoing] = deque()
        self._in_flight: dict[int, Outgoing | str] = {}
        self._acknowledged: set[int] = set()
        self._unanswered: Outgoing | str | None = None
        self._probes: dict[str, Outgoing] = {}
        self._progress = asyncio.Event()
        # Those of an earlier run start out empty, which clears them unless they are shown again.
        self._kept_topics = json.loads(setting(db, "retained") or "[]")
        self._retained = dict.fromkeys(self._kept_topics, b"")
        self._unsent: dict[str, None] = {}
        self._throttle = Throttle(logging.getLogger(__name__))
        self.refused: dict[str, str] = {}
        self.problem, self.waiting = broker.problem(), 0

    async def run(self) -> None:
        await reconnecting(self._session, lambda why: self._say(self._broker.problem(why)))

    def keep_place(self) -> None:
        """Takes what was acknowledged out of the outbox. Until then, a crash sends it again."""
        topics = list(self._retained)
        with suppress(StorageError), passing_faults():  # the ticks and batches raise the alarm
            if self._acknowledged or topics != self._kept_topics:
                with transaction(self._db):
                    if self._acknowledged:
                        remove_outgoing(self._db, self._acknowledged)
                    if topics != self._kept_topics:
                        save_setting(self._db, "retained", json.dumps(topics))
                self._acknowledged, self._kept_topics = set(), topics
            self.waiting = count_outgoing(self._db)

    @property
    def retained_topics(self) -> set[str]:
        return set(self._retained)

    def retain(self, messages: Mapping[str, bytes]) -> None:
        """Publishes those that changed. An empty one clears its topic."""
        for topic, payload in messages.items():
            if self._retained.get(topic) != payload:
                self._retained[topic], self._unsent[topic] = payload, None
        self._pump()

    def send(self, rows: Sequence[Outgoing]) -> None:
        """Results that have just joined the outbox. Only when it is behind are they read back."""
        if self._connection and not (self._more or self._ready):
            self._ready.extend(rows)
            self._cursor = rows[-1].serial
        else:
            self._more = True
        self._pump()

    async def catch_up(self, timeout_s: float, *, acknowledged: bool = False) -> None:
        """Waits until all is sent, so that intake cannot outrun the results."""
        if not self._behind(acknowledged):
            return
        with suppress(TimeoutError):
            async with asyncio.timeout(timeout_s):
                while self._behind(acknowledged):
                    self._progress.clear()
                    await self._progress.wait()

    def _behind(self, acknowledged: bool) -> bool:
        waiting = self._ready or self._more or self._unsent or (acknowledged and self._in_flight)
        return bool(self._connection and waiting)

    async def _session(self) -> None:
        connection = Connection(self._broker, self._client_id)
        keepalive_s = self._broker.settings.keepalive_s
        connection.on_published, connection.after_reading = self._published, self._pump
        try:
            await connection.open(self._will)
            self._connection, self._unsent = connection, dict.fromkeys(self._retained)
            self._rewind()
            if self._unanswered is None:
                self._say("")
            oldest, silent_s = None, 0.0
            while True:
                self._pump()
                await connection.keep_alive(pause_s := min(_RETRY_REFUSED_S, keepalive_s / 2))
                before, oldest = oldest, next(iter(self._in_flight.items()), None)
                silent_s = silent_s + pause_s if oldest and oldest == before else 0.0
                if oldest and silent_s >= _ACKNOWLEDGED_WITHIN_S:
                    self._unanswered = oldest[1]
                    raise BrokerError("it has stopped acknowledging what is published")
                if self._unanswered and not self._behind(acknowledged=True):
                    self._answered()
                # Not at once: a broker may hang up as it refuses, and the other topics must flow.
                self._retry_refused(connection)
        finally:
            self._connection = None
            self._in_flight.clear()
            self._progress.set()
            connection.close()

    def _rewind(self) -> None:
        self._cursor, self._more = 0, True
        self._ready.clear()

    def _retry_refused(self, connection: Connection) -> None:
        """One message a topic, and the rest once that gets through."""
        room = max(connection.window - len(self._in_flight), 0)
        for topic in list(self.refused)[:room]:
            self.refused[topic] = self.refused.pop(topic)  # to the back of the queue
            if topic in self._probes:
                self._send(connection, self._probes[topic], steady())
            elif topic in self._retained:
                self._send_retained(connection, topic)

    def _pump(self) -> None:
        if not (connection := self._connection):
            return
        in_flight, now = self._in_flight, steady()
        while self._unsent and len(in_flight) < connection.window:
            del self._unsent[topic := next(iter(self._unsent))]
            if topic not in self.refused:
                self._send_retained(connection, topic)
        if self._more and not self._ready:
            self._read_outbox()
        while self._ready and len(in_flight) < connection.window:
            row = self._ready.popleft()
            if row.topic not in self._probes:
                self._send(connection, row, now)
        connection.socket.flush()
        self._progress.set()

    def _send_retained(self, connection: Connection, topic: str) -> None:
        if why := connection.too_large(topic, self._retained[topic]):
            self._refuse(topic, why)
        else:
            self._in_flight[connection.publish(topic, self._retained[topic], retain=True)] = topic

    def _send(self, connection: Connection, row: Outgoing, now: float) -> None:
        late = now > row.live_until or row.serial <= self._inherited_upto
        payload = as_backlog(row.payload) if late and row.live_until < inf else row.payload
        if why := connection.too_large(row.topic, payload):
            self._refuse(row, why)
        else:
            self._in_flight[connection.publish(row.topic, payload)] = row

    def _read_outbox(self) -> None:
        try:
            with passing_faults():
                rows = outgoing(self._db, self._cursor, _READ_AHEAD)
        except StorageError:
            return
        self._more = len(rows) == _READ_AHEAD
        if rows:
            self._cursor = rows[-1].serial
            done = self._acknowledged
            self._ready.extend(
                r for r in rows if r.serial not in done and r.topic not in self._probes
            )
        if self._more and not self._ready:
            asyncio.get_running_loop().call_soon(self._pump)

    def _published(self, packet_id: int, refusal: str) -> None:
        sent = self._in_flight.pop(packet_id, None)
        if sent is None:
            return
        if sent == self._unanswered:
            self._answered()
        if refusal:
            self._refuse(sent, refusal)
            return
        topic = sent if isinstance(sent, str) else sent.topic
        if not isinstance(sent, str):
            self._acknowledged.add(sent.serial)
        elif self._retained.get(topic) == b"" and topic not in self._unsent:
            del self._retained[topic]
        if self.refused.pop(topic, None):
            if self._probes.pop(topic, None):
                self._rewind()
            elif topic in self._retained:
                self._unsent[topic] = None  # it may have changed since the probe

    def _answered(self) -> None:
        self._unanswered = None
        self._say("")

    def _refuse(self, sent: Outgoing | str, why: str) -> None:
        topic = sent if isinstance(sent, str) else sent.topic
        if not isinstance(sent, str):
            self._probes.setdefault(topic, sent)
        if self.refused.get(topic) != why:
            self.refused[topic] = why
            self._throttle.write("refusal", logging.WARNING, f"The broker refuses {topic}: {why}.")

    def _say(self, problem: str) -> None:
        if problem and problem != self.problem:
            self._throttle.write("problem", logging.WARNING, problem)
        self.problem = problem

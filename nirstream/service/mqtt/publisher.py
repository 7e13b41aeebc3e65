"""The way out to the broker: results from the outbox, and the retained topics.

It has a connection of its own. On a line's, the broker's acknowledgements would queue behind the
unread spectra.
"""

import asyncio
import json
import sqlite3
from collections import deque
from collections.abc import Callable, Mapping
from contextlib import suppress

from nirstream.formats.payloads.result_encoder import as_backlog
from nirstream.pipeline.pipeline import Pipeline
from nirstream.service.clock import steady
from nirstream.service.mqtt.broker import Broker, reconnecting
from nirstream.service.mqtt.connection import Connection
from nirstream.store.database import is_passing, setting
from nirstream.store.results import Outgoing, last_serial, outgoing

_READ_AHEAD = 1000
_RETRY_REFUSED_S = 5.0


class Publisher:
    """`problem` says why it is not connected, and `refused` which topics the broker rejects."""

    def __init__(
        self,
        pipeline: Pipeline,
        daemon_id: str,
        broker: Broker,
        will: tuple[str, bytes],
        changed: Callable[[], None],
    ) -> None:
        self._pipeline, self._client_id, self._broker = pipeline, daemon_id, broker
        self._will, self._changed = will, changed
        self._connection: Connection | None = None
        # The clock may have been set back since an earlier run, as after a power cut.
        self._inherited_upto = last_serial(pipeline.db)
        self._cursor, self._more = 0, True
        self._ready: deque[Outgoing] = deque()
        self._in_flight: dict[int, Outgoing | str] = {}
        self._probes: dict[str, Outgoing] = {}
        self._progress = asyncio.Event()
        # Those of an earlier run start out empty, which clears them unless they are shown again.
        self._retained = dict.fromkeys(json.loads(setting(pipeline.db, "retained") or "[]"), b"")
        self._unsent: dict[str, None] = {}
        self.refused: dict[str, str] = {}
        self.problem = broker.problem()

    async def run(self) -> None:
        await reconnecting(self._session, lambda why: self._say(self._broker.problem(why)))

    def retain(self, messages: Mapping[str, bytes], *, complete: bool = False) -> None:
        """Publishes those that changed. If they are `complete`, any other topic is cleared."""
        if complete:
            messages = dict.fromkeys(self._retained, b"") | dict(messages)
        known = len(self._retained)
        for topic, payload in messages.items():
            if self._retained.get(topic) != payload:
                self._retained[topic], self._unsent[topic] = payload, None
        if len(self._retained) != known:
            self._remember_topics()
        self._pump()

    def send_new(self) -> None:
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
            self._say("")
            while True:
                self._pump()
                await connection.keep_alive(min(_RETRY_REFUSED_S, keepalive_s / 2))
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
        connection.flush()
        self._progress.set()

    def _send_retained(self, connection: Connection, topic: str) -> None:
        self._in_flight[connection.publish(topic, self._retained[topic], retain=True)] = topic

    def _send(self, connection: Connection, row: Outgoing, now: float) -> None:
        late = now > row.live_until or row.serial <= self._inherited_upto
        payload = as_backlog(row.payload) if late else row.payload
        self._in_flight[connection.publish(row.topic, payload)] = row

    def _read_outbox(self) -> None:
        try:
            rows = outgoing(self._pipeline.db, self._cursor, _READ_AHEAD)
        except sqlite3.Error as error:
            if is_passing(error):
                return
            raise
        self._more = len(rows) == _READ_AHEAD
        if rows:
            self._cursor = rows[-1].serial
            done = self._pipeline.published
            self._ready.extend(
                r for r in rows if r.serial not in done and r.topic not in self._probes
            )
        if self._more and not self._ready:
            asyncio.get_running_loop().call_soon(self._pump)

    def _published(self, packet_id: int, refusal: str) -> None:
        sent = self._in_flight.pop(packet_id, None)
        if sent is None:
            return
        topic = sent if isinstance(sent, str) else sent.topic
        if refusal:
            if not isinstance(sent, str):
                self._probes.setdefault(topic, sent)
            if self.refused.get(topic) != refusal:
                self.refused[topic] = refusal
                self._changed()
            return
        if not isinstance(sent, str):
            self._pipeline.published.add(sent.serial)
        elif self._retained.get(topic) == b"" and topic not in self._unsent:
            del self._retained[topic]
            self._remember_topics()
        if topic in self.refused:
            del self.refused[topic]
            if self._probes.pop(topic, None):
                self._rewind()
            elif topic in self._retained:
                self._unsent[topic] = None  # it may have changed since the probe
            self._changed()

    def _remember_topics(self) -> None:
        self._pipeline.settings["retained"] = json.dumps(list(self._retained))

    def _say(self, problem: str) -> None:
        if problem != self.problem:
            self.problem = problem
            self._changed()

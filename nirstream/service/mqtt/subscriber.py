"""One line's way in from the broker.

Each line has its own session, and so its own queue at the broker: a noisy line can neither delay
another nor crowd its messages out.
"""

import asyncio
from collections.abc import Callable, Mapping
from contextlib import suppress
from math import inf
from typing import NamedTuple

from msgspec.structs import replace
from paho.mqtt.client import MQTTMessage

from nirstream.config.schema import INPUTS, LineConfig
from nirstream.formats.payloads.fields import MAX_PAYLOAD_BYTES
from nirstream.pipeline.intake import Message
from nirstream.service.clock import steady
from nirstream.service.mqtt.backlog import BacklogClock
from nirstream.service.mqtt.broker import (
    LASTING_S,
    Broker,
    BrokerError,
    TryAgainError,
    as_delivered,
    reconnecting,
)
from nirstream.service.mqtt.connection import Connection
from nirstream.store.sessions import Session

_ECHO_EVERY_S = 2.0
_ASK_EVERY_S = 0.5
_MARKER_PATIENCE_S = 2.0

# What a message weighs besides its payload, so that tiny ones are bounded too.
_OVERHEAD_BYTES = 4_000

# Pairing one lab value on a fast line costs as much as scoring hundreds of spectra.
_LAB_A_BATCH = 8

# Two daemons with one client id throw each other off, and each gets a part of the messages.
_BRIEF_CONNECTIONS = 4


class Delivery(NamedTuple):
    """Messages in their order, to be acknowledged on the connection that they came by."""

    messages: list[Message]
    unacknowledged: list[tuple[Connection, list[int]]]

    def acknowledge(self) -> None:
        for connection, packet_ids in self.unacknowledged:
            connection.acknowledge(packet_ids)


class Subscriber:
    """`problem` says why the line is not subscribed, and `limits` what the broker withholds.

    `arrived` is called when there are messages to `take`, and `changed` when `problem` does.
    `stalled` says that nothing is being stored. `session` is worth keeping over a restart.
    """

    def __init__(
        self,
        line: str,
        daemon_id: str,
        broker: Broker,
        session: Session,
        arrived: Callable[[str], None],
        changed: Callable[[str], None],
        stalled: Callable[[], bool],
    ) -> None:
        self._line, self._broker, self._owner = line, broker, f"{daemon_id}@{broker}"
        self.session = session if session.owner == self._owner else Session(session.name)
        self._arrived, self._changed, self._stalled = arrived, changed, stalled
        self._client_id = f"{daemon_id}-{session.name}"
        self._echo_topic = f"nirstream/_daemon/{daemon_id}/echo/{session.name}"
        self._echo_topics = as_delivered({self._echo_topic: "echo"})
        self._topics: dict[str, str] = {}
        self._kinds: Mapping[str, str] = {}
        self._former_kinds: Mapping[str, str] = {}
        self._connection: Connection | None = None
        self._delivery, self._bytes, self._room_bytes = Delivery([], []), 0, 0
        self._packet_ids: list[int] = []
        self._has_room = asyncio.Event()
        self._has_room.set()
        self._clock = BacklogClock()
        self._refused = self._wants_signals = False
        self._connected_at, self._asked_at, self._brief = 0.0, -inf, 0
        self.problem, self.limits = broker.problem(), ""

    @property
    def lag_s(self) -> float:
        return steady() - self._clock.not_before

    def configure(self, config: LineConfig, room_bytes: int) -> None:
        """`room_bytes` bounds what is read ahead."""
        topics: dict[str, str] = {config.topic(self._line, kind): kind for kind in INPUTS}
        if self._connection and topics != self._topics:
            self._connection.close("the topics have changed")
        self._former_kinds = as_delivered(self.session.topics)
        self._topics, self._kinds, self._room_bytes = topics, as_delivered(topics), room_bytes

    async def run(self) -> None:
        await reconnecting(self._connect, lambda why: self._say(self._broker.problem(why)))

    def take(self) -> Delivery:
        self._close_packet_ids()
        delivery, self._delivery, self._bytes = self._delivery, Delivery([], []), 0
        self._has_room.set()
        if self._connection:
            self._connection.socket.resume()
        return delivery

    def ask_for_signals(self) -> None:
        """Has the broker send its retained state again: now, or with the next echo."""
        self._wants_signals = not self._connection or steady() - self._asked_at < _ASK_EVERY_S
        if self._connection and not self._wants_signals:
            self._asked_at = steady()
            topic = next(topic for topic, kind in self._topics.items() if kind == "state")
            self._connection.ask_for_retained(topic)

    async def _connect(self) -> None:
        await self._has_room.wait()
        if self.session.owner:
            await self._mark_end_of_queue()
        connection = self._connection = Connection(self._broker, self._client_id, "lasting")
        connection.on_message, connection.after_reading = self._receive, self._announce
        connection.on_connected = self._connected
        try:
            await connection.open()
            answer = connection.subscribe([*self._topics, self._echo_topic])
            if connection.session_present and not self._refused:
                self._send_echo(connection)  # ready now: the answer may be behind a long backlog
            self._refused = True
            await answer
            self._refused, self.limits = False, " ".join(connection.limits)
            while True:
                self._send_echo(connection)
                self._tidy(connection)
                await connection.keep_alive(_ECHO_EVERY_S)
        finally:
            self._close_packet_ids()
            connection.close()
            self._connection = None

    async def _mark_end_of_queue(self) -> None:
        connection = Connection(self._broker, f"{self._client_id}-end")
        try:
            await connection.open()
            with suppress(TimeoutError):
                async with asyncio.timeout(_MARKER_PATIENCE_S):
                    await connection.deliver(self._echo_topic, self._clock.marker())
        except TryAgainError:
            raise
        except BrokerError:
            pass  # whatever is wrong, the line's own connection will find it and say so
        finally:
            connection.close()

    def _connected(self, resumed: bool) -> None:
        """Before any of the connection's messages."""
        self._clock.connected(resumed=resumed)
        if self.session.owner:
            kind = "resumed" if resumed else "session_lost"
            self._delivery.messages.append(Message(kind, b"", self._clock.not_before))
        topics = (self.session.topics if resumed else {}) | self._topics
        self.session = replace(self.session, owner=self._owner, topics=topics)
        self._connected_at, self._brief = steady(), self._brief + 1

    def _tidy(self, connection: Connection) -> None:
        if self._wants_signals:
            self.ask_for_signals()
        if not self._clock.draining and self.session.topics != self._topics:
            for topic in self.session.topics.keys() - self._topics.keys():
                connection.unsubscribe(topic)
            self.session = replace(self.session, topics=self._topics)

    def _send_echo(self, connection: Connection) -> None:
        if connection.socket.paused or self._stalled():
            # Only to keep the connection alive. Echoes that nobody reads would pile up in paho.
            connection.publish(self._echo_topic, b"", qos=0)
            self._clock.paused()
        else:
            connection.publish(self._echo_topic, self._clock.echo())
        connection.socket.flush()
        if steady() - self._connected_at > LASTING_S:
            self._brief = 0
        if self._brief > _BRIEF_CONNECTIONS:
            self._say(
                f"The broker at {self._broker} keeps hanging up. Look for a second daemon with the "
                f"client id {self._client_id}, as a copy of this one's state folder would have."
            )
        elif self._clock.withheld:
            self._say(
                f"The broker does not pass on {self._echo_topic}, so no spectrum counts as live. "
                "Let the daemon read and write that topic."
            )
        else:
            self._say("")

    def _receive(self, message: MQTTMessage) -> None:
        # Of an oversized message, just enough is kept to show that it is.
        topic, payload = message.topic, bytes(message.payload[: MAX_PAYLOAD_BYTES + 1])
        if message.qos:
            self._packet_ids.append(message.mid)
        if topic in self._echo_topics:
            self._clock.hear(payload)
            return
        kind, not_before = self._kinds.get(topic), self._clock.not_before
        if kind is None:  # queued under an earlier configuration, and so never live
            kind, not_before = self._former_kinds.get(topic), -inf
        if kind is None and self._connection:
            self._connection.unsubscribe(topic)
        self._delivery.messages.append(
            Message(
                kind=kind or f"the topic {topic}",
                payload=payload,
                not_before=not_before,
                retained=message.retain,
                repeated=message.dup,
                lossy=not message.qos,
            )
        )
        quick = kind in ("spectrum", "state")
        self._bytes += len(payload) + (
            _OVERHEAD_BYTES if quick else self._room_bytes // _LAB_A_BATCH
        )
        full = self._bytes >= self._room_bytes
        self._clock.count_message(pausing=full)
        if full and self._connection:
            self._connection.socket.pause()
            self._has_room.clear()

    def _announce(self) -> None:
        """Echoes wait their turn too, since MQTT wants acknowledgements in order."""
        if self._delivery.messages or self._packet_ids:
            self._arrived(self._line)

    def _close_packet_ids(self) -> None:
        if self._connection and self._packet_ids:
            self._delivery.unacknowledged.append((self._connection, self._packet_ids))
        self._packet_ids = []

    def _say(self, problem: str) -> None:
        if problem != self.problem:
            self.problem = problem
            self._changed(self._line)

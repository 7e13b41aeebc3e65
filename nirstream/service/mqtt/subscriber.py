"""One line's way in from the broker.

Each line has its own session, and so its own queue at the broker: a noisy line can neither delay
another nor crowd its messages out.

MQTT does not say how long a message has waited. So the subscriber keeps sending itself an echo
through that queue: whatever comes after an echo was published after the echo was.
"""

import asyncio
import secrets
from collections.abc import Callable
from math import inf
from typing import NamedTuple

from paho.mqtt.client import MQTTMessage

from nirstream.config.schema import INPUTS, LineConfig
from nirstream.formats.payloads.fields import MAX_PAYLOAD_BYTES
from nirstream.pipeline.intake import Message
from nirstream.service.clock import steady
from nirstream.service.mqtt.broker import LASTING_S, Broker, reconnecting
from nirstream.service.mqtt.connection import Connection

_ECHO_EVERY_S = 2.0

# Without an echo for this long, the broker withholds it: a backlog would have come faster.
_ECHO_OVERDUE_S = 30.0
_BACKLOG_RATE = 200

# What a message weighs besides its payload, so that tiny ones are bounded too.
_OVERHEAD_BYTES = 4_000

# Pairing one lab value on a fast line costs as much as scoring hundreds of spectra.
_LAB_A_BATCH = 8

# Two daemons with one client id throw each other off, and each gets a part of the messages.
_BRIEF_CONNECTIONS = 4

_RUN = secrets.token_hex(4).encode()


class Delivery(NamedTuple):
    """Messages in their order, to be acknowledged on the connection that they came by."""

    messages: list[Message]
    unacknowledged: list[tuple[Connection, list[int]]]

    def acknowledge(self) -> None:
        for connection, packet_ids in self.unacknowledged:
            connection.acknowledge(packet_ids)


class Subscriber:
    """`problem` says why the line is not subscribed, if so. `room_bytes` bounds what is read ahead.

    `has_session` says that the broker should know this client; `arrived` is called when there are
    messages to `take`, and `changed` when `problem` does. `stalled` says that nothing is stored.
    """

    def __init__(
        self,
        line: str,
        daemon_id: str,
        broker: Broker,
        has_session: bool,
        arrived: Callable[[str], None],
        changed: Callable[[str], None],
        stalled: Callable[[], bool],
    ) -> None:
        self._line, self._broker, self.has_session = line, broker, has_session
        self._arrived, self._changed, self._stalled = arrived, changed, stalled
        self._client_id = f"{daemon_id}-{line}"
        self._echo_topic = f"nirstream/_daemon/{daemon_id}/echo/{line}"
        self._kinds: dict[str, str] = {}
        self._connection: Connection | None = None
        self._delivery, self._bytes = Delivery([], []), 0
        self._packet_ids: list[int] = []
        self._has_room = asyncio.Event()
        self._has_room.set()
        self._heard_at, self._since_echo = steady(), 0
        self._refused = self._may_lack_signal = False
        self._connected_at, self._brief = 0.0, 0
        self.not_before, self.room_bytes = -inf, 0
        self.problem = broker.problem()

    def configure(self, config: LineConfig, room_bytes: int) -> None:
        kinds: dict[str, str] = {config.topic(self._line, kind): kind for kind in INPUTS}
        if self._connection and kinds != self._kinds:
            self._connection.close("the topics have changed")
        self._kinds, self.room_bytes = kinds, room_bytes

    async def run(self) -> None:
        await reconnecting(self._session, lambda why: self._say(self._broker.problem(why)))

    def take(self) -> Delivery:
        self._close_packet_ids()
        delivery, self._delivery, self._bytes = self._delivery, Delivery([], []), 0
        self._has_room.set()
        if self._connection:
            self._connection.resume()
        return delivery

    def suspect_loss(self) -> None:
        """A state signal may have been dropped too, so the retained one is to be believed."""
        self._may_lack_signal = True
        for topic, kind in self._kinds.items():
            if kind == "state" and self._connection:
                self._connection.ask_for_retained(topic)

    async def _session(self) -> None:
        await self._has_room.wait()
        connection = self._connection = Connection(self._broker, self._client_id, persistent=True)
        connection.on_message, connection.after_reading = self._receive, self._announce
        try:
            await connection.open()
            if not connection.session_present:
                self.not_before = steady()
                if self.has_session:
                    self._delivery.messages.append(Message("session_lost", b"", self.not_before))
                    self._announce()
            self.has_session, self._connected_at = True, steady()
            self._brief += 1
            self._heard_at, self._since_echo = steady(), 0
            answer = connection.subscribe([*self._kinds, self._echo_topic])
            if connection.session_present and not self._refused:
                self._send_echo(connection)  # ready now: the answer may be behind a long backlog
            self._refused = True
            await answer
            self._refused = False
            while True:
                self._send_echo(connection)
                await connection.keep_alive(_ECHO_EVERY_S)
        finally:
            self._close_packet_ids()
            connection.close()
            self._connection = None

    def _send_echo(self, connection: Connection) -> None:
        if connection.paused or self._stalled():
            # Only to keep the connection alive. Echoes that nobody reads would pile up in paho.
            connection.publish(self._echo_topic, b"", qos=0)
            self._heard_at, self._since_echo = steady(), 0
        else:
            connection.publish(self._echo_topic, b"%s %r" % (_RUN, steady()))
        connection.flush()
        waited_s = steady() - self._heard_at
        if steady() - self._connected_at > LASTING_S:
            self._brief = 0
        if self._brief > _BRIEF_CONNECTIONS:
            self._say(
                f"The broker at {self._broker} keeps hanging up. Look for a second daemon with the "
                f"client id {self._client_id}, as a copy of this one's state folder would have."
            )
        elif waited_s > _ECHO_OVERDUE_S and self._since_echo < waited_s * _BACKLOG_RATE:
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
        if topic == self._echo_topic:
            self._hear(payload)
            return
        kind = self._kinds.get(topic)
        if kind is None and self._connection:
            self._connection.unsubscribe(topic)  # left in the session by an older configuration
        # A lasting session has already queued whatever was published at QoS 1, retained or not.
        queued = bool(message.qos and self._connection and self._connection.session_present)
        if message.retain and kind == "state" and self._may_lack_signal:
            queued = self._may_lack_signal = False
        repeated = queued if message.retain else message.dup
        kind = kind or f"the topic {topic}"
        self._delivery.messages.append(
            Message(kind, payload, self.not_before, message.retain, repeated)
        )
        self._since_echo += 1
        weight = (
            _OVERHEAD_BYTES if kind in ("spectrum", "state") else self.room_bytes // _LAB_A_BATCH
        )
        self._bytes += len(payload) + weight
        if self._bytes >= self.room_bytes and self._connection:
            self._connection.pause()
            self._has_room.clear()

    def _hear(self, payload: bytes) -> None:
        run, _, sent = payload.partition(b" ")
        if run == _RUN and len(sent) < 30 and sent.replace(b".", b"", 1).isdigit():
            self._heard_at, self._since_echo = steady(), 0
            self.not_before = max(self.not_before, min(float(sent), self._heard_at))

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

"""One MQTT connection: paho on the asyncio loop, acknowledging only when it is told to.

Each connection has a paho client of its own. On a reused client, a packet id from the old
connection could acknowledge another message on the new one.
"""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from math import inf
from typing import Any, Literal

from paho.mqtt.client import Client, ConnectFlags, DisconnectFlags, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion, MQTTProtocolVersion
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode

from nirstream.formats.payloads.fields import MAX_PAYLOAD_BYTES
from nirstream.monitor.moments import duration_text
from nirstream.service.mqtt.broker import Broker, BrokerError, TryAgainError
from nirstream.service.mqtt.driver import SocketDriver
from nirstream.service.mqtt.lean_client import LeanClient
from nirstream.service.threads import in_thread

_MAX_IN_FLIGHT = 1000
_UNSUPPORTED_PROTOCOL, _NO_RETAINING, _NO_QOS = 0x84, 0x9A, 0x9B

# Besides its topic and payload.
_PACKET_HEAD_BYTES = 12


class Connection:
    """Set the callbacks, then `open` it. What is sent waits for `socket.flush`.

    A `trial` session asks for all that a `lasting` one does, and leaves nothing behind. `limits`
    says in words what the broker has granted less of than was asked.
    """

    def __init__(
        self, broker: Broker, client_id: str, session: Literal["none", "lasting", "trial"] = "none"
    ) -> None:
        self._broker, self._session, self._version5 = broker, session, broker.version5
        self._persistent = session == "lasting"
        self._expiry_s = 0 if session == "none" else round(broker.settings.session_expiry_h * 3600)
        self._most_bytes = inf
        self.limits: list[str] = []
        self._loop = asyncio.get_running_loop()
        self._ended: asyncio.Future[str] = self._loop.create_future()
        self._reply: asyncio.Future[Any] = self._loop.create_future()
        self._subscription: int | None = None
        self.session_present = self._has_will = False
        self.window = _MAX_IN_FLIGHT
        # Is told whether the broker had the session, before any of its messages are read.
        self.on_connected: Callable[[bool], None] = lambda _: None
        self.on_message: Callable[[MQTTMessage], None] = lambda _: None
        # Is given the packet id, and why the broker refused the message if it did.
        self.on_published: Callable[[int, str], None] = lambda _id, _refusal: None
        self.after_reading: Callable[[], None] = lambda: None

        client = self._client = LeanClient(
            CallbackAPIVersion.VERSION2,
            client_id,
            clean_session=None if self._version5 else not self._persistent,
            protocol=MQTTProtocolVersion.MQTTv5 if self._version5 else MQTTProtocolVersion.MQTTv311,
            reconnect_on_failure=False,
            manual_ack=True,
        )
        client.max_inflight_messages = 0  # senders keep to `window`, which paho would ignore
        client.on_connect, client.on_disconnect = self._connected, self._disconnected
        client.on_publish, client.on_subscribe = self._published, self._subscribed
        client.on_message = lambda _client, _data, message: self.on_message(message)
        self.socket = SocketDriver(client, lambda: self.after_reading(), self._fail)
        if broker.settings.username:
            client.username_pw_set(broker.settings.username, broker.password)
        if broker.tls:
            client.tls_set_context(broker.tls)

    async def open(self, will: tuple[str, bytes] | None = None) -> None:
        if will:
            self._has_will = True
            self._client.will_set(*will, qos=self._broker.qos, retain=self._broker.retains)
        try:
            await in_thread(self._connect)
        except (OSError, UnicodeError) as error:
            raise BrokerError(getattr(error, "strerror", None) or str(error)) from None
        self.socket.start()
        # A broker that lacks MQTT 5 may say so, or hang up, or wait for the rest of the packet.
        trying = self._version5 and self._broker.undecided
        patience_s = self._broker.handshake_s if trying else 3600
        patience = self._loop.call_later(patience_s, self._end, "no answer")
        try:
            code: ReasonCode = await self._await_reply()
        except BrokerError as error:
            raise self._broker.misunderstood(self._version5, str(error)) from None
        finally:
            patience.cancel()
        refusal = f"it refused the connection: {code}"
        if code == _UNSUPPORTED_PROTOCOL:
            raise self._broker.misunderstood(self._version5, refusal)
        if code == _NO_QOS and self._broker.qos:  # it was the will that asked too much
            self._broker.qos = 0
            raise TryAgainError
        if code == _NO_RETAINING and self._broker.retains:
            self._broker.retains = False
            raise TryAgainError
        if code.is_failure:
            raise BrokerError(refusal)
        if self._version5:
            self._broker.undecided, self._broker.version5 = False, True
        elif not self._persistent:  # connecting again would hide that a session had been lost
            self._broker.doubt_old_version()

    def subscribe(self, topics: list[str]) -> Awaitable[None]:
        """Asks at once. Awaiting the answer raises BrokerError if any topic was refused."""
        self._reply = self._loop.create_future()
        _, self._subscription = self._client.subscribe([(topic, 1) for topic in topics])

        async def answer() -> None:
            codes = list(zip(topics, await self._await_reply(), strict=True))
            if refused := [topic for topic, code in codes if code.is_failure]:
                raise BrokerError(f"it refused the subscription to {', '.join(refused)}")
            if any(code.value == 0 for _, code in codes):
                self.limits.append(
                    "The broker grants only QoS 0, so it keeps nothing while the daemon is away."
                )

        return answer()

    def ask_for_retained(self, topic: str) -> None:
        """A broker sends it at each subscription, so nothing is needed before the first."""
        if self._subscription is not None:
            self._client.subscribe(topic, 1)
            self.socket.flush()

    def unsubscribe(self, topic: str) -> None:
        self._client.unsubscribe(topic)

    def publish(self, topic: str, payload: bytes, *, qos: int = 1, retain: bool = False) -> int:
        """Asks for no more than the broker offers, or it would hang up. Returns the packet id."""
        qos, retain = min(qos, self._broker.qos), retain and self._broker.retains
        return self._client.publish(topic, payload, qos, retain).mid

    def too_large(self, topic: str, payload: bytes) -> str:
        """Why the broker would hang up on this message, if so."""
        if len(topic.encode()) + len(payload) + _PACKET_HEAD_BYTES <= self._most_bytes:
            return ""
        return f"it takes at most {self._most_bytes:,} bytes"

    async def deliver(self, topic: str, payload: bytes) -> None:
        """Publishes one message, and waits for the broker's answer."""
        reply = self._reply = self._loop.create_future()
        self.on_published = lambda _id, _refusal: reply.set_result(None)
        self.publish(topic, payload)
        await self._await_reply()

    def acknowledge(self, packet_ids: Iterable[int]) -> None:
        for packet_id in packet_ids:
            self._client.ack(packet_id, 1)
        self.socket.flush()

    async def keep_alive(self, seconds: float, reply: asyncio.Future[Any] | None = None) -> None:
        """Waits this long, or for a reply. Raises BrokerError once the connection has ended."""
        if (
            not self.socket.paused
        ):  # paho would take the unread answer to its ping for a dead broker
            self._client.loop_misc()
        self.socket.flush()
        await asyncio.wait(
            [self._ended, reply or self._ended], timeout=seconds, return_when="FIRST_COMPLETED"
        )
        if self._ended.done() and not (reply and reply.done()):
            raise BrokerError(self._ended.result())

    def close(self, reason: str = "the connection was closed") -> None:
        self._end(reason)
        if self.socket.is_open:
            if not self._has_will:  # a goodbye would cancel the will, even if a bug ends the daemon
                self._client.disconnect(properties=self._goodbye())
            self.socket.close()

    def _goodbye(self) -> Properties | None:
        if not (self._version5 and self._session == "trial"):
            return None
        properties = Properties(PacketTypes.DISCONNECT)
        properties.SessionExpiryInterval = 0
        return properties

    def _connect(self) -> None:
        settings = self._broker.settings
        if not self._version5:
            self._client.connect(*settings.address, settings.keepalive_s)
            return
        properties = Properties(PacketTypes.CONNECT)
        properties.SessionExpiryInterval = self._expiry_s
        properties.ReceiveMaximum = _MAX_IN_FLIGHT
        # A broker drops larger messages in silence, so most oversized ones should reach us.
        properties.MaximumPacketSize = 4 * MAX_PAYLOAD_BYTES
        self._client.connect(
            *settings.address,
            settings.keepalive_s,
            clean_start=not self._persistent,
            properties=properties,
        )

    async def _await_reply(self) -> Any:
        while not self._reply.done():
            await self.keep_alive(1, self._reply)
        return self._reply.result()

    def _fail(self, bug: Exception) -> None:
        if not self._ended.done():
            self._ended.set_exception(bug)

    def _end(self, reason: str) -> None:
        if not self._ended.done():
            self._ended.set_result(reason)

    def _connected(
        self, _client: Client, _data: Any, flags: ConnectFlags, code: ReasonCode, properties: Any
    ) -> None:
        self.session_present = flags.session_present
        self.window = min(getattr(properties, "ReceiveMaximum", _MAX_IN_FLIGHT), _MAX_IN_FLIGHT)
        if not code.is_failure:
            self._take_grants(properties)
            self.on_connected(self.session_present)
        self._reply.set_result(code)

    def _take_grants(self, properties: Any) -> None:
        self._most_bytes = getattr(properties, "MaximumPacketSize", inf)
        self._broker.qos = min(getattr(properties, "MaximumQoS", 1), 1)
        self._broker.retains = bool(getattr(properties, "RetainAvailable", True))
        if not self._broker.retains:
            self.limits.append(
                "The broker retains no messages, so a signal that was missed is not made up for, "
                "and a new subscriber sees no standing alarm."
            )
        if (granted_s := getattr(properties, "SessionExpiryInterval", inf)) < self._expiry_s:
            self.limits.append(
                f"The broker keeps the line's messages for only {duration_text(granted_s)} while "
                "the daemon is away. To accept that, set mqtt.session_expiry_h to it."
            )

    def _disconnected(
        self, _client: Client, _data: Any, _flags: DisconnectFlags, code: ReasonCode, _p: Any
    ) -> None:
        cause = "" if code == "Unspecified error" else f": {code}"
        self._end(f"the connection was lost{cause}")

    def _subscribed(self, _client: Client, _data: Any, id: int, codes: Any, _p: Any) -> None:
        if id == self._subscription and not self._reply.done():
            self._reply.set_result(codes)

    def _published(self, _client: Client, _data: Any, id: int, code: ReasonCode, _p: Any) -> None:
        self.on_published(id, str(code) if code.value >= 0x80 else "")

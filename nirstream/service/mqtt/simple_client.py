"""aiomqtt, for the programs that only publish: `send` and the simulator."""

import socket
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress

import aiomqtt
from paho.mqtt.client import Client as Paho
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode

from nirstream.service.mqtt.broker import Broker, BrokerError

_VERSIONS = {
    "auto": [aiomqtt.ProtocolVersion.V5, aiomqtt.ProtocolVersion.V311],
    "5": [aiomqtt.ProtocolVersion.V5],
    "3.1.1": [aiomqtt.ProtocolVersion.V311],
}


class SimpleClient(aiomqtt.Client):
    _answer: ReasonCode | None = None

    async def deliver(self, topic: str, payload: bytes) -> None:
        """One at a time. Returns once the broker has accepted it, or raises BrokerError."""
        await self.publish(topic, payload, qos=1)
        if self._answer and self._answer.is_failure:
            raise BrokerError(f"it refuses messages on {topic}: {self._answer}")

    @property
    def unheard(self) -> bool:
        """Whether the broker said that nobody subscribes to the latest message's topic."""
        return self._answer == "No matching subscribers"

    def _on_publish(
        self, client: Paho, userdata: object, mid: int, answer: ReasonCode, properties: Properties
    ) -> None:
        """aiomqtt takes a refusal, which only MQTT 5 can tell of, for a success."""
        self._answer = answer
        super()._on_publish(client, userdata, mid, answer, properties)


@asynccontextmanager
async def connected(broker: Broker) -> AsyncIterator[SimpleClient]:
    """Whatever goes wrong with the connection, now or in the block, is a BrokerError."""
    *preferred, last = _VERSIONS[broker.settings.protocol]
    try:
        async with AsyncExitStack() as stack:
            for version in preferred:
                with suppress(aiomqtt.MqttError):
                    client = await stack.enter_async_context(_client(broker, version))
                    break
            else:
                client = await stack.enter_async_context(_client(broker, last))
            yield client
    except aiomqtt.MqttError as error:
        raise BrokerError(str(error).rstrip(".")) from None


def _client(broker: Broker, version: aiomqtt.ProtocolVersion) -> SimpleClient:
    return SimpleClient(
        *broker.settings.address,
        protocol=version,
        username=broker.settings.username,
        password=broker.password,
        tls_context=broker.tls,
        socket_options=[(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)],
    )

"""paho's client without the three habits that cost a fast line most.

This leans on paho's insides, which is why its minor version is pinned.
"""

from io import BytesIO

from paho.mqtt import _packet
from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties

_READ_BYTES = 65536
_TABLES = vars(Properties(PacketTypes.PUBLISH))


class _ReceivedProperties(Properties):
    """paho builds the protocol's tables anew for each packet, and clears what is still empty."""

    def __init__(self, packet_type: int) -> None:
        vars(self).update(_TABLES, packetType=packet_type)

    def clear(self) -> None:
        if len(vars(self)) > len(_TABLES):
            super().clear()  # type: ignore[no-untyped-call]


_packet.Properties = _ReceivedProperties  # type: ignore[attr-defined]


class LeanClient(Client):
    """`drained` says that the latest read found the socket empty."""

    drained = False
    _buffer, _buffered = BytesIO(), 0

    @property
    def has_unread(self) -> bool:
        return self._buffer.tell() < self._buffered

    def _sock_recv(self, bufsize: int) -> bytes:
        """paho asks the socket for each packet in three or more pieces, at a system call each."""
        if piece := self._buffer.read(bufsize):
            return piece
        self.drained = True  # and so it stays if this raises
        received = super()._sock_recv(max(bufsize, _READ_BYTES))
        self._buffer, self._buffered, self.drained = BytesIO(received), len(received), False
        return self._buffer.read(bufsize)

    def _handle_on_message(self, message: MQTTMessage) -> None:
        """paho searches each topic for callbacks of its own, which we never have."""
        if self._on_message:
            self._on_message(self, None, message)

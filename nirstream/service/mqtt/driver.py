"""A paho client's socket on the asyncio loop: when it is read, and when it is written."""

import asyncio
import socket
import ssl
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from nirstream.service.mqtt.lean_client import LeanClient

_READS_A_TURN = 500


class SocketDriver:
    """What the client sends waits for `flush`. `failed` is given any bug in a callback."""

    def __init__(
        self,
        client: LeanClient,
        after_reading: Callable[[], None],
        failed: Callable[[Exception], None],
    ) -> None:
        self._client, self._after_reading, self._failed = client, after_reading, failed
        self._loop = asyncio.get_running_loop()
        self._socket: Any = None
        self._fd, self._writing = -1, False
        self.paused = False
        client.on_socket_register_write = lambda *_: None  # makes paho queue rather than write
        client.on_socket_close = lambda *_: self._unwatch()

    @property
    def is_open(self) -> bool:
        return self._fd >= 0

    def start(self) -> None:
        """Once the client has its socket."""
        self._socket = self._client.socket()
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._fd = self._socket.fileno()
        self._loop.add_reader(self._fd, self._read)

    def flush(self) -> None:
        if not (self.is_open and self._client.want_write()):
            return
        # paho writes each packet by itself. Corked, they leave together and wake the broker once.
        self._cork(True)
        self._client.loop_write()
        self._cork(False)
        if self.is_open and self._writing != self._client.want_write():
            self._writing = not self._writing
            if self._writing:
                self._loop.add_writer(self._fd, self.flush)
            else:
                self._loop.remove_writer(self._fd)

    def pause(self) -> None:
        """Stops reading, which is the only way to make every broker stop sending."""
        if self.is_open and not self.paused:
            self._loop.remove_reader(self._fd)
        self.paused = True

    def resume(self) -> None:
        if self.is_open and self.paused:
            self._loop.add_reader(self._fd, self._read)
            self._loop.call_soon(self._read)
        self.paused = False

    def close(self) -> None:
        self.flush()
        self._unwatch()
        self._socket.close()

    def _read(self) -> None:
        client = self._client
        try:
            for _ in range(_READS_A_TURN):
                if self._fd < 0 or self.paused or client.loop_read() or client.drained:
                    break
            if self.is_open and not self.paused and self._has_unread():
                self._loop.call_soon(self._read)
            self._after_reading()
            self.flush()
        except Exception as bug:  # the loop would only log it, and carry on
            self._unwatch()
            self._failed(bug)

    def _has_unread(self) -> bool:
        """Bytes that are buffered, or that TLS has decrypted, do not make the socket readable."""
        decrypted = isinstance(self._socket, ssl.SSLSocket) and self._socket.pending()
        return self._client.has_unread or bool(decrypted)

    def _cork(self, corked: bool) -> None:
        if hasattr(socket, "TCP_CORK"):
            with suppress(OSError):
                self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_CORK, corked)

    def _unwatch(self) -> None:
        if self.is_open:
            self._loop.remove_reader(self._fd)
            self._loop.remove_writer(self._fd)
            self._fd = -1

"""A server's port, and the connections to it."""

import asyncio
import socket
from collections import Counter
from math import inf

from nirstream.errors import InputError
from nirstream.service import clock
from nirstream.service.plc.turns import Turns

MAX_CLIENTS = 64

# Long enough for a client that asks once a second to learn that the daemon is stopping.
_GOODBYE_S = 1.5


def listen(section: str, host: str, port: int) -> socket.socket:
    """Clients can connect from now on, and wait until the socket is served."""
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family)
    except OSError as error:
        reason = str(error.strerror).partition(" (while")[0]
        raise InputError(f"{section}: cannot listen on {host}:{port}: {reason}") from error


def host_of(transport: asyncio.BaseTransport) -> str:
    """Empty if the client has gone already."""
    return str((transport.get_extra_info("peername") or [""])[0])


class Clients:
    """A new connection is always let in, so that dead ones cannot shut out a PLC that restarts."""

    def __init__(self) -> None:
        self.turns = Turns()
        self._heard_at: dict[asyncio.WriteTransport, float] = {}

    def admit(self, transport: asyncio.WriteTransport) -> None:
        """If need be, in place of the quietest connection of the host that has most."""
        if len(self._heard_at) >= MAX_CLIENTS:
            hosts = Counter(map(host_of, self._heard_at))
            self.drop(min(self._heard_at, key=lambda t: (-hosts[host_of(t)], self._heard_at[t])))
        self._heard_at[transport] = -inf

    def heard(self, transport: asyncio.WriteTransport) -> None:
        if transport in self._heard_at:
            self._heard_at[transport] = clock.steady()

    def drop(self, transport: asyncio.WriteTransport) -> None:
        self._heard_at.pop(transport, None)
        transport.abort()

    async def say_goodbye(self) -> None:
        """A PLC keeps the last values that it read, so it is given time to read the failure."""
        if self._heard_at:
            await asyncio.sleep(_GOODBYE_S)
        for transport in list(self._heard_at):
            self.drop(transport)

"""The broker: how to reach it, which protocol it speaks, and trying again."""

import asyncio
import ssl
from collections.abc import Awaitable, Callable, Mapping

from nirstream.config.schema import Mqtt
from nirstream.errors import InputError

_FIRST_RETRY_S, _LONGEST_RETRY_S = 0.25, 5.0
_HANDSHAKE_S, _SECOND_HANDSHAKE_S = 5.0, 1.0

# A connection has lasted once it outlives the pauses of a rival that keeps trying.
LASTING_S = 2 * _LONGEST_RETRY_S


class BrokerError(Exception):
    """The broker cannot be reached, refuses, or has gone."""


class TryAgainError(BrokerError):
    """It lacks something, such as MQTT 5. The next connection does without, and is made at once."""


def _tls_context(settings: Mqtt) -> ssl.SSLContext | None:
    if not (tls := settings.tls):
        return None
    try:
        context = ssl.create_default_context(cafile=tls.ca_file)
        if tls.cert_file:
            context.load_cert_chain(tls.cert_file, tls.key_file, password="")
    except OSError as error:
        files = ", ".join(str(file) for file in (tls.ca_file, tls.cert_file, tls.key_file) if file)
        raise InputError(f"mqtt.tls: cannot use {files}: {error.strerror or error}") from None
    return context


class Broker:
    """What every connection needs. Secrets are read here, so that a mistake stops start-up."""

    def __init__(self, settings: Mqtt) -> None:
        self.settings = settings
        self.password, self.tls = settings.read_password(), _tls_context(settings)
        self.version5 = settings.protocol != "3.1.1"
        self.undecided = settings.protocol == "auto"  # until MQTT 5 has worked once
        self.handshake_s = _HANDSHAKE_S
        self.qos, self.retains = 1, True  # until it says otherwise

    def misunderstood(self, version5: bool, reason: str) -> BrokerError:
        """Chooses the protocol to try after a failed handshake, and gives the error to raise."""
        if self.undecided:
            self.version5 = not version5
        return TryAgainError(reason) if self.undecided and version5 else BrokerError(reason)

    def doubt_old_version(self) -> None:
        """After 3.1.1 has worked, raises TryAgainError if MQTT 5 is due another try.

        A stall looks like a broker that ignores MQTT 5, and only that reports a refused result.
        """
        if self.undecided and self.handshake_s == _HANDSHAKE_S:
            self.version5, self.handshake_s = True, _SECOND_HANDSHAKE_S
        if self.version5:
            raise TryAgainError

    def problem(self, why: str | None = None) -> str:
        """In words: why it cannot be used, or without a reason that it has yet to answer."""
        state = "has not answered yet" if why is None else f"is not usable: {why}"
        return f"The broker at {self} {state}."

    def __str__(self) -> str:
        return "{}:{}".format(*self.settings.address)


def as_delivered(kinds: Mapping[str, str]) -> dict[str, str]:
    """By each name under which a topic's messages may come: RabbitMQ makes a slash of a dot."""
    return {topic.replace(".", "/"): kind for topic, kind in kinds.items()} | dict(kinds)


async def reconnecting(
    session: Callable[[], Awaitable[None]], failed: Callable[[str], None]
) -> None:
    """Runs a session again whenever it raises BrokerError, after longer and longer pauses."""
    loop, pause_s = asyncio.get_running_loop(), _FIRST_RETRY_S
    while True:
        started = loop.time()
        try:
            await session()
        except TryAgainError:
            continue
        except BrokerError as error:
            failed(str(error))
        if loop.time() - started > LASTING_S:
            pause_s = _FIRST_RETRY_S
        await asyncio.sleep(pause_s)
        pause_s = min(1.5 * pause_s, _LONGEST_RETRY_S)

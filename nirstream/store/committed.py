"""What a transaction of the pipeline leaves behind, for the outputs."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from msgspec import Struct

from nirstream.monitor.commands import Command
from nirstream.monitor.moments import Now
from nirstream.monitor.result import Result
from nirstream.store.addresses import Address
from nirstream.store.alarm_events import LoggedEvent
from nirstream.store.outbox import Outgoing


class Executed(NamedTuple):
    """A command from anywhere but the broker, and what came of it."""

    line: str
    command: Command
    outcome: str


class Committed(Struct, frozen=True):
    """`began` is when the transaction did. `messages` counts those from the broker.

    `complaints` has, by line, one for each message that was of no use. `signals_wanted` names
    the lines that should be sent the broker's retained state again. `events` may come before they
    are stored, while nothing can be. `addresses` has all of them, whenever they may have grown.
    """

    began: Now
    messages: int = 0
    results: Sequence[Result] = ()
    outgoing: Sequence[Outgoing] = ()
    events: Sequence[LoggedEvent] = ()
    complaints: Mapping[str, Sequence[str]] = {}
    signals_wanted: Sequence[str] = ()
    executed: Executed | None = None
    addresses: Sequence[Address] = ()

"""What outputs may know of the daemon."""

from msgspec import Struct

from nirstream.monitor.status import LineStatus
from nirstream.store.retention import Usage


class DaemonStatus(Struct, frozen=True):
    id: str
    version: str
    time: float
    ready: bool
    reloading: bool
    reload_error: str
    outbox: int
    storage: Usage | None
    lines: list[LineStatus]

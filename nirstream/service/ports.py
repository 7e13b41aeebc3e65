"""Where the daemon meets its outputs and its web server. Neither sees the pipeline or a monitor."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, NamedTuple, Protocol

from msgspec import Struct

from nirstream.config.schema import Config
from nirstream.monitor.batch_record import BatchRecord
from nirstream.monitor.commands import Command, SetState
from nirstream.monitor.status import AlarmStatus, AnalyteDetail, LineStatus
from nirstream.store.retention import Usage

if TYPE_CHECKING:
    from nirstream.model.model import Model
    from nirstream.store.committed import Committed


class RouteStatus(NamedTuple):
    """How many notifications a route has sent, and how many it failed to and will try again."""

    sent: int = 0
    failed: int = 0


class DaemonStatus(Struct, frozen=True):
    id: str
    version: str
    time: float
    ready: bool
    reloading: bool
    reload_error: str
    outbox: int
    storage: Usage | None
    routes: dict[str, RouteStatus]
    lines: list[LineStatus]


class StatusSource(Protocol):
    """How things stand at this moment, as frozen records."""

    config: Config

    def status(self, *, with_lines: bool = True) -> DaemonStatus: ...

    def line_status(self, line: str) -> LineStatus: ...

    def alarm_statuses(self, line: str, *, ever_stirred: bool = False) -> Sequence[AlarmStatus]:
        """Every alarm that the line can have, or just those that were ever raised or shelved."""

    def running_batches(self, line: str) -> Sequence[BatchRecord]:
        """The batches and shifts that have not ended. Read them at once, and change nothing."""


class Controls(StatusSource, Protocol):
    """What the web server and the control systems need besides."""

    def obstacle(self) -> str:
        """Why the daemon is not ready to score, if so."""

    def detail(self, line: str, product: str, analyte: str) -> AnalyteDetail: ...

    async def metrics_text(self) -> list[bytes]:
        """In pieces, since even to copy it whole may take too long."""

    def execute(self, line: str, command: Command, model: "Model | None" = None) -> str: ...

    def is_news(self, line: str, command: SetState) -> bool:
        """Whether it would change anything. Asking costs no transaction."""


class Output(Protocol):
    """A way out of the daemon. It shows the verdicts that it is given, or makes them worse.

    Inherit from it, write the methods that the output needs, and add it to the daemon's list.
    """

    def prepare(self, config: Config) -> Callable[[], None]:
        """Returns what puts this configuration into effect, or raises InputError. It may block."""
        return lambda: None

    async def open(self) -> None:
        """Takes what it needs, such as a port, or stops the start with InputError."""
        return

    def deliver(self, committed: "Committed") -> None:
        """Is called after each commit, on the loop that scores, and so must be quick."""
        return

    async def run(self) -> None:
        """Until it is cancelled."""
        return

    async def close(self) -> None:
        """Says goodbye while `run` is still going. No more results will come."""
        return

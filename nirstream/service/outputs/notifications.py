"""Telling people about alarms, through apprise.

Each route keeps its place in the stored alarm history, so that nothing is skipped over an outage
or a restart. Whatever has gathered goes out as one message.
"""

import asyncio
import logging
import socket
import sqlite3
from collections import Counter, deque
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import NamedTuple, get_args

from nirstream.config.schema import Config, Route
from nirstream.errors import InputError
from nirstream.monitor.alarms.kinds import KINDS, Severity
from nirstream.monitor.moments import clock_text
from nirstream.service.clock import steady
from nirstream.service.ports import Output, RouteStatus
from nirstream.service.threads import in_thread
from nirstream.store.alarm_events import LoggedEvent, events_after, last_event_number
from nirstream.store.committed import Committed
from nirstream.store.settings import save_setting, setting
from nirstream.store.transaction import StorageError, passing_faults, transaction

log = logging.getLogger(__name__)

# In a flood: this many messages at once, and then one a minute.
_BURST, _REFILL_S = 10, 60.0
_EVENTS_A_MESSAGE, _ALARMS_SHOWN = 5000, 20
_FIRST_RETRY_S, _LONGEST_RETRY_S = 2.0, 120.0
_SEVERITIES: tuple[Severity, ...] = get_args(Severity)


class Notice(NamedTuple):
    title: str
    body: str
    kind: str = "info"


class AppriseRoute:
    """One route's service. Its URL holds a secret, and so appears in no message."""

    def __init__(self, name: str, route: Route) -> None:
        import apprise  # 20 MB that a daemon without routes does not need

        for library in ("apprise", "urllib3"):
            logging.getLogger(library).propagate = False
            logging.getLogger(library).handlers = [logging.NullHandler()]
        self.min_severity = route.min_severity
        self._apprise = apprise.Apprise(asset=apprise.AppriseAsset(async_mode=False))
        if not self._apprise.add(route.read_url()):
            raise InputError(f"notifications.{name}: apprise does not understand the URL")
        if len(self._apprise) > 1:  # if one failed, the others would get every retry too
            raise InputError(f"notifications.{name}: give each URL a route of its own")

    def send(self, notice: Notice) -> bool:
        return bool(
            self._apprise.notify(
                notice.body, notice.title, notify_type=notice.kind, body_format="text"
            )
        )

    def wants(self, logged: LoggedEvent) -> bool:
        event = logged.event
        return (
            event.change in ("raised", "cleared")
            and event.state != "shelved"
            and _SEVERITIES.index(event.severity) >= _SEVERITIES.index(self.min_severity)
        )


def open_routes(routes: Mapping[str, Route]) -> dict[str, AppriseRoute]:
    return {name: AppriseRoute(name, route) for name, route in routes.items()}


class Notifier(Output):
    """Make it before the lines start: a new route begins with this run's events."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db, self._last_event = db, last_event_number(db)
        self._senders: Mapping[str, AppriseRoute] = {}
        self._news: dict[str, asyncio.Event] = {}
        self._new_routes: asyncio.Queue[tuple[str, int]] = asyncio.Queue()
        # While nothing can be stored, these are all there is.
        self._latest: deque[LoggedEvent] = deque(maxlen=_EVENTS_A_MESSAGE)
        self._places: dict[str, int] = {}
        self.routes: dict[str, RouteStatus] = {}

    def prepare(self, config: Config) -> Callable[[], None]:
        return partial(self._use, open_routes(config.notifications))

    def deliver(self, committed: Committed) -> None:
        if committed.events:
            self._latest.extend(committed.events)
            self._last_event = committed.events[-1].number
            self._wake()

    async def run(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            while True:
                tasks.create_task(self._serve(*await self._new_routes.get()))

    async def close(self) -> None:
        self._keep_places()

    def _use(self, senders: Mapping[str, AppriseRoute]) -> None:
        self._senders = senders
        for name in senders.keys() - self._news.keys():
            self._news[name], self.routes[name] = asyncio.Event(), RouteStatus()
            saved = setting(self._db, f"notified:{name}")
            self._new_routes.put_nowait((name, self._last_event if saved is None else int(saved)))
        self._wake()

    def _wake(self) -> None:
        for news in self._news.values():
            news.set()

    async def _serve(self, name: str, cursor: int) -> None:
        retry_s, allowed_at = _FIRST_RETRY_S, 0.0
        while sender := self._senders.get(name):
            self._places[name] = cursor
            self._keep_places()
            self._news[name].clear()
            await asyncio.sleep(max(allowed_at - steady(), 0))
            if not (events := self._events_after(cursor)):
                await self._news[name].wait()
                continue
            if wanted := list(filter(sender.wants, events)):
                if not await self._send(name, sender, compose(wanted)):
                    log.warning(
                        "notification route %s failed; trying again in %.0f s", name, retry_s
                    )
                    await asyncio.sleep(retry_s)
                    retry_s = min(2 * retry_s, _LONGEST_RETRY_S)
                    continue
                retry_s = _FIRST_RETRY_S
                allowed_at = max(allowed_at, steady() - (_BURST - 1) * _REFILL_S) + _REFILL_S
            cursor = events[-1].number
        del self._news[name]

    def _events_after(self, number: int) -> list[LoggedEvent]:
        if self._latest and self._latest[0].number <= number + 1:
            return [logged for logged in self._latest if logged.number > number]
        with suppress(StorageError), passing_faults():
            return events_after(self._db, number, _EVENTS_A_MESSAGE)
        return []

    def _keep_places(self) -> None:
        """Never past the stored events, whose numbers a crash would give to others."""
        with suppress(StorageError), transaction(self._db):  # at worst, a message comes twice
            stored = last_event_number(self._db)
            for name, cursor in self._places.items():
                if setting(self._db, f"notified:{name}") != (place := str(min(cursor, stored))):
                    save_setting(self._db, f"notified:{name}", place)

    async def _send(self, name: str, sender: AppriseRoute, notice: Notice) -> bool:
        sent = await in_thread(lambda: sender.send(notice))
        before = self.routes[name]
        self.routes[name] = RouteStatus(before.sent + sent, before.failed + (not sent))
        return sent


def compose(events: Sequence[LoggedEvent]) -> Notice:
    """Each alarm once, as it now stands, with those still raised and most severe first."""
    latest = {logged.subject: logged.event for logged in events}
    raises = Counter(logged.subject for logged in events if logged.event.change == "raised")
    ordered = sorted(
        latest.items(),
        key=lambda item: (item[1].change != "raised", -_SEVERITIES.index(item[1].severity)),
    )
    paragraphs = []
    for subject, event in ordered[:_ALARMS_SHOWN]:
        meaning = KINDS[event.alarm]
        head = f"{meaning.title}\n{subject} {event.change} at {clock_text(event.time)}"
        if event.change == "raised":
            head += f" ({event.severity})"
            if raises[subject] > 1:
                head += f", {raises[subject]} times"
            paragraphs.append(f"{head}\n{event.message}\n{meaning.advice}")
        else:
            if raises[subject]:
                head += f", after being raised {raises[subject]}x"
            paragraphs.append(f"{head}\nIt was: {event.message}")
    if len(ordered) > _ALARMS_SHOWN:
        paragraphs.append(f"And {len(ordered) - _ALARMS_SHOWN} more: see the operator's page.")
    subject, worst = ordered[0]
    title = f"{subject} {worst.change}"
    if len(ordered) > 1:
        title += f", and {len(ordered) - 1} more"
    kind = {"critical": "failure"}.get(worst.severity, worst.severity)
    return Notice(
        title,
        "\n\n".join([*paragraphs, f"From nirstream on {socket.gethostname()}"]),
        kind if worst.change == "raised" else "success",
    )

"""Telling people about alarms, through apprise.

Each route keeps its place in the stored alarm history, so that nothing is skipped over an outage
or a restart. Whatever has gathered goes out as one message.
"""

import asyncio
import logging
import socket
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple, get_args

from nirstream.config.schema import Route
from nirstream.errors import InputError
from nirstream.monitor.alarms.kinds import KINDS, Severity
from nirstream.monitor.records import clock_text
from nirstream.pipeline.pipeline import Pipeline
from nirstream.service.clock import steady
from nirstream.service.threads import in_thread
from nirstream.store.database import setting
from nirstream.store.journal import LoggedEvent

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


class Channel:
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


def open_channels(routes: Mapping[str, Route]) -> dict[str, Channel]:
    return {name: Channel(name, route) for name, route in routes.items()}


class Notifier:
    """`counts` has the messages by route and outcome."""

    def __init__(self, pipeline: Pipeline) -> None:
        self._pipeline = pipeline
        self._channels: Mapping[str, Channel] = {}
        self._news: dict[str, asyncio.Event] = {}
        self.counts: dict[tuple[str, str], int] = {}

    def configure(self, channels: Mapping[str, Channel], tasks: asyncio.TaskGroup) -> None:
        self._channels = channels
        for name in channels.keys() - self._news.keys():
            self._news[name] = asyncio.Event()
            self.counts |= {(name, "sent"): 0, (name, "failed"): 0}
            # A new route starts with this run's events, not with years of history.
            saved = setting(self._pipeline.db, f"notified:{name}")
            start = self._pipeline.last_event - len(self._pipeline.events)
            tasks.create_task(self._serve(name, start if saved is None else int(saved)))
        self.wake()

    def wake(self) -> None:
        for news in self._news.values():
            news.set()

    async def _serve(self, name: str, cursor: int) -> None:
        retry_s, allowed_at = _FIRST_RETRY_S, 0.0
        while channel := self._channels.get(name):
            self._pipeline.settings[f"notified:{name}"] = str(cursor)
            self._news[name].clear()
            await asyncio.sleep(max(allowed_at - steady(), 0))
            if not (events := self._pipeline.events_after(cursor, _EVENTS_A_MESSAGE)):
                await self._news[name].wait()
                continue
            if wanted := list(filter(channel.wants, events)):
                if not await self._deliver(name, channel, compose(wanted)):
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

    async def _deliver(self, name: str, channel: Channel, notice: Notice) -> bool:
        sent = await in_thread(lambda: channel.send(notice))
        self.counts[name, "sent" if sent else "failed"] += 1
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
        head = f"{subject} {event.change} at {clock_text(event.time)}"
        if event.change == "raised":
            head += f" ({event.severity})" + f", {raises[subject]} times" * (raises[subject] > 1)
            paragraphs.append(f"{head}\n{event.message}\n{KINDS[event.alarm].advice}")
        else:
            head += f", after being raised {raises[subject]}x" * (raises[subject] > 0)
            paragraphs.append(f"{head}\nIt was: {event.message}")
    if len(ordered) > _ALARMS_SHOWN:
        paragraphs.append(f"And {len(ordered) - _ALARMS_SHOWN} more: see the operator's page.")
    subject, worst = ordered[0]
    title = f"{subject} {worst.change}" + f", and {len(ordered) - 1} more" * (len(ordered) > 1)
    kind = {"critical": "failure"}.get(worst.severity, worst.severity)
    return Notice(
        title,
        "\n\n".join([*paragraphs, f"From nirstream on {socket.gethostname()}"]),
        kind if worst.change == "raised" else "success",
    )

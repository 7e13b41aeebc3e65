"""A period's alarms and changes, from the alarm history and the audit trail."""

from collections.abc import Iterable
from dataclasses import dataclass
from math import inf
from typing import NamedTuple

from nirstream.monitor import commands
from nirstream.monitor.alarms.machine import AlarmEvent, AlarmKey
from nirstream.monitor.lab.records import LabChange
from nirstream.store.journal import JournalEntry


@dataclass
class Episode:
    """An alarm from when it was raised, with the first person to attend to it."""

    raised: AlarmEvent
    cleared: float | None = None
    attended: AlarmEvent | None = None


def episodes(events: Iterable[AlarmEvent], since: float) -> list[Episode]:
    """Those that were there at any time from `since` on."""
    found: list[Episode] = []
    latest: dict[AlarmKey, Episode] = {}
    for event in events:
        key = AlarmKey(event.alarm, event.product, event.analyte)
        episode = latest.get(key)
        if event.change == "raised" and (episode is None or episode.cleared):
            latest[key] = Episode(event)
            found.append(latest[key])
        elif episode and event.change == "cleared":
            episode.cleared = event.time
        elif episode and event.change in ("acknowledged", "shelved"):
            episode.attended = episode.attended or event
    return [episode for episode in found if (episode.cleared or inf) >= since]


class Change(NamedTuple):
    time: float
    person: str
    what: str
    why: str


def changes(
    journal: Iterable[JournalEntry], lab: Iterable[LabChange], since: float
) -> list[Change]:
    """What bears on the numbers. Routine lab values and the plant's signals do not."""
    found = [Change(c.time, _person(c.by, c.user), c.text, c.why) for c in lab]
    routine = commands.AddLab | commands.OnSample | commands.TakeSample
    for entry in journal:
        command = entry.command
        if isinstance(command, commands.SetState):
            notable = command.maintenance is not None
        else:
            notable = not isinstance(command, routine) and type(command) is not commands.Acknowledge
        if notable and entry.time >= since:
            found.append(
                Change(entry.time, _person(command.by, command.user), entry.outcome, command.why)
            )
    return sorted(found)


def _person(by: str, user: str) -> str:
    return by if user in ("", by) else f"{by} ({user})"

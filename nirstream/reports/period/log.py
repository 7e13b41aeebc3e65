"""A period's alarms and changes, from the alarm history and the audit trail."""

from collections.abc import Iterable
from dataclasses import dataclass
from math import inf
from typing import NamedTuple

from nirstream.monitor import commands
from nirstream.monitor.alarms.kinds import KINDS
from nirstream.monitor.alarms.machine import AlarmEvent, AlarmKey
from nirstream.monitor.lab.records import LabChange
from nirstream.monitor.moments import duration_text
from nirstream.store.journal import JournalEntry

_ON_A_PRODUCT = (
    commands.Activate | commands.Rollback | commands.Adjust | commands.Shadow | commands.AdoptSigma
)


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
            person = _person(command.by, command.user)
            found.append(Change(entry.time, person, _what(entry), command.why))
    return sorted(found, key=lambda change: change.time)


def _what(entry: JournalEntry) -> str:
    command = entry.command
    if isinstance(command, _ON_A_PRODUCT) and command.product:
        return f"{command.product}: {entry.outcome}"
    if not isinstance(command, commands.Shelve):
        return entry.outcome
    alarm = f'The alarm "{KINDS[command.alarm].title}"'
    if subject := " ".join(filter(None, (command.product, command.analyte))):
        alarm += f" of {subject}"
    if command.duration_s:
        return f"{alarm} is shelved for {duration_text(command.duration_s)}"
    return f"{alarm} is off the shelf"


def _person(by: str, user: str) -> str:
    return by if user in ("", by) else f"{by} ({user})"

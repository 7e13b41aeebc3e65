"""A period's alarms and changes, from the alarm history and the audit trail."""

from collections.abc import Iterable
from dataclasses import dataclass
from math import inf

from nirstream.monitor import commands
from nirstream.monitor.alarms.machine import AlarmEvent, AlarmKey
from nirstream.monitor.moments import clock_text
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


def changes(journal: Iterable[JournalEntry], since: float) -> list[JournalEntry]:
    """What bears on the numbers. Routine lab values and the plant's signals do not."""
    known: dict[tuple[str, float | None, str], float | None] = {}
    found = []
    for entry in journal:
        match entry.command:
            case commands.AddLab(samples=samples):
                corrections = []
                for sample in samples:
                    for name, value in sample.values.items():
                        key = sample.sample_id, sample.time, name.casefold()
                        old, known[key] = known.get(key), value
                        # An id without a time may be in use again, for another sample.
                        if value is None or (sample.time and old not in (None, value)):
                            corrections.append(_describe_correction(sample, name, old, value))
                notable = bool(corrections)
                entry = entry._replace(outcome="; ".join(corrections))
            case commands.SetState(maintenance=maintenance):
                notable = maintenance is not None
            case commands.Shelve():
                notable = True
            case commands.TakeSample() | commands.Acknowledge():
                notable = False
            case _:
                notable = True
        if notable and entry.time >= since:
            found.append(entry)
    return found


def _describe_correction(
    sample: commands.LabSample, name: str, old: float | None, new: float | None
) -> str:
    which = repr(sample.sample_id) if sample.sample_id else f"of {clock_text(sample.time or 0)}"
    change = "was withdrawn" if new is None else f"was corrected from {old:g} to {new:g}"
    return f"The lab's {name} for sample {which} {change}"
